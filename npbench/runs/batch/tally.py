"""How far a batch has come. Launchers tell it, and it tells whoever shows progress."""

from dataclasses import dataclass, field

from npbench import progress
from npbench.runs.batch.jobs import Job


@dataclass
class Tally:
    total: int
    reused: int = 0
    computed: int = 0
    failures: dict[str, str] = field(default_factory=dict)
    """Why each failed job failed, by its name."""
    running: list[str] = field(default_factory=list)

    def started(self, job: Job) -> None:
        self.running.append(job.name)

    def ended(self, job: Job, failure: str) -> None:
        """The folder has the last word: a process may be killed after its run is complete."""
        if job.name in self.running:
            self.running.remove(job.name)
        if job.is_finished():
            self.computed += 1
        else:
            self.failures[job.name] = failure or "it left no complete run"
            job.note(f"Failed: {self.failures[job.name]}")

    def report(self, remark: str = "") -> None:
        done, failed = self.reused + self.computed, len(self.failures)
        parts = [f"{done}/{self.total} done" + (f", {failed} failed" if failed else "")]
        if self.running:
            few = len(self.running) <= 3
            parts.append(f"running {'  '.join(self.running) if few else len(self.running)}")
        if remark:
            parts.append(remark)
        progress.report("; ".join(parts), done + failed, self.total)
