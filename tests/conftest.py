import gc
import os
import signal
from unittest.mock import patch

import jax
import pytest
import scipy.linalg  # noqa: F401, as it brings a BLAS of its own.
from threadpoolctl import threadpool_limits

from npbench._jax import programs
from npbench._jax.cache import cache_compilations
from npbench._jax.compiler import CPU_DEFAULTS, RUN_ONCE
from npbench._jax.workarounds import workarounds
from npbench.cli import main
from npbench.runs.execute import execute
from npbench.runs.process import collect_garbage_rarely
from npbench.runs.request import make_request

cache_compilations()
collect_garbage_rarely()
threadpool_limits(1, "blas")  # Beside other workers, its threads only wait for one another.
# A shell's background job ignores Ctrl-C, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Most tests spend their time compiling tiny programs, which XLA then need not optimise.
USUAL_OPTIONS = dict(CPU_DEFAULTS)
CPU_DEFAULTS.update(RUN_ONCE)


def pytest_collection_finish():
    gc.freeze()  # Every module is now imported, and need not be searched for garbage again.


def optimising():
    return patch.dict(CPU_DEFAULTS, USUAL_OPTIONS)


@pytest.fixture(scope="module")
def optimised():
    """For tests that compute for longer than they compile, or compare bits with a subprocess."""
    with optimising():
        yield


@pytest.fixture(scope="session", autouse=True)
def safe_jax():
    """The tests compile npbench's parts themselves, outside its commands."""
    with workarounds():
        yield


@pytest.fixture(autouse=True)
def room_for_programs():
    """Programs are released between tests, so that none that counts compilations sees it happen."""
    before = programs._new_programs
    yield
    if programs._new_programs != before:  # Counting the maps takes longer than most tests.
        programs.release_if_full(share=0.3)


@pytest.fixture
def float64():
    with jax.enable_x64(True):
        yield


@pytest.fixture(scope="session")
def run_quick():
    """Run an experiment in the quick profile, with other settings if given; return its result."""

    def run(name, **settings):
        with optimising():  # As `make reproduce-quick` does, with which it shares the cache.
            return execute(make_request(name, {"profile": "quick", **settings})).result

    return run


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Call the command line in an empty folder; return its exit code, stdout and stderr."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([os.fspath(a) if isinstance(a, os.PathLike) else str(a) for a in arguments])
        return stop.value.code, *capsys.readouterr()

    return call
