"""Run the shipped studies, draw their figures under OUT/figures, and check their claims.

linrl reproduce
linrl reproduce figure1 mixing seeds=1000 out=/data/linrl
"""

import argparse
import sys
from collections.abc import Sequence

from linrl.cli.command import command


@command
def main(arguments: Sequence[str]) -> int:
    from linrl.base.configs import read_option, shipped
    from linrl.base.files import write_text
    from linrl.base.registry import load_builtin
    from linrl.cli.config import parse_values
    from linrl.experiments.studies.registry import STUDIES

    parser = argparse.ArgumentParser(
        "linrl reproduce", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("words", nargs="*", metavar="STUDY|key=value", help=", ".join(shipped("experiment")))
    words = parser.parse_args(arguments).words
    overrides = parse_values([word for word in words if "=" in word])
    names = [word for word in words if "=" not in word] or list(STUDIES)
    configs = [read_option("experiment", name) | overrides for name in names]
    studies = [load_builtin(STUDIES, config["name"], "study").parse(config) for config in configs]
    failed = 0
    for study in studies:
        print(f"\n== {study.name}", flush=True)
        claims = study.run()
        lines = [f"{claim}\n" for claim in claims]
        if lines:
            print("".join(lines), end="")
            write_text(study.stem("_claims.txt"), "".join(lines))
        failed += sum(claim.is_error for claim in claims)
    if failed:
        print(f"error: {failed} claims do not hold in these runs", file=sys.stderr)
    return 1 if failed else 0
