"""Say, before any run, what the papers' theorems promise on an MDP with some representations.

linrl analyze reps=[phi2,phi4]
linrl analyze env=simplex env.dim=8 out=results
"""

from collections.abc import Mapping, Sequence
from typing import Any

from linrl.base.errors import InputError
from linrl.cli.command import command, report


@command
def main(arguments: Sequence[str]) -> int:
    from linrl.cli.config import parse_command

    points = parse_command("analyze", __doc__, arguments)

    from linrl.analysis.analysis import run_analysis
    from linrl.analysis.report import report as as_report
    from linrl.base.arrays import digest
    from linrl.base.files import safe_name, write_json
    from linrl.cli.schemas import RunSettings

    failures = 0
    for point in points:
        try:
            settings = RunSettings.parse(point.config)
            delta = _delta_of_bounds(settings.algo)
            record = run_analysis(settings.env, settings.reps, settings.episodes, delta).to_dict()
        except InputError as error:
            report(error, point.label)
            failures += 1
            continue
        folder = settings.out
        if len(points) > 1:
            folder = folder / "analysis" / f"{safe_name(point.label)}-{digest([point.label])[:6]}"
            print(f"== {point.label}")
        print(f"{as_report(record)}\n")
        write_json(folder / "analysis.json", record)
        print(folder / "analysis.json")
    return 1 if failures else 0


def _delta_of_bounds(algo: Mapping[str, Any]) -> float:
    """Checks the algorithm's other settings too. The bounds take a delta even if the algorithm does not."""
    from linrl.agents.loading import load_algorithm
    from linrl.base.settings import Probability, Settings

    class Bounds(Settings):
        delta: Probability

    delta = Bounds.parse({"delta": algo.get("delta", 0.05)}, "algo.").delta
    try:
        load_algorithm(algo)
    except InputError:
        load_algorithm({key: value for key, value in algo.items() if key != "delta"})
    return delta
