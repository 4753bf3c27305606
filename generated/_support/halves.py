# halves.py, written by `vjpgen gen`.
"""Runs a call on float16 inputs in float32, where sums neither stall nor overflow."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

Result = TypeVar("Result")
Function = TypeVar("Function", bound=Callable[..., Any])


def float16_in_float32(function: Function) -> Function:
    """The function of a module, which starts again in float32 if its inputs are float16."""

    @wraps(function)
    def widening(*args: Any, **keywords: Any) -> Any:
        try:
            return function(*args, **keywords)
        except Float16 as found:
            halves = found
        given = inspect.signature(function).bind(*args, **keywords)
        given.apply_defaults()
        return halves.in_float32(
            function, given.arguments, *map(given.arguments.get, halves.dtypes)
        )

    return cast("Function", widening)


def _narrowed(value: Any) -> Any:
    if isinstance(value, tuple | list):
        items = type(value)(map(_narrowed, value))
        if hasattr(value, "__dict__"):  # the names of several outputs
            vars(items).update(vars(value))
        return items
    return value.astype(np.float16) if getattr(value, "dtype", None) == np.float32 else value


class Float16(Exception):
    """Says that the inputs are float16. As an exception it costs other dtypes nothing.

    `exact_forward`: the op's forward takes them as they are, since it rounds at most once.
    `dtypes`: the params that set the output's dtype.
    """

    def __init__(
        self, inputs: tuple[Any, ...], exact_forward: bool, dtypes: tuple[str, ...]
    ) -> None:
        self.dtypes = dtypes
        halves = [x for x in inputs if np.asarray(x).dtype.char == "e"]
        self._wider = {id(x): np.asarray(x, np.float32) for x in halves}
        self._exact_forward = exact_forward

    def _widened(self, value: Any) -> Any:
        if isinstance(value, tuple | list) and any(id(x) in self._wider for x in value):
            return tuple([self._wider.get(id(x), x) for x in value])
        return self._wider.get(id(value), value)

    def in_float32(
        self, function: Callable[..., Result], given: dict[str, Any], *dtypes: Any
    ) -> Result:
        """Call a module's function again. `dtypes` are the arguments that set its output's."""

        def call(function: Callable[..., Any], convert: Callable[[Any], Any]) -> Any:
            bound = inspect.signature(function).bind_partial()
            bound.arguments.update({x: convert(given[x]) for x in bound.signature.parameters})
            return function(*bound.args, **bound.kwargs)

        like_output = _narrowed if all(x is None for x in dtypes) else lambda x: x
        result = call(function, self._widened)
        if function.__name__ in ("vjp", "jvp"):
            out, rest = result
            forward = function.__globals__["forward"]
            out = call(forward, lambda x: x) if self._exact_forward else like_output(out)
            moved = (lambda g: _narrowed(rest(g))) if callable(rest) else like_output(rest)
            result = out, moved
        else:
            result = (like_output if function.__name__ == "forward" else _narrowed)(result)
        narrow: Result = result
        return narrow
