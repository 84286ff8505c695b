import threading

import jax
import jax.numpy as jnp
import pytest

from npbench import progress
from npbench._jax import threads
from npbench._jax.threads import side_by_side
from npbench.paper.common.ladder_trainings import tasks_at
from npbench.paper.tnp.practical import Source, practical_rows


@pytest.fixture(autouse=True)
def two_cores(monkeypatch):
    monkeypatch.setattr(threads, "compute_threads", lambda: 2)


def test_cases_overlap_and_come_back_in_order():
    both = threading.Barrier(2, timeout=60)

    def square(case):
        both.wait()
        return case**2

    assert side_by_side(square, [1, 2, 3, 4]) == [1, 4, 9, 16]


@pytest.mark.parametrize(("x64", "dtype"), [(True, "float64"), (False, "float32")])
def test_threads_have_the_callers_precision(x64, dtype):
    def settings(_):
        return jnp.zeros(1).dtype.name, jax.config.jax_default_matmul_precision

    with jax.enable_x64(x64), jax.default_matmul_precision("highest"):
        assert side_by_side(settings, [0, 1]) == [(dtype, "highest")] * 2


def test_progress_comes_from_one_case_at_a_time():
    heard, both = [], threading.Barrier(2, timeout=60)

    def work(stage):
        progress.report(stage)
        both.wait()

    with progress.listening(lambda stage, *_: heard.append(stage)):
        side_by_side(work, ["short", "long"])
    assert heard == ["long"]


@pytest.mark.parametrize("failing", ["short", "long"])
def test_an_error_stops_the_other_cases(failing):
    both, finished = threading.Barrier(2, timeout=60), []

    def work(case):
        both.wait()
        if case == failing:
            raise ValueError(case)
        for _ in range(6000):
            progress.report(case)
            threading.Event().wait(0.01)
        finished.append(case)

    with pytest.raises(ValueError, match=failing):
        side_by_side(work, ["short", "long"])
    assert not finished


def test_trained_numbers_do_not_depend_on_the_threads(monkeypatch):
    with jax.enable_x64(True):
        arguments = Source(10, tasks_at(10, "rbf", 1, 4)), [1, 2], 1, 3, jax.random.key(0)
        together = practical_rows(*arguments)
        monkeypatch.setattr(threads, "compute_threads", lambda: 1)
        assert together.equals(practical_rows(*arguments))


def test_an_error_in_one_job_stops_the_cases_nested_in_the_other():
    running, finished = threading.Barrier(3, timeout=60), []

    def fail():
        running.wait()
        raise ValueError("first")

    def work(case):
        running.wait()
        for _ in range(6000):
            progress.report(case)
            threading.Event().wait(0.01)
        finished.append(case)

    with pytest.raises(ValueError, match="first"):
        threads.in_parallel(fail, lambda: side_by_side(work, ["short", "long"]))
    assert not finished
