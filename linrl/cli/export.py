"""Write an environment and its representations as .npz files, in OUT/<environment>/.

linrl export env=two_stage
linrl export env=simplex env.dim=8 reps=phi out=problems
"""

from collections.abc import Sequence
from functools import partial

from linrl.base.errors import InputError
from linrl.base.files import safe_name
from linrl.cli.command import command
from linrl.cli.flags import parse_command
from linrl.cli.launcher import execute, for_each_point
from linrl.cli.points import Point
from linrl.cli.schemas import RunSettings


@command
def main(arguments: Sequence[str]) -> int:
    unused = RunSettings.model_fields.keys() - {"env", "reps", "out"}
    for argument in arguments:
        key, equals, _ = argument.lstrip("+").partition("=")
        if equals and key.partition(".")[0] in unused:
            raise InputError(f"{argument}: export takes only env, reps and out")
    sweep = parse_command("export", __doc__, arguments)
    return 1 if sweep and execute(sweep, RunSettings.of, partial(for_each_point, _export)) else 0


def _export(point: Point) -> None:
    from linrl.agents.loading import load_algorithm
    from linrl.envs.exporting import export_environment
    from linrl.envs.loading import load_environment

    settings = RunSettings.of(point)
    load_algorithm(settings.algo)  # An experiment's file may set it, and every key is checked.
    environment = load_environment(settings.env)
    name = safe_name(environment.name)
    if point.label:
        name += f"-{point.folder_name}"
    print(*export_environment(environment, settings.out / name, settings.reps), sep="\n")
