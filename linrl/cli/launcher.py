"""Hands the points of a sweep to a Hydra launcher, such as submitit's for SLURM."""

import textwrap
import uuid
from collections.abc import Callable, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.plugins import Plugins
from hydra.errors import HydraException
from hydra.types import HydraContext

from linrl.base.configs import CONF
from linrl.base.errors import InputError


def launch(task: Callable[[int], Any], count: int, overrides: Sequence[str], out: Path) -> list[Any]:
    """`task(0)` to `task(count − 1)`, each as a job of the launcher that the `hydra…` overrides set up."""
    logs = out.resolve() / ".launcher" / uuid.uuid4().hex[:10]
    typed_in = Path.cwd()

    def run_job(job: Any) -> Any:
        # A launcher may start the job elsewhere, and relative paths must mean what they do in a rerun.
        with chdir(typed_in):
            return task(job.point)

    with initialize_config_dir(str(CONF), version_base="1.3"):
        try:
            config = compose(None, [f"hydra.sweep.dir='{logs}'", *overrides], return_hydra_config=True)
        except HydraException as error:
            message = str(error).partition("\n")[0]
            if "submitit" in str(error):
                message += '; the submitit launchers come with linrl\'s "slurm" extra'
            raise InputError(message) from None
        context = HydraContext(GlobalHydra.instance().config_loader(), Callbacks(config))
        launcher = Plugins.instance().instantiate_launcher(context, run_job, config)
        print(f"Launching {count} jobs; their logs are in {config.hydra.sweep.dir}", flush=True)
        try:
            jobs = launcher.launch([[f"+point={n}"] for n in range(count)], initial_job_idx=0)
        except RuntimeError as error:  # No SLURM here, or a job that was killed.
            cause = textwrap.shorten(str(error), 120)
            raise InputError(f"the launcher failed; finished seeds are kept; see {logs}: {cause}") from None
    return [job.return_value for job in jobs]
