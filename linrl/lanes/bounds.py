"""Checks of a table's indices in compiled code, with a message that names the line."""

import inspect
import linecache
from pathlib import Path
from typing import Any

from numba.core import cgutils
from numba.core.lowering import BaseLower

from linrl.base.paths import PACKAGE


class KernelFault(Exception):
    """A kernel met an index or a number that would have given a wrong result."""


def current_lowering() -> Any:
    """numba's record of the function, and the line in it, that it is now turning into machine code."""
    frame: Any = inspect.currentframe()
    while not isinstance(frame.f_locals.get("self"), BaseLower):
        frame = frame.f_back
    return frame.f_locals["self"]


def is_users(lowering: Any) -> bool:
    return not Path(lowering.loc.filename).is_relative_to(PACKAGE)


def check_index(lowering: Any, builder: Any, index: Any, size: Any) -> None:
    function, place = lowering.func_ir.func_id.func_qualname, lowering.loc
    if is_users(lowering):
        line = linecache.getline(place.filename, place.line).strip()
        message = f"an index is out of range in {function} ({place.filename}, line {place.line}): {line}"
    else:
        message = f"an index is out of range in linrl's {function}, so a stage, pair or table given is wrong"
    # As an unsigned number, a negative index is huge.
    with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", index, size)):
        lowering.call_conv.return_user_exc(builder, KernelFault, (message,))
