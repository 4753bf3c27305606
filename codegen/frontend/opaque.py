"""`vjpgen.opaque`: a function that is called and never read, with a backward from its author."""

from __future__ import annotations

import functools
import inspect
import pkgutil
import sys
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ..support.containers import zero_gradient
from ..support.copies import deep_copy
from ..support.trees import all_items, as_direction, flattened, unflattened

Backward = TypeVar("Backward", bound=Callable[..., Any])


def _signature(function: Callable[..., Any]) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):
        return None


def _binds(function: Callable[..., Any], *args: Any, **keywords: Any) -> bool:
    try:
        return bool(
            (signature := _signature(function)) is None or signature.bind(*args, **keywords)
        )
    except TypeError:
        return False


def _is_unchanged(before: Any, after: Any) -> bool:
    old, new = [*all_items(before)], [*all_items(after)]
    arrays = ((x, y) for x, y in zip(old, new, strict=False) if isinstance(x, np.ndarray))
    return len(old) == len(new) and all(x.tobytes() == y.tobytes() for x, y in arrays)


class Opaque:
    """A callable, and the backward that compiled code is to trust.

    Compiled code uses `checked`, `gradients` and `tangent`. They hand over copies, since code in
    another language often writes into its arguments, or returns one buffer again and again.
    """

    def __init__(self, function: Callable[..., Any], home: Mapping[str, Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self.function, self._home = function, home
        self.given_backward: Callable[..., Any] | None = None
        signature = _signature(function)
        parameters = signature.parameters.values() if signature else ()
        self.positional = [x for x in parameters if x.kind < x.VAR_POSITIONAL]

    def __repr__(self) -> str:
        return f"<opaque {self.name}>"

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self.function(*args, **keywords)

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        is_method = instance is not None and isinstance(self.function, types.FunctionType)
        return types.MethodType(self, instance) if is_method else self

    def __reduce__(self) -> tuple[Any, ...]:
        if address := self.address:
            return pkgutil.resolve_name, (":".join(address),)
        return Opaque, (self.function, {}), {"given_backward": self.given_backward}

    def backward(self, function: Backward) -> Backward:
        """Declare `function(g, out, *args)`, which gives a gradient or None for each argument."""
        self.given_backward = function
        return function

    @property
    def address(self) -> tuple[str, str] | None:
        """The module that made it and its name there, if it has one."""
        names = (name for name, value in self._home.items() if value is self)
        return next(((self._home["__name__"], name) for name in names), None)

    @property
    def name(self) -> str:
        own: str = getattr(self.function, "__name__", type(self.function).__name__)
        return own if own.isidentifier() or not self.address else self.address[1]

    def label(self, place: int) -> str:
        return self.positional[place].name if place < len(self.positional) else f"argument {place}"

    def checked(self, /, *args: Any, **keywords: Any) -> Any:
        """The output."""
        given = deep_copy((args, keywords))
        out = self.function(*given[0], **given[1])
        if not _is_unchanged((args, keywords), given):
            raise ValueError(f"{self.name} changes an argument; let it change a .copy() instead")
        return deep_copy(out)

    def every_gradient(self, g: Any, out: Any, /, *args: Any, **keywords: Any) -> Sequence[Any]:
        """What the backward gives, as one item for each argument."""
        if self.given_backward is None:
            raise TypeError(f"{self.name} has no backward; declare one with @{self.name}.backward")
        counts = {len(args)}
        left_out = [x.default for x in self.positional[len(args) :] if x.name not in keywords]
        if left_out and _binds(self.given_backward, g, out, *args, *left_out, **keywords):
            args = (*args, *left_out)
        counts.add(len(args))
        g = as_direction(f"{self.name}: the cotangent", g, out)
        found = self.given_backward(*deep_copy((g, out, *args)), **deep_copy(keywords))
        is_bare = not isinstance(found, tuple | list) or (
            1 in counts and (isinstance(found, list) or isinstance(args[0], tuple))
        )
        each = [found] if is_bare else found
        if len(each) not in counts:
            raise ValueError(
                f"the backward of {self.name} must give a gradient or None for each of its "
                f"{len(args)} arguments, but gives {len(each)}"
            )
        return [
            x if x is None else self._fitted(self.label(i), x, args[i]) for i, x in enumerate(each)
        ]

    def _fitted(self, label: str, gradient: Any, value: Any) -> Any:
        """None inside a container is an error too, unless its value could have no gradient."""
        name = f"the backward of {self.name}: the gradient of {label}"
        fitted = as_direction(name, gradient, value)
        if isinstance(value, dict | list | tuple):
            for key in value if isinstance(value, dict) else range(len(value)):
                part = gradient.get(key) if isinstance(value, dict) else gradient[key]
                self._needed(f"{label}[{key!r}]", part, value[key])
        return deep_copy(fitted, list)

    def _needed(self, label: str, gradient: Any, value: Any) -> Any:
        if gradient is None and any(np.asarray(x).dtype.kind in "fc" for x in all_items(value)):
            raise ValueError(
                f"the backward of {self.name} gives None for {label}, whose gradient is needed; "
                "to hold a value fixed, pass it through vjpgen.stop_gradient"
            )
        return self._fitted(label, gradient, value) if gradient is not None else None

    def gradients(
        self, places: Sequence[int], g: Any, out: Any, /, *args: Any, **keywords: Any
    ) -> list[Any]:
        """Those of the arguments at these places."""
        found = self.every_gradient(g, out, *args, **keywords)
        for place in (place for place in places if found[place] is None):
            self._needed(self.label(place), None, args[place])
        zeros = functools.partial(as_direction, self.name, None)
        return [deep_copy(zeros(args[i]), list) if found[i] is None else found[i] for i in places]

    def tangent(
        self, places: Sequence[int], dots: Any, out: Any, /, *args: Any, **keywords: Any
    ) -> Any:
        """The output's tangent, by one call of the backward for each of its entries."""
        models, entries = zero_gradient([args[i] for i in places]), flattened(out, out)
        moved, found = flattened(dots, models), np.zeros_like(entries)
        for index in range(len(found)):
            for unit in (1, 1j) if np.iscomplexobj(found) else (1,):
                g = np.zeros_like(entries)
                g[index] = unit
                row = self.gradients(places, unflattened(g, out), out, *args, **keywords)
                found[index] += unit * np.vdot(flattened(row, models), moved).real
        return as_direction(self.name, unflattened(found, out), out)


def opaque(function: Callable[..., Any]) -> Opaque:
    """Let compiled code call a function that it cannot read. Give the result a `.backward`."""
    if not callable(function):
        raise TypeError(f"a function is needed, not {type(function).__name__}")
    return Opaque(function, sys._getframe(1).f_globals)
