"""The calling convention of a compiled function."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy import ndarray

from .trees import ComplexError, all_items, as_direction, as_gradient, as_variable, is_number_list

_DOUBLE = np.dtype("float64")
_SINGLE = np.dtype("float32")
_ONE = np.float64(1)


class Delivery:
    """The inputs whose gradients were asked for."""

    __slots__ = ("bare", "inputs", "names", "slots", "takes_complex")

    inputs: tuple[Any, ...]
    names: tuple[str, ...]
    slots: tuple[int, ...]
    bare: bool
    takes_complex: bool

    def only(self, names: tuple[str, ...]) -> Delivery:
        chosen = copy.copy(self)
        chosen.slots = tuple(self.slots[self.names.index(name)] for name in names)
        chosen.names, chosen.bare = names, False
        return chosen

    def deliver(self, *gradients: Any) -> Any:
        found, given = [], set[int]()
        for slot in self.slots:
            x, dx = self.inputs[slot], gradients[slot]
            ready = type(dx) is type(x) is ndarray and dx.dtype is x.dtype and dx.base is None
            if ready and dx.shape == x.shape and id(dx) not in given:
                given.add(id(dx))
            else:
                dx = as_gradient(dx, x, given, self.takes_complex)
            found.append(dx)
        return found[0] if self.bare else tuple(found)


class Call:
    """What a function takes and gives.

    `roles` has the inputs that get gradients first. Each is an "array", or a "tree": anything that
    is only indexed or looped over. The others are "dense" or "factor", arrays of which the latter
    are only multiplied as matrices and so may be sparse, or "holds dense" or "other".
    In the `ambiguous` ones a list would be joined or repeated, so it cannot stand for an array.
    """

    def __init__(
        self,
        name: str,
        roles: dict[str, str],
        *,
        bare: bool = False,
        ambiguous: tuple[str, ...] = (),
        takes_complex: bool = False,
        outputs: dict[Any, bool] | None = None,
    ) -> None:
        self._name, self._roles, self._bare = name, roles, bare
        self._wrt = tuple(x for x, role in roles.items() if role in ("array", "tree"))
        self._slots = tuple(range(len(self._wrt)))
        self._ambiguous = ambiguous
        self._takes_complex = takes_complex
        self._outputs = outputs or {}  # for each of several, whether it depends on those inputs

    def accept(self, wrt: Any, *values: Any) -> tuple[tuple[Any, ...], Delivery]:
        wanted, models = Delivery(), values
        for index, x in enumerate(values):
            if type(x) is ndarray and (x.dtype is _DOUBLE or x.dtype is _SINGLE):
                continue
            usual = type(x) in (int, float, bool) or (type(x) is ndarray and x.dtype.kind in "biu")
            if index < len(self._wrt) or not usual:
                values, models = self._convert(values)
                break
        wanted.inputs, wanted.takes_complex = models, self._takes_complex
        if wrt is None:
            wanted.names, wanted.slots, wanted.bare = self._wrt, self._slots, self._bare
            return values, wanted
        wanted.bare = not isinstance(wrt, tuple | list)
        asked = [self._wrt[x] if x in self._slots else x for x in ([wrt] if wanted.bare else wrt)]
        if not set(asked) <= set(self._wrt):
            raise ValueError(f"{self._name}: wrt={wrt!r} must be among {', '.join(self._wrt)}")
        wanted.names, wanted.slots = tuple(asked), tuple(map(self._wrt.index, asked))
        return values, wanted

    def _convert(self, values: tuple[Any, ...]) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        """The values to compute with, and those whose form and dtype the gradients take."""
        kinds = {getattr(x, "dtype", type(x)) for x in all_items(values)}
        if not self._takes_complex and any(getattr(x, "kind", x) in ("c", complex) for x in kinds):
            raise ComplexError(f"{self._name} was compiled for real values; use --complex")
        rows = list(zip(self._roles.items(), values, strict=True))
        models = tuple(self._converted(*row, x, np.float64) for row, x in rows)
        if _SINGLE not in kinds or _DOUBLE in kinds:
            return models, models
        # Python's numbers leave float32 as it is.
        return tuple(self._converted(*row, x, np.float32) for row, x in rows), models

    def _converted(self, name: str, role: str, value: Any, scalar_type: Any) -> Any:
        converts = name not in self._ambiguous
        name, is_sparse = f"{self._name}: {name}", hasattr(value, "tocsr")
        if role in ("array", "dense", "factor") and isinstance(value, list | tuple | dict):
            if not is_number_list(value) and (isinstance(value, dict) or len(value)):
                raise TypeError(f"{name} is used as one array; stack it, or join lists as [*a, *b]")
            if not converts:
                raise TypeError(
                    f"{name} is a list, which `+` would join and `*` repeat; pass an array"
                )
            value = np.asarray(value)
        if role in ("array", "tree"):
            return as_variable(name, value, scalar_type, converts)
        if role == "dense" and is_sparse:
            raise TypeError(
                f"{name} is sparse, so it can only be indexed, transposed and used in @"
            )
        for x in all_items(value) if role != "other" else ():
            # On these `*` is a matrix product, or leaves entries out.
            legacy = role == "holds dense" and hasattr(x, "tocsr") and "matrix" in type(x).__name__
            if legacy or isinstance(x, np.matrix | np.ma.MaskedArray):
                raise TypeError(f"{name} cannot be or hold a {type(x).__name__}; use an array type")
        foreign = hasattr(value, "__array__") and not (is_sparse or isinstance(value, np.generic))
        return np.asarray(value) if foreign and role in ("dense", "factor") else value

    def cotangent(self, g: Any, out: Any) -> Any:
        if type(g) is type(out) is np.float64:
            return g
        return as_direction(f"{self._name}: the cotangent", g, out)

    def cotangents(self, g: Any, *outputs: Any) -> list[Any]:
        """One for each output, or None where there is none."""
        labels = list(self._outputs)
        if isinstance(g, tuple | list) and len(g) == len(labels):
            g = dict(zip(labels, g, strict=True))
        if not isinstance(g, dict) or not g.keys() <= set(labels):
            raise ValueError(f"{self._name}: pass a cotangent or None for each output: {labels}")
        found = []
        for label, out in zip(labels, outputs, strict=True):
            name, given = f"{self._name}: the cotangent of output {label!r}", g.get(label)
            if given is not None and not self._outputs[label]:
                inputs = ", ".join(self._wrt)
                raise ValueError(f"{name} must be None, since it does not depend on {inputs}")
            found.append(None if given is None else as_direction(name, given, out))
        return found

    def seed(self, value: Any) -> Any:
        """The cotangent that makes the gradient of a real scalar."""
        if type(value) is np.float64:
            return _ONE
        array = (
            np.asarray(value) if isinstance(value, np.ndarray | np.generic | float | int) else None
        )
        if array is None or array.ndim or array.dtype.kind == "c":
            found = (
                type(value).__name__ if array is None else f"{array.dtype} of shape {array.shape}"
            )
            raise TypeError(f"{self._name} must return one real number, not {found}; use vjp")
        return array.dtype.type(1) if array.dtype.kind == "f" else _ONE

    def with_gradient(self, value: Any, pullback: Callable[[Any], Any]) -> tuple[Any, Any]:
        return value, pullback(self.seed(value))

    def tangents(self, given: Any, *inputs: Any) -> list[Any]:
        """A tangent like each input. They are passed as gradients come."""
        given = [given] if self._bare else given
        if not isinstance(given, tuple | list) or len(given) != len(inputs):
            raise ValueError(f"{self._name}: pass a tangent for each of {', '.join(self._wrt)}")
        names = (f"{self._name}: the tangent of {name}" for name in self._wrt)
        return list(map(as_direction, names, given, inputs))

    def with_tangent(self, out: Any, tangent: Any) -> tuple[Any, Any]:
        return out, as_gradient(tangent, out, set(), self._takes_complex)
