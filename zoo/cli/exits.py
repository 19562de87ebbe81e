"""How a command ends: errors become one line and an exit code, and signals unwind it."""

import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from traceback import print_exc
from typing import Any

from zoo.errors import ConvergenceWarning, DataError, DataWarning


class Exit(IntEnum):
    OK = 0
    USAGE = 2
    DATA = 3
    VERDICT = 4
    FILE = 5
    MEMORY = 6


HELP = """exit codes:
  0    done
  1    an unexpected error, with its traceback
  2    bad usage: an unknown or inapplicable option, model or value
  3    bad data, or a file that is not a saved fit
  4    a fit failed its verdict; all but `compare` still write their output
  5    a file cannot be read or written
  6    not enough memory
  130  interrupted by SIGINT (Ctrl-C); 143 by SIGTERM
"""


def say(message: object) -> None:
    """Standard output carries only results, so all else goes to standard error."""
    print(f"zoo: {message}", file=sys.stderr)


def guarded(command: Callable[[], int], *, traceback: bool) -> int:
    received: list[int] = []
    try:
        with _plain_warnings(), _signals_raise(received):
            code = command()
            sys.stdout.flush()
    except BrokenPipeError:  # The reader has enough, as in `zoo table ... | head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for Python's last flush
        return int(Exit.FILE)
    except (Exception, KeyboardInterrupt) as error:
        if isinstance(error, KeyboardInterrupt):
            received.append(signal.SIGINT)
        # Compiled code may turn an interruption into any other error.
        if (known := _code_of(error)) is None and not received:
            raise
        if traceback:
            print_exc()
        if known is not None and not received:
            say(f"error: {' '.join(str(error).split()) or type(error).__name__}")
            return int(known)
    if received:
        say(f"interrupted by {signal.Signals(received[0]).name}. No partial result was written.")
        return 128 + received[0]
    return int(code)


def _code_of(error: BaseException) -> Exit | None:
    if isinstance(error, ValueError):
        from zoo.storage import FitFileError

        return Exit.DATA if isinstance(error, DataError | FitFileError) else Exit.USAGE
    if isinstance(error, MemoryError):
        return Exit.MEMORY
    return Exit.FILE if isinstance(error, OSError) else None


@contextmanager
def _plain_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        for category in (DataWarning, ConvergenceWarning):
            warnings.simplefilter("default", category)
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        yield


@contextmanager
def _signals_raise(received: list[int]) -> Iterator[None]:
    """Treat a scheduler's SIGTERM like Ctrl-C, so that samplers stop and scratch files go."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    timers: list[threading.Timer] = []

    def interrupt(number: int, _: Any) -> None:
        received.append(number)
        raise KeyboardInterrupt

    def repeat_if_lost(lost: Any) -> None:
        # Python drops an exception raised in a finaliser or a C callback, as during compiling.
        if lost.exc_type is KeyboardInterrupt:
            timers.append(threading.Timer(0.05, signal.raise_signal, received[:1]))
            timers[-1].start()
        else:
            hook(lost)

    hook = sys.unraisablehook
    sys.unraisablehook = repeat_if_lost
    handlers = {each: signal.signal(each, interrupt) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for timer in timers:
            timer.cancel()
        sys.unraisablehook = hook
        for number, handler in handlers.items():
            signal.signal(number, handler)
