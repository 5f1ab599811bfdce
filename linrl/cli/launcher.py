"""Does a command's work on the points of a sweep: here, or through a Hydra launcher such as submitit's."""

import textwrap
import uuid
from collections.abc import Callable, Sequence
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.hydra_config import HydraConfig
from hydra.core.plugins import Plugins
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

from linrl.base.errors import InputError
from linrl.cli.command import report
from linrl.cli.loader import own_hydra_state
from linrl.cli.points import Point, Sweep

Failures = list[tuple[str, Exception]]
"""For each point that failed, its label and why."""
Work = Callable[[Sequence[Point]], Failures]

_TIMED_OUT = (
    "the job hit its time limit; the same command goes on from there, "
    "and hydra.launcher.max_num_timeout=N requeues it up to N times"
)


def for_each_point(action: Callable[[Point], object], points: Sequence[Point]) -> Failures:
    """A point that fails does not stop the others."""
    failures = Failures()
    for point in points:
        try:
            action(point)
        except (InputError, OSError) as error:
            failures.append((point.label, error))
    return failures


def execute(sweep: Sweep, check: Callable[[Point], object], work: Work) -> Failures:
    """Reports the failures too. `check` spares a bad point the wait in a launcher's queue."""
    if sweep.is_launched:
        failures = for_each_point(check, sweep.points)
        failed = {label for label, _ in failures}
        if sound := [point for point in sweep.points if point.label not in failed]:
            with own_hydra_state(), sweep.loader.one_line_errors():
                failures += _launch(sweep, sound, work)
    else:
        failures = work(sweep.points)
    for label, error in failures:
        report(error, label)
    return failures


def _launch(sweep: Sweep, points: Sequence[Point], work: Work) -> Failures:
    typed_in = Path.cwd()

    def run_job(_: DictConfig) -> tuple[str, Failures]:
        point = points[HydraConfig.get().job.num]
        # A launcher may start the job elsewhere, and relative paths must mean what they do in a rerun.
        with chdir(typed_in), redirect_stdout(StringIO()) as printed:
            try:
                failures = work([point])
            except Exception as error:
                # submitit raises this from a signal handler, wherever the job happens to be.
                is_timeout = type(error).__name__ == "UncompletedJobError"
                failures = [(point.label, InputError(_TIMED_OUT) if is_timeout else error)]
        return printed.getvalue(), failures

    config = sweep.loader.load_configuration(sweep.loader.config_name, sweep.fixed_lines, RunMode.MULTIRUN)
    HydraConfig.instance().cfg = config  # type: ignore[assignment]
    if dict(config.hydra.sweep.items_ex(resolve=False))["dir"].startswith("multirun/${now:"):
        out = Path(str(points[0].config["out"])).expanduser().resolve()
        config.hydra.sweep.dir = str(out / ".launcher" / uuid.uuid4().hex[:10])
    logs = config.hydra.sweep.dir
    config.hydra.overrides.hydra.append(f'hydra.sweep.dir="{logs}"')
    rows = [
        [line for line in point.overrides if line not in config.hydra.overrides.hydra] for point in points
    ]
    context = HydraContext(sweep.loader, Callbacks(config))
    print(f"Launching {len(points)} jobs; their logs are in {logs}", flush=True)
    try:
        jobs = Plugins.instance().instantiate_launcher(context, run_job, config).launch(rows, 0)
    except RuntimeError as error:  # No SLURM here, or a job that was killed.
        cause = textwrap.shorten(str(error), 120)
        raise InputError(f"the launcher failed; finished seeds are kept; see {logs}: {cause}") from None
    print(*(job.return_value[0] for job in jobs), sep="", end="")
    return [failure for job in jobs for failure in job.return_value[1]]
