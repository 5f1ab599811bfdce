"""Find what is wrong with an algorithm, in a few episodes. Nothing is stored.

linrl check algo=mine.py
linrl check algo=mine.py algo.step=0.1 env=mdp.npz reps=features.npy
"""

import sys
from collections.abc import Sequence

from linrl.cli import command, report
from linrl.errors import InputError
from linrl.registry import is_code


@command
def main(arguments: Sequence[str]) -> int:
    from linrl.config import parse_command

    words = [f"algo={word}" if "=" not in word and is_code(word) else word for word in arguments]
    points = parse_command("check", __doc__, words)

    from linrl.checking import check_job
    from linrl.run_settings import RunSettings
    from linrl.sweep import JobBuilder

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


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
