"""Run an algorithm over seeds and store each episode's exact regret.

linrl run algo=lsvi_leader reps=[phi1,phi2,phi4]
linrl run -m algo=lsvi_ucb reps=phi1,phi2 c_beta=0.1,0.2,0.4
"""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from typing import TYPE_CHECKING

from linrl.base.errors import InputError
from linrl.cli.command import command, report

if TYPE_CHECKING:
    from linrl.analysis.preflight import Preflight
    from linrl.cli.config import Point
    from linrl.execution.runner import Run

Failures = list[tuple[str, Exception]]
"""For each point of a sweep that failed, its label and why."""


@command
def main(arguments: Sequence[str]) -> int:
    from linrl.cli.config import parse_command

    for_hydra = [word for word in arguments if word.lstrip("+~").startswith(("hydra.", "hydra/"))]
    points = parse_command("run", __doc__, [word for word in arguments if word not in for_hydra])
    if points and any(word.startswith("hydra/launcher=") for word in for_hydra):
        failures = _launch(points, for_hydra)
    else:
        for word in for_hydra:
            if "launcher" in word or "sweeper" in word:
                raise InputError(
                    f"{word}: sweep with -m key=a,b, and choose a launcher with hydra/launcher=NAME"
                )
            print(f"{word} has no effect: results go under out.", file=sys.stderr)
        failures = _run_here(points)
    for label, error in failures:
        report(error, label)
    if failures and len(points) > 1:
        print(f"{len(failures)} of {len(points)} jobs failed.", file=sys.stderr)
    return 1 if failures else 0


def _run_here(points: Sequence["Point"]) -> Failures:
    from linrl.analysis.preflight import Preflight
    from linrl.cli.schemas import RunSettings
    from linrl.cli.sweep import JobBuilder
    from linrl.execution.runner import Run, run_all
    from linrl.experiments.diagnostics.core import check_request

    builder, preflight = JobBuilder(), Preflight()
    runs, failures = [], Failures()
    for point in points:
        try:
            settings = RunSettings.parse(point.config)
            job = builder.job(point.config)
            check_request(job, settings.diagnostics)
            run = Run(job, settings.seeds, settings.out, settings.n_jobs, settings.record_every)
            _announce(run, preflight)
            runs.append((point, run))
        except (InputError, OSError) as error:
            failures.append((point.label, error))
    clusters = {str(point.config["cluster"]): point.config["cluster"] for point, _ in runs}
    if len(clusters) > 1:
        raise InputError("cluster cannot be swept: the jobs of a sweep share their workers")
    run_all([run for _, run in runs], True, *clusters.values())
    _print_results([run for _, run in runs if not run.error])
    for point, run in runs:
        if point.config["diagnostics"] and not run.error:
            _diagnose(run)
    return failures + [(point.label, run.error) for point, run in runs if run.error]


def _launch(points: Sequence["Point"], overrides: Sequence[str]) -> Failures:
    """Each point is checked here, so that bad input waits in no queue, and runs as a job of its own."""
    from linrl.cli.launcher import launch
    from linrl.cli.schemas import RunSettings
    from linrl.cli.sweep import JobBuilder

    builder, sound, failures = JobBuilder(), [], Failures()
    for point in points:
        try:
            RunSettings.parse(point.config)
            builder.job(point.config)
            sound.append(point)
        except InputError as error:
            failures.append((point.label, error))
    if sound:
        out = RunSettings.parse(sound[0].config).out
        for printed, failed in launch(partial(_as_job, sound), len(sound), overrides, out):
            print(printed, end="")
            failures += failed
    return failures


def _as_job(points: Sequence["Point"], index: int) -> tuple[str, Failures]:
    with redirect_stdout(StringIO()) as printed:
        try:
            failures = _run_here([points[index]])
        except Exception as error:
            failures = [(points[index].label, error)]
    return printed.getvalue(), failures


def _announce(run: "Run", preflight: "Preflight") -> None:
    job, config = run.job, run.job.config
    reps = f" reps=[{','.join(config['reps'])}]" if config["reps"] else ""
    stored = len(run.seeds) - len(run.missing)
    print(
        f"env={job.environment.name} algo={job.algorithm.name}{reps} c_beta={job.c_beta:g} "
        f"episodes={job.episodes}: {len(run.missing)} seeds to run, {stored} already stored",
        flush=True,
    )
    print(preflight.verdict(job, len(run.missing)), flush=True)
    print(job.statement, flush=True)


def _diagnose(run: "Run") -> None:
    from linrl.experiments.diagnostics.replay import replay
    from linrl.figures.diagnostics import save_diagnostics

    try:
        replay(run, progress=True)
        save_diagnostics(run.folder, run.seeds)
        print(run.path / "diagnostics", run.path / "figures", sep="\n")
    except (InputError, OSError, MemoryError) as error:
        run.error = error


def _print_results(runs: Sequence["Run"]) -> None:
    from linrl.base.text import as_text
    from linrl.results.selection import select_runs
    from linrl.results.tables import summary_rows

    if runs:
        print(f"\n{as_text(summary_rows(select_runs([(run.folder, run.seeds) for run in runs])))}\n")
    for run in runs:
        for line in run.job.algorithm.remarks(partial(run.folder.side_table, seeds=run.seeds)):
            print(line)
        print(run.path)
