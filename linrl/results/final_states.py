"""The state of a block of seeds after its last episode, from which a longer run can go on."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linrl.base.arrays import digest
from linrl.base.files import UNREADABLE_ARCHIVE, replacing
from linrl.results.folder import RunFolder
from linrl.results.seed_file import DamagedFile

FINAL = ".final"


def save_final_state(folder: RunFolder, seeds: Sequence[int], state: Sequence[NDArray[Any]]) -> None:
    # One array is much quicker to write than hundreds.
    content = np.frombuffer(b"".join(array.tobytes() for array in state), np.uint8)
    with replacing(_path(folder, seeds)) as file:
        np.savez(file, seeds=seeds, layout=_layout(folder, seeds, state), content=content)


def load_final_state(folder: RunFolder, seeds: Sequence[int], state: Sequence[NDArray[Any]]) -> None:
    """Fill `state`, or raise `DamagedFile`."""
    try:
        with _path(folder, seeds).open("rb") as file, np.load(file) as saved:
            if saved["layout"].item() != _layout(folder, seeds, state):
                raise DamagedFile("it is the state of another run")
            pieces = np.split(saved["content"], np.cumsum([array.nbytes for array in state])[:-1])
            for array, piece in zip(state, pieces, strict=True):
                array[...] = piece.view(array.dtype).reshape(array.shape)
    except UNREADABLE_ARCHIVE as error:
        raise DamagedFile(str(error)) from None


def blocks_with_final_state(folder: RunFolder) -> list[list[int]]:
    """The seeds of each, if all are finished."""
    blocks = []
    for path in sorted((folder.path / FINAL).glob("*.npz")):
        with suppress(*UNREADABLE_ARCHIVE), path.open("rb") as file, np.load(file) as saved:
            blocks.append(saved["seeds"].tolist())
    return [seeds for seeds in blocks if all(map(folder.is_finished, seeds))]


def _path(folder: RunFolder, seeds: Sequence[int]) -> Path:
    return folder.path / FINAL / f"{digest([list(seeds)])[:16]}.npz"


def _layout(folder: RunFolder, seeds: Sequence[int], state: Sequence[NDArray[Any]]) -> str:
    return digest([folder.record["hash"], list(seeds), [(array.shape, array.dtype.str) for array in state]])
