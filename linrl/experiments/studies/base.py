"""A study runs its jobs, draws its figures, and checks its claims against the runs."""

from pathlib import Path
from typing import Any, NamedTuple

from linrl.base.settings import Count, Settings, UserPath
from linrl.base.text import as_text
from linrl.cli.sweep import sweep_jobs
from linrl.execution.runner import run_jobs
from linrl.figures.style import save_figure
from linrl.results.selection import Result, select_runs
from linrl.results.tables import summary_rows, write_summary


class Claim(NamedTuple):
    statement: str
    holds: bool
    evidence: str
    is_known_failure: bool = False
    """The docs say that it fails, so failing is no error."""

    @property
    def is_error(self) -> bool:
        return not (self.holds or self.is_known_failure)

    def __str__(self) -> str:
        status = "holds" if self.holds else "FAILS" if self.is_error else "known failure"
        return f"{status}  {self.statement}: {self.evidence}"


class Study(Settings):
    name: str
    episodes: Count
    seeds: Count
    n_jobs: int = -1
    out: UserPath = Path("outputs")

    def run(self) -> list[Claim]:
        raise NotImplementedError

    def results(self, *sweeps: str, record_every: int = 1) -> list[Result]:
        """Run or reuse each sweep, written as the overrides of `linrl run -m`. Results keep that order."""
        jobs = [job for sweep in sweeps for job in sweep_jobs([f"episodes={self.episodes}", *sweep.split()])]
        folders = run_jobs(jobs, self.seeds, self.out, self.n_jobs, progress=True, record_every=record_every)
        return select_runs([(folder, range(self.seeds)) for folder in folders])

    def stem(self, suffix: str = "") -> Path:
        return self.out / "figures" / f"{self.name}{suffix}"

    def save(self, drawing: Any, suffix: str = "") -> None:
        print(*save_figure(drawing, self.stem(suffix)))

    def tabulate(self, results: list[Result], suffix: str = "") -> None:
        print(as_text(summary_rows(results)))
        print(*write_summary(results, self.stem(suffix)))
