"""The memory that Linux control groups, as SLURM and Docker set them, leave to this process."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

MEMBERSHIP = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


class _Layout(NamedTuple):
    folder: str
    limit: str
    usage: str
    file_cache: tuple[str, str]
    """The entries of memory.stat that count as used, but that the kernel frees before it kills."""


_VERSION_1 = _Layout(
    "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
)
_VERSION_2 = _Layout("", "memory.max", "memory.current", ("active_file", "inactive_file"))


def memory_headrooms() -> Iterator[int]:
    """The bytes left under the limit of each group that holds this process."""
    try:
        lines = MEMBERSHIP.read_text("utf-8").splitlines()
    except OSError:  # Not Linux.
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        layout = _VERSION_1 if controllers else _VERSION_2
        group = PurePosixPath(path.lstrip("/"))
        # SLURM limits a group above the process's own, and a container sees its own as the top one.
        for enclosing in (group, *group.parents):
            with suppress(OSError, ValueError):  # The group is hidden, or its limit reads "max".
                yield _headroom(MOUNT / layout.folder / enclosing, layout)


def _headroom(folder: Path, layout: _Layout) -> int:
    limit, used = (int((folder / name).read_text("utf-8")) for name in (layout.limit, layout.usage))
    with suppress(FileNotFoundError):  # Some sandboxes have limits but no statistics.
        statistics = dict(line.split() for line in (folder / "memory.stat").read_text("utf-8").splitlines())
        used -= sum(int(statistics.get(name, 0)) for name in layout.file_cache)
    return max(limit - used, 0)
