"""Files that are stored together for one seed, and the checksums that show them to be as written."""

import hashlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from linrl.base.files import write_json
from linrl.results.seed_file import DamagedFile

_log = logging.getLogger("linrl")


class Checksums(NamedTuple):
    """Names are paths within the run's folder, with forward slashes."""

    folder: Path
    run_hash: str
    listing: str
    """The name of the file that lists them."""

    def of(self, name: str, path: Path) -> str:
        """It covers the run and the name, so a file fits in no other place; git may alter line endings."""
        state = hashlib.sha256(f"{self.run_hash}\n{name}\n".encode())
        with path.open("rb") as file:
            while piece := file.read(2**18):
                state.update(piece.replace(b"\r", b""))
        return state.hexdigest()

    def write(self, files: Mapping[str, Path]) -> dict[str, str]:
        listed = {name: self.of(name, path) for name, path in files.items()}
        write_json(self.folder / self.listing, listed)
        return listed

    def store(self, drafts: Mapping[str, Path]) -> dict[str, str]:
        """Move each draft to its name, in order. The listing comes first, so a kill leaves none unlisted."""
        listed = self.write(drafts)
        for name, draft in drafts.items():
            path = self.folder / name
            if path.exists() and self.of(name, path) != listed[name]:
                set_aside(self.folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
        return listed

    def read(self, name: str) -> dict[str, str]:
        """The listing, which has to hold `name`."""
        try:
            listed = json.loads((self.folder / self.listing).read_bytes())
        except (FileNotFoundError, ValueError):
            listed = None
        if not isinstance(listed, dict) or name not in listed:
            raise DamagedFile(f"{self.folder / name} has no checksum in {self.listing}")
        return listed

    def verify(self, listed: Mapping[str, str]) -> None:
        for name, checksum in listed.items():
            path = self.folder / name
            if not path.is_file():
                raise DamagedFile(f"{path} is missing")
            if self.of(name, path) != checksum:
                raise DamagedFile(f"{path} is not the file that the run wrote")


def set_aside(folder: Path, name: str) -> None:
    """Keep a file that is about to be replaced: it may hold a user's edits."""
    path = folder / name
    with path.open("rb") as file:
        mark = hashlib.file_digest(file, "sha256").hexdigest()[:8]
    kept = (folder / "set_aside" / name).with_stem(f"{path.stem}-{mark}")
    kept.parent.mkdir(parents=True, exist_ok=True)
    path.replace(kept)
    _log.warning("%s is written afresh; the altered file is kept as %s", path, kept)
