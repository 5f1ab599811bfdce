"""What every command shares: notes on standard error, and failures as one line."""

import atexit
import io
import logging
import os
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import wraps
from typing import NoReturn

import psutil

from linrl.base.errors import InputError

Command = Callable[[Sequence[str]], int]

_log = logging.getLogger("linrl")


def command(function: Command) -> Command:
    """`function` takes the arguments after the command's name and returns the exit code."""

    @wraps(function)
    def guarded(arguments: Sequence[str]) -> int:
        if isinstance(sys.stdout, io.TextIOWrapper):
            # As on standard error: an encoding such as cp1252 has no λ.
            sys.stdout.reconfigure(errors="backslashreplace")
        handler = logging.StreamHandler(sys.stderr)
        _log.addHandler(handler)
        _log.setLevel(logging.INFO)
        try:
            return function(arguments)
        except (InputError, OSError, MemoryError) as error:
            report(error)
            return 1
        except KeyboardInterrupt:
            print(
                "\nStopped. What had finished is kept, and the same command goes on from there.",
                file=sys.stderr,
            )
            _exit_now()
        finally:
            _log.removeHandler(handler)

    return guarded


def _exit_now() -> NoReturn:
    """A normal exit would wait for workers, and tear the interpreter down under a running kernel."""
    sys.stdout.flush()
    threading.Timer(0.5, os._exit, [130]).start()
    for worker in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            worker.terminate()
    atexit._run_exitfuncs()  # joblib removes its temporary folders there.
    os._exit(130)


def report(error: Exception, where: str = "") -> None:
    """One line for what the user can mend; a traceback for a fault in code."""
    if not isinstance(error, InputError | OSError | MemoryError):
        traceback.print_exception(error)
    elif notes := getattr(error, "__notes__", None) or getattr(error.__context__, "__notes__", None):
        print(*notes, sep="\n", file=sys.stderr)
    message = " ".join(str(error).split()) or type(error).__name__
    print(f"error: {where}{': ' if where else ''}{message}", file=sys.stderr)
