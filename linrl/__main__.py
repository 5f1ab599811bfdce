"""The `linrl` command: `linrl run …` is `python -m linrl.run …`."""

import argparse
import importlib
import sys

from linrl import __version__
from linrl.cli import COMMANDS


def main() -> int:
    parser = argparse.ArgumentParser(
        "linrl",
        description="\n".join(f"{name:<10} {summary}" for name, summary in COMMANDS.items()),
        epilog='Each command has its own --help. For tab completion: eval "$(linrl -sc install=bash)"',
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS)
    parser.add_argument("--version", action="version", version=__version__)
    if sys.argv[1:2] in (["-sc"], ["--shell-completion"]):  # Hydra's script asks without naming a command.
        return int(importlib.import_module("linrl.cli.run").main(sys.argv[1:]))
    name = parser.parse_args(sys.argv[1:2]).command
    return int(importlib.import_module(f"linrl.cli.{name}").main(sys.argv[2:]))


if __name__ == "__main__":
    sys.exit(main())
