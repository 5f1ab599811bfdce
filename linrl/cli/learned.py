"""Save a seed's policy, Q, weights and design matrices in some episode, as an .npz file.

It plays the seed again, which runs any code that the folder holds.

linrl learned outputs/two_stage/lsvi_ucb-phi1-c0.2-K30000-3f9c2a71be --seed 3 --episode 500
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

from linrl.cli.command import command


@command
def main(arguments: Sequence[str]) -> int:
    parser = argparse.ArgumentParser(
        "linrl learned", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="one run's folder")
    parser.add_argument("--seed", type=int, default=0, help="by default, 0")
    parser.add_argument("--episode", type=int, help="counted from 1; by default, the last")
    parser.add_argument("--out", type=Path, help="the file; by default, in the folder's learned/")
    options = parser.parse_args(arguments)

    from linrl.experiments.rerunning import learned

    print(f"Playing seed {options.seed} again. This runs any code that the folder holds.", flush=True)
    found = learned(options.folder, options.seed, options.episode)
    usual = options.folder / "learned" / f"seed_{options.seed}_episode_{found.episode}.npz"
    path = (options.out or usual).expanduser()
    found.save(path)
    held = [
        name for name in ("q", "weights", "design") if any(key.startswith(name) for key in found.arrays())
    ]
    print(f"Episode {found.episode}: {', '.join(['policy', *held, *(f'own_{name}' for name in found.own)])}")
    print(path)
    return 0
