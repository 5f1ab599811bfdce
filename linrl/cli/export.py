"""Write an environment and its representations as .npz files, in OUT/<environment>/.

linrl export env=two_stage
linrl export env=simplex env.dim=8 reps=phi out=problems
"""

from collections.abc import Sequence

from linrl.base.errors import InputError
from linrl.cli.command import command, report


@command
def main(arguments: Sequence[str]) -> int:
    from linrl.cli.config import parse_command

    for argument in arguments:
        key, equals, _ = argument.lstrip("+").partition("=")
        if equals and not key.startswith("-") and key.partition(".")[0] not in ("env", "reps", "out"):
            raise InputError(f"{argument}: export takes only env, reps and out")
    points = parse_command("export", __doc__, arguments)

    from linrl.base.arrays import digest
    from linrl.base.files import safe_name
    from linrl.cli.schemas import RunSettings
    from linrl.envs.exporting import export_environment
    from linrl.envs.loading import load_environment

    failed = False
    for point in points:
        try:
            settings = RunSettings.parse(point.config)
            environment = load_environment(settings.env)
            name = safe_name(environment.name)
            if len(points) > 1:
                name += f"-{safe_name(point.label)}-{digest([point.label])[:6]}"
            print(*export_environment(environment, settings.out / name, settings.reps), sep="\n")
        except InputError as error:
            report(error, point.label)
            failed = True
    return int(failed)
