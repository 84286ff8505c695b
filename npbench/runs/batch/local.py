"""The local launcher: long-lived worker processes, each pinned to a core.

`concurrent.futures` will not do: one killed worker breaks its whole pool, and its workers outlive
a killed parent.
"""

import os
import signal
import subprocess
import sys
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from multiprocessing.connection import Pipe, wait
from typing import Annotated

from annotated_types import Gt, Interval

from npbench.config.params import Parameters
from npbench.errors import RunError
from npbench.runs.batch import machine
from npbench.runs.batch.jobs import Job
from npbench.runs.batch.tally import Tally


class Local(Parameters):
    """The settings of `configs/launcher/local.yaml`."""

    jobs: Annotated[int, Interval(ge=1, le=512)] | None
    restart_above_gb: Annotated[float, Gt(0)]

    def prepare(self, root: object) -> None:
        """Nothing to do: a local worker never outlives its parent."""

    def launch(self, jobs: Sequence[Job], tally: Tally) -> None:
        """Run the jobs in their order, each on the first worker that is free."""
        waiting, cores = deque(jobs), machine.cores()
        count = min(self.jobs or machine.room_for_workers(), len(jobs))
        # Two small sweeps on one large machine should not both take its first cores.
        workers = [_Worker(cores[(os.getpid() + i) % len(cores)]) for i in range(count)]
        busy: dict[_Worker, Job] = {}
        try:
            while waiting or busy:
                for worker in workers:
                    if worker not in busy and waiting:
                        busy[worker] = waiting.popleft()
                        worker.give(busy[worker])
                        tally.started(busy[worker])
                    elif worker not in busy:
                        worker.stop()
                tally.report()
                ready = wait([worker.connection for worker in busy])
                for worker in [worker for worker in busy if worker.connection in ready]:
                    tally.ended(busy.pop(worker), worker.collect(self.restart_above_gb))
        finally:
            for worker in workers:
                worker.stop()


class _Worker:
    """A core, and the process on it, which starts when there is work and none is alive."""

    def __init__(self, core: int) -> None:
        self.core = core
        self.process: subprocess.Popen[bytes] | None = None

    def give(self, job: Job) -> None:
        if self.process is None or self.process.poll() is not None:
            self.stop()
            self._start()
        with suppress(ConnectionError):  # `collect` reports a worker that has died.
            self.connection.send(job)

    def collect(self, restart_above_gb: float) -> str:
        """Wait for the job's end, and return why it failed, if it did."""
        assert self.process is not None
        try:
            failure, resident_gb = self.connection.recv()
        except (EOFError, ConnectionError):
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)
            return _cause_of_death(self.stop())
        # Compiled programs pile up, and a failure may have left JAX in any state.
        if failure or resident_gb > restart_above_gb:
            self.stop()
        return failure

    def stop(self) -> int:
        """End the process, if there is one, and return its exit code."""
        if self.process is None:
            return 0
        process, self.process = self.process, None
        process.kill()
        process.communicate()
        self.connection.close()
        return process.returncode

    def _start(self) -> None:
        self.connection, theirs = Pipe()
        # Unless told otherwise, the first worker would reserve most of a GPU's memory.
        environment = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **os.environ}
        command = [sys.executable, "-P", "-u", "-m", f"{__package__}.worker", str(theirs.fileno())]
        try:
            with theirs, machine.pinned(self.core):
                self.process = subprocess.Popen(
                    command,
                    stdin=subprocess.PIPE,
                    pass_fds=[theirs.fileno()],
                    env=environment | machine.thread_limits(1),
                    process_group=0,  # Ctrl-C reaches the parent alone, which stops the workers.
                )
        except OSError as error:
            raise RunError(f"cannot start a worker: {error.strerror}; try fewer --jobs") from None


def _cause_of_death(code: int) -> str:
    if code == -signal.SIGKILL:
        return "its process was killed, perhaps for running out of memory"
    if code < 0:
        return f"its process ended on signal {-code} ({signal.strsignal(-code)})"
    return f"its process exited with code {code}"
