"""Cuts numba's report on a user's kernel, some hundreds of lines, down to the cause and the place."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from numba.core.errors import NumbaError

from linrl.base.errors import InputError
from linrl.base.paths import PACKAGE
from linrl.usercode.imports import top_level

_ADVICE = (
    "a kernel calls only @kernel functions, and on a seed's numbers takes where, minimum, maximum, sqrt, "
    "log and exp from linrl.lanes in place of if, min, max and math"
)


@contextmanager
def explained(classes: Iterable[type]) -> Iterator[None]:
    """For compiling code that uses `classes`. If they are all linrl's, the whole report stands."""
    try:
        yield
    except NumbaError as error:
        own = [kind.__name__ for kind in classes if top_level(kind.__module__) != "linrl"]
        if not own:
            raise
        report = str(error)
        innermost = re.split(r"Failed in nopython mode pipeline.*", report.partition('File "')[0])[-1]
        call = re.search(r">>> (.*)", innermost)
        cause = f"it cannot do {call[1]:.200}" if call else innermost.strip().partition("\n")[0]
        if cause.startswith("it cannot do setitem(Table"):
            cause += " (a seed writes only to tables from the arena, and no float to one of integers)"
        places = re.findall(r" at (.+\.py) \((\d+)\)", report)
        place = next((f" at {path}, line {n}" for path, n in places if PACKAGE not in Path(path).parents), "")
        raise InputError(f"{' or '.join(own)} does not compile{place}: {cause}; {_ADVICE}") from error
