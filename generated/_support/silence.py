# silence.py, written by `vjpgen gen`.
"""Turns off floating-point warnings, at a fraction of the cost of np.errstate."""

from contextvars import Context

import numpy as np

# With its default of 8192 entries, NumPy copies shorter rows to broadcast along them.
SHORT_BUFFER = 1024


def _quiet_context() -> Context:
    context = Context()
    context.run(np.seterr, all="ignore")
    context.run(np.setbufsize, SHORT_BUFFER)
    return context


_QUIET = _quiet_context()
_ERROR_STATE = next(iter(_QUIET))  # the one variable that `seterr` has set
_IGNORING = _QUIET[_ERROR_STATE]


class Quiet:
    """`with Quiet():` runs a block without warnings."""

    __slots__ = ("_token",)

    def __enter__(self) -> None:
        self._token = _ERROR_STATE.set(_IGNORING)

    def __exit__(self, kind: object, error: object, trace: object) -> None:
        _ERROR_STATE.reset(self._token)
