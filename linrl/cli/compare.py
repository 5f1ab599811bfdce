"""Tune c_beta for each algorithm on the same grid, then compare them on other seeds.

linrl compare env=simplex 'algos=[lsvi_ucb,rlsvi,psrl,my_algorithm.py]'
linrl compare 'algos=[lsvi_leader,lsvi_ucb,{algo:ucbvi,bonus:bernstein}]' 'reps=[phi2,phi4]'
"""

from collections.abc import Sequence
from typing import Any

from linrl.base.errors import InputError
from linrl.cli.command import command, report


@command
def main(arguments: Sequence[str]) -> int:
    from linrl.cli.config import parse_command

    for argument in arguments:
        if argument.startswith(("algo=", "algo.")):
            raise InputError(
                f"{argument}: compare takes a list, such as algos=[rlsvi,{{algo:lsvi_phe,samples:2}}]"
            )
    points = parse_command("compare", __doc__, arguments, "compare")

    from linrl.base.settings import Settings, UserPath
    from linrl.experiments.comparison.contest import compare_algorithms
    from linrl.experiments.comparison.report import report_text, write_report

    class Keys(Settings):
        """`compare_algorithms` checks the values."""

        algos: Any
        env: Any
        reps: Any
        episodes: Any
        grid: Any
        tuning_seeds: Any
        criterion: Any
        seeds: Any
        n_jobs: Any
        out: UserPath

    failures = 0
    for point in points:
        try:
            comparison = compare_algorithms(**dict(Keys.parse(point.config)), progress=True)
            print(*filter(None, [point.label]), "", report_text(comparison), sep="\n", flush=True)
            print(write_report(comparison))
        except InputError as error:
            report(error, point.label)
            failures += 1
    return 1 if failures else 0
