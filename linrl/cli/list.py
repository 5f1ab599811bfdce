"""List the environments with their representations, and the algorithms.

linrl list
linrl list simplex rlsvi
"""

import argparse
import re
from collections.abc import Sequence

from linrl.base.configs import CONF, shipped
from linrl.base.errors import InputError, unknown
from linrl.cli.command import command

_TAKES = {"none": "no features", "one": "one representation", "many": "several representations"}


@command
def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "linrl list", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help="environments or algorithms whose settings to print")
    names = [name.removeprefix("env=").removeprefix("algo=") for name in parser.parse_args(arguments).names]
    configs = {name: CONF / group / f"{name}.yaml" for group in ("env", "algo") for name in shipped(group)}
    if missing := [name for name in names if name not in configs]:
        raise unknown("environment or algorithm", missing[0], configs)
    for name in names:
        print(f"# {configs[name].parent.name}={name}\n{configs[name].read_text('utf-8')}")
    if not names:
        _list_environments()
        _list_algorithms()
        print("\n`linrl list NAME` prints the settings of one.")
    return 0


def _list_environments() -> None:
    from linrl.envs.loading import load_environment, offered_by

    print("Environments (env=NAME, or your own mdp.npz, mdp.yaml or make.py)")
    width, common = max(map(len, shipped("env"))), None
    for name in shipped("env"):
        heading = (CONF / "env" / f"{name}.yaml").read_text("utf-8").partition("\n")[0]
        summary = re.split(r"(?<=\.) (?=[A-Za-z])", heading.removeprefix("# "))[0]
        print(f"  {name:<{width}}  {summary}")
        try:
            environment = load_environment(name)
        except InputError:  # It needs a file or an extra.
            continue
        mdp, own = environment.mdp, environment.representations
        common = [each for each in offered_by(environment) if each not in own]
        reps = [each + "*" * (each in environment.reps) for each in dict.fromkeys([*own, *environment.reps])]
        print(f"  {'':<{width}}  S={mdp.states} A={mdp.actions} H={mdp.horizon}; reps: {', '.join(reps)}")
    print(f"  * marks the default. All offer {' and '.join(common or [])}, and take files and functions.")


def _list_algorithms() -> None:
    from linrl.agents.loading import load_algorithm

    print("\nAlgorithms (algo=NAME, or your own mine.py)")
    algorithms = {name: load_algorithm(name) for name in shipped("algo")}
    width, label_width = max(map(len, algorithms)), max(len(each.label) for each in algorithms.values())
    for name, each in algorithms.items():
        needs = _TAKES[each.takes] + ", given the rewards" * each.knows_rewards
        print(f"  {name:<{width}}  {each.label:<{label_width}}  {needs}")
