"""`python -m linrl.analyze` is `linrl analyze`."""

import sys

from linrl.cli.analyze import main

if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
