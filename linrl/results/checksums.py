"""Files that are stored together for one seed, and the checksums that show them to be as written."""

import hashlib
import json
import logging
from collections.abc import Mapping
from pathlib import Path

from linrl.base.files import write_json
from linrl.results.seed_file import DamagedFile, file_name

_log = logging.getLogger("linrl")


class Checksums:
    """A seed's files are listed in `checksums/<seed>.json`, and a later group in a folder of its name.

    Names are paths within the run's folder, with forward slashes.
    """

    def __init__(self, folder: Path, run_hash: str) -> None:
        self.folder, self.run_hash = folder, run_hash
        self._verified: dict[str, tuple[object, ...]] = {}
        """The stamp of each file when it was last found to be as written."""

    def write(self, seed: int, files: Mapping[str, Path], group: str = "") -> dict[str, str]:
        listed = {name: self._checksum(name, path) for name, path in files.items()}
        write_json(self.folder / _listing(seed, group), listed)
        return listed

    def store(self, seed: int, drafts: Mapping[str, Path], group: str = "") -> dict[str, str]:
        """Move each draft to its name, in order. The listing comes first, so a kill leaves none unlisted."""
        listed = self.write(seed, drafts, group)
        for name, draft in drafts.items():
            path = self.folder / name
            if path.exists() and self._checksum(name, path) != listed[name]:
                set_aside(self.folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(path)
            self._verified[name] = _stamp(path, listed[name])
        return listed

    def verify(self, seed: int, group: str = "", table: str = "") -> str:
        """Check all of the group's files, and return the checksum of the seed's own, or of `table`."""
        listing, wanted = _listing(seed, group), file_name(seed, table)
        try:
            listed = json.loads((self.folder / listing).read_bytes())
        except (FileNotFoundError, ValueError):
            listed = None
        if not isinstance(listed, dict) or wanted not in listed:
            raise DamagedFile(f"{self.folder / wanted} has no checksum in {listing}")
        for name, checksum in listed.items():
            path = self.folder / name
            if not path.is_file():
                raise DamagedFile(f"{path} is missing")
            stamp = _stamp(path, checksum)
            if self._verified.get(name) != stamp and self._checksum(name, path) != checksum:
                raise DamagedFile(f"{path} is not the file that the run wrote")
            self._verified[name] = stamp
        return listed[wanted]

    def _checksum(self, name: str, path: Path) -> str:
        """It covers the run and the name, so a file fits in no other place; git may alter line endings."""
        state = hashlib.sha256(f"{self.run_hash}\n{name}\n".encode())
        with path.open("rb") as file:
            while piece := file.read(2**18):
                state.update(piece.replace(b"\r", b""))
        return state.hexdigest()


def set_aside(folder: Path, name: str) -> None:
    """Keep a file that is about to be replaced: it may hold a user's edits."""
    path = folder / name
    with path.open("rb") as file:
        mark = hashlib.file_digest(file, "sha256").hexdigest()[:8]
    kept = (folder / "set_aside" / name).with_stem(f"{path.stem}-{mark}")
    kept.parent.mkdir(parents=True, exist_ok=True)
    path.replace(kept)
    _log.warning("%s is written afresh; the altered file is kept as %s", path, kept)


def _listing(seed: int, group: str) -> str:
    return Path("checksums", group, f"{seed}.json").as_posix()


def _stamp(path: Path, checksum: str) -> tuple[object, ...]:
    """It spares a second pass over an unchanged file. No program can set a ctime back."""
    status = path.stat()
    return checksum, status.st_size, status.st_mtime_ns, status.st_ctime_ns
