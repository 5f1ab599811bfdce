"""Names for paths that tell nothing of the user or of their machine."""

import getpass
import os
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from linrl.base.arrays import digest

_PATH_IN_WORD = re.compile(r"""(?<![^=,:\[{('"])(?:~\w*/|/(?!/)|\.\./|[A-Z]:\\)[^,\]})'"]*""")


def public_name(given: str | Path, anchors: Sequence[Path] = ()) -> str:
    """The path from the current folder. One far from it starts at an anchor, or else at its own folder."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (pathlib raises for an unknown user)
    if not path.is_absolute() and not (".." in path.parts and _user().search(str(path.parent))):
        return Path(os.path.normpath(path)).as_posix()
    path, here = Path(os.path.normpath(path.absolute())), Path.cwd()
    if path.parts[:2] == here.parts[:2]:
        near = Path(os.path.relpath(path, here))
        if not _user().search(str(near if path.is_dir() else near.parent)):
            return near.as_posix()
    inside = [anchor for anchor in sorted(anchors) if path.is_relative_to(anchor)]
    hiding = (anchor for anchor in inside if not _user().search(str(path.relative_to(anchor))))
    anchor = next(hiding, path if path.is_dir() else path.parent)
    folder = f"{_user().sub('user', anchor.name)}-{digest([str(anchor)])[:4]}"
    return Path(folder, path.relative_to(anchor)).as_posix()


def map_texts(change: Callable[[str], Any], setting: Any) -> Any:
    """The setting with `change` applied to each text or path, at any depth of lists and dicts."""
    if isinstance(setting, dict):
        return {key: map_texts(change, value) for key, value in setting.items()}
    if isinstance(setting, list | tuple):
        return [map_texts(change, value) for value in setting]
    return change(str(setting)) if isinstance(setting, str | Path) else setting


def public_settings(setting: Any, anchors: Sequence[Path] = ()) -> Any:
    def public(text: str) -> str:
        return public_name(text, anchors) if len(text) > 1 and _PATH_IN_WORD.match(text) else text

    return map_texts(public, setting)


def public_word(word: str) -> str:
    """A word of a command line, such as reps=[/data/a.npy,/data/b.npy]."""
    return _PATH_IN_WORD.sub(lambda path: public_name(path[0]), re.sub(r"\bfile://", "", word))


def masked(key: str, home: Path) -> str:
    """A key of `Inputs`, with an absolute path written from the code's `home` or a folder above it."""
    kind, space, name = key.partition(" ")
    for mark, folder in _marks(home).items():
        if name.startswith(folder):
            return f"{kind}{space}{mark}{_user().sub('<user>', name.removeprefix(folder))}"
    return key


def unmasked(key: str, home: Path) -> str:
    kind, space, name = key.partition(" ")
    for mark, folder in _marks(home).items():
        if name.startswith(mark):
            return f"{kind}{space}{folder}{name.removeprefix(mark).replace('<user>', _user_name())}"
    return key


def _marks(home: Path) -> dict[str, str]:
    """Longest first, so the first that fits hides the most."""
    home = home.absolute()
    above = {f"<code-{up}>/": folder for up, folder in enumerate(home.parents, start=1)}
    folders = {"<code>/": home, **above, "<home>/": Path.home()}
    texts = {mark: str(folder).rstrip(os.sep) + os.sep for mark, folder in folders.items()}
    return dict(sorted(texts.items(), key=lambda item: -len(item[1])))


@cache
def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # A container may run as a user without a name.
        return Path.home().name or "user"


@cache
def _user() -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_]){re.escape(_user_name())}(?![^\W_])")
