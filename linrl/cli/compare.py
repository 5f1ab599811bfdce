"""Tune each algorithm within the same budget, then compare them on other seeds or instances.

linrl compare env=simplex 'algos=[lsvi_ucb,rlsvi,psrl,my_algorithm.py]'
linrl compare 'algos=[lsvi_leader,lsvi_ucb,{algo:ucbvi,bonus:bernstein}]' 'reps=[phi2,phi4]'
linrl compare env=simplex instances=20 seeds=8 'algos=[lsvi_ucb,{algo:mine.py,step:[0.1,0.3]}]'
"""

from collections.abc import Sequence
from functools import partial

from linrl.base.errors import InputError
from linrl.cli.command import command
from linrl.cli.flags import parse_command
from linrl.cli.launcher import execute, for_each_point
from linrl.cli.points import Point
from linrl.cli.schemas import CompareSettings


@command
def main(arguments: Sequence[str]) -> int:
    for argument in arguments:
        if argument.startswith(("algo=", "algo.")):
            raise InputError(
                f"{argument}: compare takes a list, such as algos=[rlsvi,{{algo:lsvi_phe,samples:2}}]"
            )
    sweep = parse_command("compare", __doc__, arguments)
    return 1 if sweep and execute(sweep, CompareSettings.of, partial(for_each_point, _compare)) else 0


def _compare(point: Point) -> None:
    from linrl.experiments.comparison.contest import compare_algorithms
    from linrl.experiments.comparison.report import report_text, write_report

    comparison = compare_algorithms(**dict(CompareSettings.of(point)), progress=True)
    if point.label:
        print(point.label)
    print(f"\n{report_text(comparison)}", flush=True)
    print(write_report(comparison))
