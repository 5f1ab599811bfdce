"""Writes an environment and its representations as the files that `env=file` and `reps` read."""

import filecmp
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from linrl.base.errors import InputError
from linrl.base.files import safe_name
from linrl.envs.formats import named_arrays
from linrl.envs.loading import load_environment, load_representations
from linrl.features import files


def export_environment(env: Any, folder: Path | str, reps: Any = None) -> list[Path]:
    """Write `mdp.npz` and `<name>.npz` for each of `reps`, by default all that `env` offers.

    It writes all of them or none, and replaces no file that holds something else.
    """
    environment, folder = load_environment(env), Path(folder).expanduser()
    reps = [name for name in environment.representations if name != "one_hot"] if reps is None else reps
    representations = load_representations(environment, reps) if reps else ()
    names = ["mdp.npz", *(f"{safe_name(each.name, 200)}.npz" for each in representations)]
    folded = [name.casefold() for name in names]
    if repeated := [name for name in folded if folded.count(name) > 1]:
        raise InputError(f"two of the files would be {repeated[0]}; choose reps with other names")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as drafts:
        np.savez(Path(drafts, names[0]), **named_arrays.to_arrays(environment))
        for name, each in zip(names[1:], representations, strict=True):
            np.savez(Path(drafts, name), **files.to_arrays(each))
        for name in names:
            if (folder / name).exists() and not filecmp.cmp(Path(drafts, name), folder / name, shallow=False):
                raise InputError(f"{folder / name} holds something else; remove it or choose another out")
        return [Path(drafts, name).replace(folder / name) for name in names]
