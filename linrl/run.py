"""`python -m linrl.run` is `linrl run`."""

import sys

from linrl.cli.run import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
