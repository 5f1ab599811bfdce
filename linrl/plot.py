"""`python -m linrl.plot` is `linrl plot`."""

import sys

from linrl.cli.plot import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
