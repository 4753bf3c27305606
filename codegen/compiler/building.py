"""The state in which code is built."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ..errors import CompileError, UserError

# The passes name values as they go, and share what they cache.
_BUILDING = threading.RLock()


@contextmanager
def building() -> Iterator[None]:
    with _BUILDING:
        # The collector would walk the growing graph again and again, for a third of the time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        except UserError as error:
            raise CompileError(error.message, error.position) from None
        finally:
            if was_collecting:
                gc.enable()
