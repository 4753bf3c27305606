"""The clock, as a backstop for work that no budget of steps bounds."""

import ctypes
import signal
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

# Many times what the slowest built-in rule takes, so that no verdict depends on the machine.
SECONDS = 120.0
_AGAIN = 1.0  # since a library, or a callback of the garbage collector, may swallow the exception


class OutOfTime(BaseException):
    """Not an Exception, so that no handler of a formula's errors takes it for one of them."""


def deadline() -> AbstractContextManager[None]:
    """Raises OutOfTime inside a block that takes too long."""
    has_signals = (
        hasattr(signal, "setitimer") and threading.current_thread() is threading.main_thread()
    )
    return _by_signal() if has_signals else _by_timer()


@contextmanager
def _by_signal() -> Iterator[None]:
    """Counts processor time, which a busy machine does not stretch, and stops long arithmetic."""
    if signal.getitimer(signal.ITIMER_VIRTUAL)[0]:  # an outer deadline comes first
        yield
        return

    def expire(*_: object) -> None:
        raise OutOfTime

    previous = signal.signal(signal.SIGVTALRM, expire)
    signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS, _AGAIN)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)


@contextmanager
def _by_timer() -> Iterator[None]:
    arguments = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(OutOfTime)
    done = threading.Event()

    def expire() -> None:
        seconds = SECONDS
        while not done.wait(seconds):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)
            seconds = _AGAIN

    threading.Thread(target=expire, daemon=True).start()
    try:
        yield
    finally:
        done.set()
