"""A run's folder. A seed is finished exactly when its files are there as written; the rest is derived."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from filelock import FileLock

from linrl.base.arrays import Floats, Integers
from linrl.base.errors import InputError
from linrl.base.files import UNREADABLE_ARCHIVE, replacing, unless_read_only, write_json
from linrl.results.checksums import Checksums, set_aside
from linrl.results.csv_text import append_columns, parse_columns
from linrl.results.curves import Curve, Curves, episode_grid
from linrl.results.measure import Measure
from linrl.results.record import FORMAT_VERSION, DamagedRecord, read_record, with_defaults
from linrl.results.rows import Rows
from linrl.results.seed_file import DamagedFile, read_curve, read_values
from linrl.results.summary import contradicted_seeds, write_statistics

if TYPE_CHECKING:
    import pandas as pd

Tables = Mapping[str, Mapping[str, Any]]
"""Side tables by name, each as its columns by name."""

_log = logging.getLogger("linrl")


class _Known(NamedTuple):
    """The curve of the seed file that has this checksum."""

    checksum: str
    cumulative: Floats
    last_regret: int


class RunFolder:
    def __init__(self, path: Path | str) -> None:
        """A damaged `run.json` raises only where it is needed, so that `request` can mend it."""
        self.path = Path(path)
        self._record: dict[str, Any] | None = None
        self._verified: dict[str, Any] = {}
        self._reported: set[str] = set()
        with suppress(DamagedRecord):
            self._record = read_record(self.path / "run.json")

    @classmethod
    def create(cls, path: Path, record: Mapping[str, Any]) -> "RunFolder":
        """Start the folder, unless another run just has, and `request` the seeds of `record`."""
        path.mkdir(parents=True, exist_ok=True)
        with _locked(path):
            if not (path / "run.json").exists():
                write_json(path / "run.json", with_defaults(record))
        folder = cls(path)
        folder.request(record)
        return folder

    def request(self, record: Mapping[str, Any]) -> None:
        """Note that the seeds of `record` were asked for, so that a plot can tell an unfinished run."""
        record = with_defaults(record)
        if self._record is None:
            self._mend_record(record)
        if self.record["hash"] != record["hash"]:
            raise InputError(f"{self.path} holds a different run; move it away or choose another out")
        asked = set(record["config"]["seeds"]) - set(self.config["seeds"])
        if asked or record.keys() - self.record.keys() or not self.has_checksums:
            with unless_read_only(), self._editing_record() as stored:
                if not self.has_checksums:
                    self._add_checksums()
                stored |= {**record, **stored, "format_version": FORMAT_VERSION}
                stored["config"]["seeds"] = sorted(asked.union(stored["config"]["seeds"]))

    @property
    def record(self) -> dict[str, Any]:
        """The content of `run.json`."""
        if self._record is None:
            self._record = read_record(self.path / "run.json")
        return self._record

    @property
    def config(self) -> dict[str, Any]:
        return dict(self.record["config"])

    @property
    def episodes(self) -> int:
        return int(self.record["config"]["episodes"])

    @property
    def measure(self) -> Measure:
        return Measure(*(self.record["measure"][key] for key in Measure._fields))

    @property
    def rows(self) -> Rows:
        return Rows(self.episodes, self.record["config"]["record_every"])

    @property
    def grid(self) -> Integers:
        """The episodes at which `curves` has values."""
        return self.rows.last_episode(episode_grid(self.rows.total))

    @property
    def has_checksums(self) -> bool:
        return bool(self.record["format_version"] > 1)

    def seed_path(self, seed: int, table: str = "") -> Path:
        """The seed's own file, or its part of a side table."""
        return self.path / _file_name(seed, table)

    def regret(self, seed: int) -> Floats:
        """The measure in every row: of every episode, unless the run set `record_every`."""
        self._require_finished(seed)
        return np.concatenate(list(read_values(self.seed_path(seed), self.rows, self.measure)))

    def side_table(
        self, name: str, seeds: Iterable[int] | None = None, text: Iterable[str] = ()
    ) -> "pd.DataFrame":
        """The rows of all finished seeds, or of `seeds`, with a `seed` column in front.

        The columns in `text` stay text even if, like a name such as 007, they look like numbers.
        """
        import pandas as pd

        parts, types = [], dict.fromkeys(text, str)
        for seed in self.finished() if seeds is None else seeds:
            self._require_finished(seed)
            path = self.seed_path(seed, name)
            try:
                table = pd.DataFrame(parse_columns(path.read_bytes(), types, others=True))
            except ValueError as error:
                raise InputError(f"{path} cannot be read as a table ({error})") from None
            table.insert(0, "seed", seed, allow_duplicates=True)
            parts.append(table)
        if not parts:
            raise InputError(f"{self.path} has no finished seed")
        return pd.concat([part for part in parts if len(part)] or parts, ignore_index=True)

    def finished(self) -> list[int]:
        if self._record is None:
            self._report(f"{self.path / 'run.json'} is damaged, so every seed counts as unfinished.")
            return []
        return [seed for seed in self._seeds_with_files() if self.is_finished(seed)]

    def is_finished(self, seed: int) -> bool:
        if not self.seed_path(seed).exists():
            return False
        if not self.has_checksums:
            return seed in self._known
        try:
            checksum = self._verify(seed)
            if seed not in self._known or self._known[seed].checksum != checksum:
                self._remember(seed, checksum, read_curve(self.seed_path(seed), self.rows, self.measure))
        except DamagedFile as damage:
            self._report_unfinished(damage)
            return False
        return True

    def has_tables(self, seed: int, group: str, names: Iterable[str]) -> bool:
        """Whether the tables that `add_tables` stored as this group are there as written."""
        tables = [f"{group}/{name}" for name in names]
        if not all(self.seed_path(seed, table).exists() for table in tables):
            return False
        try:
            if self.has_checksums:
                self._verify(seed, group, tables[0])
        except DamagedFile as damage:
            self._report(f"{damage}, so that seed counts as having no {group}.")
            return False
        return True

    def curves(self) -> Curves:
        """Of every finished seed."""
        return _gather(self.grid, {seed: self._known[seed] for seed in self.finished()})

    def add_seed(self, seed: int, draft: Path, curve: Curve, tables: Tables) -> None:
        """The seed's own file moves last, so a finished seed has all its tables."""
        drafts = _draft_tables(draft.parent, seed, tables) | {_file_name(seed): draft}
        # Another run may have stored this seed as part of another block.
        with _locked(self.path):
            if not self.is_finished(seed):
                checksums = self._checksums(seed)
                listed = checksums.store(drafts)
                self._verified[checksums.listing] = self._stamps(listed)
                self._remember(seed, listed[_file_name(seed)], curve)

    def add_tables(self, seed: int, group: str, tables: Tables) -> None:
        """Store tables about a finished seed as `<group>/<name>/seed_<n>.csv`."""
        with _locked(self.path):
            named = {f"{group}/{name}": columns for name, columns in tables.items()}
            self._checksums(seed, group).store(_draft_tables(self.path / ".partial", seed, named))

    def add_time(self, seconds: float, episodes: int) -> None:
        with self._editing_record() as stored:
            stored["simulation_seconds"] += seconds
            stored["simulated_episodes"] += episodes

    def summarize(self) -> None:
        """Bring `summary.csv` and the cache of curves up to date with the seed files."""
        with unless_read_only(), _locked(self.path):
            curves = self.curves()
            if not len(curves.seeds) or not self.has_checksums:
                return
            write_statistics(self.path / "summary.csv", curves)
            with replacing(self.path / ".curves.npz") as file:
                checksums = np.array([self._known[seed].checksum for seed in curves.seeds], bytes)
                np.savez(file, checksums=checksums, **vars(curves))

    @contextmanager
    def _editing_record(self) -> Iterator[dict[str, Any]]:
        with _locked(self.path):
            stored = read_record(self.path / "run.json")
            yield stored
            write_json(self.path / "run.json", stored)
            self._record = stored

    def _mend_record(self, record: Mapping[str, Any]) -> None:
        with _locked(self.path):
            try:
                self._record = read_record(self.path / "run.json")
            except DamagedRecord:
                set_aside(self.path, "run.json")
                write_json(self.path / "run.json", record)

    def _add_checksums(self) -> None:
        """Raise a folder of format 1, before a run adds to it."""
        for seed in self.finished():
            paths = [self.seed_path(seed), *self.path.glob(_file_name(seed, "*"))]
            self._checksums(seed).write({path.relative_to(self.path).as_posix(): path for path in paths})

    def _seeds_with_files(self) -> list[int]:
        names = (re.fullmatch(r"seed_(0|[1-9][0-9]*)\.csv", path.name) for path in self.path.iterdir())
        return sorted(int(name[1]) for name in names if name)

    def _checksums(self, seed: int, group: str = "") -> Checksums:
        return Checksums(self.path, self.record["hash"], Path("checksums", group, f"{seed}.json").as_posix())

    def _verify(self, seed: int, group: str = "", table: str = "") -> str:
        """Check all of the group's files, and return the checksum of the seed's own, or of `table`."""
        checksums, name = self._checksums(seed, group), _file_name(seed, table)
        listed = checksums.read(name)
        stamps = self._stamps(listed)
        if self._verified.get(checksums.listing) != stamps:
            checksums.verify(listed)
            self._verified[checksums.listing] = stamps
        return listed[name]

    def _stamps(self, listed: Mapping[str, str]) -> list[tuple[Any, ...]]:
        """They spare this object a second pass over unchanged files. No program can set a ctime back."""
        stamps = []
        for name, checksum in listed.items():
            with suppress(FileNotFoundError):
                status = (self.path / name).stat()
                stamps.append((checksum, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
        return stamps

    def _require_finished(self, seed: int) -> None:
        if not self.is_finished(seed):
            raise InputError(f"seed {seed} is not finished in {self.path}; repeat its run")

    def _remember(self, seed: int, checksum: str, curve: Curve) -> None:
        self._known[seed] = _Known(checksum, curve.cumulative, curve.last_regret)

    def _report_unfinished(self, damage: object) -> None:
        self._report(f"{damage}, so that seed counts as unfinished.")

    def _report(self, message: str) -> None:
        if message not in self._reported:
            self._reported.add(message)
            _log.warning("%s", message)

    @cached_property
    def _known(self) -> dict[int, _Known]:
        if not self.has_checksums:
            return self._read_format_1()
        with suppress(*UNREADABLE_ARCHIVE):
            with (self.path / ".curves.npz").open("rb") as file, np.load(file) as cache:
                stored = dict(cache)
            if np.array_equal(stored["episodes"], self.grid):
                checksums, last_regret = stored["checksums"].astype(str), stored["last_regret"].tolist()
                known = map(_Known, checksums.tolist(), stored["cumulative"], last_regret)
                return dict(zip(stored["seeds"].tolist(), known, strict=True))
        return {}

    def _read_format_1(self) -> dict[int, _Known]:
        """The seeds that `run.json` lists and `summary.csv` does not contradict."""
        known, asked = {}, set(self.config["seeds"])
        for seed in self._seeds_with_files():
            try:
                if seed not in asked:
                    raise DamagedFile(f"{self.seed_path(seed)} is not of a seed that run.json lists")
                curve = read_curve(self.seed_path(seed), self.rows, self.measure)
                known[seed] = _Known("", curve.cumulative, curve.last_regret)
            except DamagedFile as damage:
                self._report_unfinished(damage)
        if contradicted := contradicted_seeds(self.path / "summary.csv", _gather(self.grid, known)):
            names = ", ".join(map(_file_name, contradicted))
            self._report(f"{self.path / 'summary.csv'} shows an edit among {names}, which are not counted.")
        return {seed: known[seed] for seed in sorted(known.keys() - contradicted)}


def _locked(folder: Path) -> FileLock:
    # Threads take it for every seed, so the usual 50 ms between tries would add up.
    return FileLock(folder / ".lock", poll_interval=0.002)


def _file_name(seed: int, table: str = "") -> str:
    return f"{table}/seed_{seed}.csv" if table else f"seed_{seed}.csv"


def _draft_tables(folder: Path, seed: int, tables: Tables) -> dict[str, Path]:
    drafts = {}
    for number, (name, columns) in enumerate(tables.items()):
        drafts[_file_name(seed, name)] = draft = folder / f"{seed}.table{number}"
        with replacing(draft) as file:
            append_columns(file, columns)
    return drafts


def _gather(grid: Integers, known: Mapping[int, _Known]) -> Curves:
    cumulative = np.array([curve.cumulative for curve in known.values()]).reshape(-1, len(grid))
    last_regret = np.array([curve.last_regret for curve in known.values()], np.int64)
    return Curves(grid, np.array(list(known), np.int64), cumulative, last_regret)
