"""Find what is wrong with an algorithm, in a few episodes. Nothing is stored.

linrl check algo=mine.py
linrl check algo=mine.py algo.step=0.1 env=mdp.npz reps=features.npy
"""

from collections.abc import Sequence

from linrl.base.configs import is_code
from linrl.base.errors import InputError
from linrl.cli.command import command, report


@command
def main(arguments: Sequence[str]) -> int:
    from linrl.cli.config import parse_command

    words = [f"algo={word}" if "=" not in word and is_code(word) else word for word in arguments]
    points = parse_command("check", __doc__, words)

    from linrl.cli.schemas import RunSettings
    from linrl.cli.sweep import JobBuilder
    from linrl.experiments.checking import check_job

    builder, failed = JobBuilder(), False
    for point in points:
        try:
            RunSettings.parse(point.config)
            job = builder.job(point.config)
            passed = check_job(job)
        except InputError as error:
            report(error, point.label)
            failed = True
        else:
            print(f"{point.label or job.algorithm.name} passes:", *(f"  {line}" for line in passed), sep="\n")
    return int(failed)
