"""The `linrl` command: `linrl run …` is `python -m linrl.run …`."""

import argparse
import importlib
import sys

from linrl import __version__

COMMANDS = {
    "run": "run an algorithm over seeds",
    "analyze": "say whether representations give constant regret, before any run",
    "plot": "draw and tabulate stored runs",
    "check": "find what is wrong with your own algorithm",
    "compare": "tune c_beta for several algorithms, then compare them on other seeds",
    "export": "write an environment and its representations as .npz files",
    "list": "list the environments, their representations and the algorithms",
    "reproduce": "run the shipped studies, draw their figures and check their claims",
    "deep": "say whether the features of a trained network are UniSOFT",
}


def main() -> int:
    parser = argparse.ArgumentParser(
        "linrl",
        description="\n".join(f"{name:<10} {summary}" for name, summary in COMMANDS.items()),
        epilog="Each command has its own --help.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("--version", action="version", version=__version__)
    name = parser.parse_args(sys.argv[1:2]).command
    return int(importlib.import_module(f"linrl.cli.{name}").main(sys.argv[2:]))


if __name__ == "__main__":
    sys.exit(main())
