"""Run stored jobs again from the copies in their folders, and say whether the numbers match.

This runs any code that a folder holds, so use it only on folders that you trust.

linrl rerun outputs/two_stage/mine-phi1-c0.2-K30000-3f9c2a71be
linrl rerun outputs --seeds 0 1
"""

import argparse
from collections.abc import Sequence

from linrl.base.errors import InputError
from linrl.cli.command import command, report


@command
def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "linrl rerun", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", help="run folders, or roots above them")
    parser.add_argument("--seeds", nargs="+", type=int, metavar="SEED", help="by default, all")
    parser.add_argument("--n-jobs", type=int, default=-1, help="cores to use; -1 is all")
    options = parser.parse_args(arguments)

    from linrl.experiments.rerunning import rerun
    from linrl.results.finding import find_folders

    failed = False
    for folder in find_folders(options.folders):
        print(f"Running {folder.path} again. This runs any code that it holds.", flush=True)
        try:
            verdict = rerun(folder, options.seeds, options.n_jobs, progress=True)
            print(verdict, flush=True)
            failed |= not verdict.matches
        except InputError as error:
            report(error)
            failed = True
    return int(failed)
