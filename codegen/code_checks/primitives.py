"""Holds the fast code of trusted primitives against their formulas, in each dtype and layout."""

import importlib
from collections.abc import Callable, Iterator
from contextvars import copy_context
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from typing import Any

import numpy as np
from mpmath import mp

from ..ir.primitives import PRIMITIVES
from ..support.arrays import Array
from ..targets.numpy.vendoring import support_homes
from ..verify.formulas import formulas
from ..verify.numeric.machine import IN_DIGITS, NumericMachine
from ..verify.numeric.scalars import float_epsilon, whole_range
from ..verify.numeric.tables import IN_FLOATS
from .precisions import FLOAT32, FLOAT64, binary
from .primitive_calls import Call, Widen, calls_of, evaluated
from .running import Loaded, in_precision, quietly

_DIGITS = 90
_TOLERANCE = {4: 3e-5, 8: 2e-11}  # for the bytes in a float
_SINGLE, _DOUBLE = FLOAT32.dtype, FLOAT64.dtype


def _strided(x: Array) -> Array:
    """Backwards, and with a gap after each entry."""
    view = np.zeros((*x.shape, 2), x.dtype)[(slice(None, None, -1),) * x.ndim][..., 0]
    view[...] = x
    return view


_LAYOUTS: dict[str, Callable[[Array], Array]] = {
    "row-major": lambda x: x.copy("C"),
    "column-major": lambda x: x.copy("F"),
    "strided": _strided,
}


def implementation(name: str) -> Any:
    """Modules also call some support code that is no primitive."""
    if name in PRIMITIVES:
        return PRIMITIVES[name].implementation()
    return getattr(importlib.import_module(f"vjpgen.support{support_homes()[name]}"), name)


def _each_array(change: Callable[[Array], Any], value: Any, kinds: str = "fc") -> Any:
    if isinstance(value, tuple):
        return tuple(_each_array(change, item, kinds) for item in value)
    if not isinstance(value, np.ndarray | np.generic) or value.dtype.kind not in kinds:
        return value
    return change(value) if isinstance(value, np.ndarray) else change(np.asarray(value))[()]


def _arrays(value: Any) -> list[Array]:
    if isinstance(value, tuple | list):
        return [x for item in value for x in _arrays(item)]
    return [np.asarray(value)] if isinstance(value, np.ndarray | np.generic) else []


def _in_dtypes(args: tuple[Any, ...], code: str) -> tuple[Any, ...]:
    """`d` and `f` are the precisions. With `m` the first array is narrower than the others."""
    places = count()

    def converted(x: Array) -> Array:
        is_first = next(places) == 0
        x = x.real if code == "M" and is_first else x
        return in_precision(x, _SINGLE if code in "fF" or (code == "m" and is_first) else _DOUBLE)

    found: tuple[Any, ...] = _each_array(converted, args)
    return found


def _as_floats(value: Any) -> Array:
    array = np.asarray(value)
    if not array.dtype.hasobject:
        return array
    return array.astype(complex if mp.mpc in map(type, array.flat) else float)


def meant(name: str, args: tuple[Any, ...], digits: bool) -> Any:
    """What the formula gives."""
    if not digits:
        return IN_FLOATS.value(name, list(_each_array(lambda x: in_precision(x, _DOUBLE), args)))
    with mp.workdps(_DIGITS), whole_range():
        exact = list(_each_array(binary, args))
        run = IN_DIGITS.value if formulas()[name].graph else NumericMachine().apply
        return _as_floats(run(name, exact))


@dataclass(frozen=True)
class Trial:
    """One call in one choice of dtypes, whose arguments it runs in each of some layouts."""

    name: str
    call: Call
    code: str
    layouts: tuple[str, ...]

    @cached_property
    def args(self) -> tuple[Any, ...]:
        return _in_dtypes(self.call.args, self.code)

    @cached_property
    def expected(self) -> Any:
        options = self.call.options
        if options.expect:
            arguments = dict(zip(formulas()[self.name].parameters, self.args, strict=True))
            return evaluated(options.expect, self.call.names | arguments)

        def by_formula() -> Any:
            float_epsilon.set((FLOAT32 if self.code in "fF" else FLOAT64).eps)
            value = meant(self.name, self.args, options.digits)
            return evaluated(f"value{options.part}", {"value": value})

        return copy_context().run(by_formula)

    def result(self, layout: str, **keywords: bool) -> Any:
        """Raises AssertionError if an argument is changed, or shared with a result that is new."""
        op, args = PRIMITIVES.get(self.name), _each_array(_LAYOUTS[layout], self.args, "biufc")
        spreads = op and any(x.kind is x.VAR_POSITIONAL for x in op.signature.parameters.values())
        value = implementation(self.name)(
            *((*args[:-1], *args[-1]) if spreads else args), **keywords
        )
        kept = slice(1 if keywords or (op and op.changes) else 0, None)
        for given, before in zip(_arrays(args[kept]), _arrays(self.args[kept]), strict=True):
            if not np.array_equal(given, before, equal_nan=True):
                raise AssertionError("it changes an argument")
            if op and op.is_new and any(np.may_share_memory(given, x) for x in _arrays(value)):
                raise AssertionError("its result shares memory with an argument")
        return evaluated(f"value{self.call.options.part}", {"value": value})

    def difference(self, value: Any, expected: Any, slack: float = 1) -> str | None:
        if isinstance(expected, tuple) or isinstance(value, tuple | list):
            if not isinstance(value, tuple | list) or len(value) != len(expected):
                return f"it gives {value!r}, not {expected!r}"
            pairs = zip(value, expected, strict=True)
            return next(filter(None, (self.difference(*pair, slack) for pair in pairs)), None)
        got, right, options = np.asarray(value), np.asarray(expected), self.call.options
        floats = [x.dtype for x in _arrays(self.args) if x.dtype.kind in "fc"]
        size = np.finfo(np.result_type(*floats or [_DOUBLE])).bits // 8
        if options.broadcasts:
            whole = _arrays(self.args)[0].shape if floats else np.shape(self.expected)
            got, right = np.broadcast_to(got, whole), np.broadcast_to(right, whole)
        if got.shape != right.shape:
            return f"its result has shape {got.shape}, not {right.shape}"
        if right.dtype.kind not in "biufc" or got.dtype.kind not in "biufc":
            return None if np.array_equal(got, right) else f"it gives {value!r}, not {expected!r}"
        keeps_precision = floats and not options.any_precision and got.ndim
        if keeps_precision and got.dtype.kind in "fc" and np.finfo(got.dtype).bits != 8 * size:
            return f"its result has dtype {got.dtype}"
        got, right = got.astype(complex), right.astype(complex)
        if size == 4:
            right = right.astype(np.complex64)
        op, sizes = PRIMITIVES.get(self.name), np.where(np.isfinite(right), np.abs(right), 0)
        scale = sizes if options.entrywise or (op and op.by_entry) else sizes.max(initial=0)
        narrowest = 4 if self.code in "fFm" else 8
        allowed = 0 if options.exactly else slack * _TOLERANCE[narrowest] * scale
        allowed = allowed + np.finfo(f"f{narrowest}").tiny
        agrees = (
            (np.abs(got - right) <= allowed) | (got == right) | (np.isnan(got) & np.isnan(right))
        )
        for at in np.argwhere(~agrees)[:1] if got.ndim else [()] * (not agrees):
            pair = np.real_if_close([got[*at], right[*at]], 1e-300)
            return f"entry {[*map(int, at)]} is {pair[0]:.12g}, not {pair[1]:.12g}"
        return None

    def _fault(self, layout: str, **keywords: bool) -> str | None:
        raises = self.call.options.raises
        expected = None if raises else self.expected
        try:
            value = self.result(layout, **keywords)
            return (
                f"it does not raise {raises.__name__}"
                if raises
                else self.difference(value, expected)
            )
        except Exception as error:
            return None if raises and isinstance(error, raises) else f"it raises {error!r}"

    @quietly()
    def fault(self) -> str | None:
        overwrites = getattr(PRIMITIVES.get(self.name), "out", "") == "overwrite"
        for layout in self.layouts:
            text = self._fault(layout) or (
                self._fault(layout, overwrite=True) if overwrites else None
            )
            if text:
                dtypes = ", ".join(str(x.dtype) for x in _arrays(self.args))
                return f"at {self.name}{self.call.text}, with {layout} arrays of {dtypes}, {text}"
        return None


def trials(name: str, seed: int = 0, widen: Widen = list) -> Iterator[Trial]:
    """Each real call in float64 and in each layout. The other dtypes and layouts take turns."""
    layouts = tuple(_LAYOUTS)
    for is_complex in (False, True):
        for turn, call in enumerate(calls_of(formulas()[name], is_complex, seed, widen)):
            kinds = [x.dtype.kind for x in _arrays(call.args) if x.dtype.kind in "fc"]
            if ("c" in kinds) != is_complex:
                continue
            codes = [x for x in call.options.dtypes if x.isupper() == is_complex]
            codes = [x for x in codes if len(kinds) > (x in "mM")] or codes[:1]
            if not is_complex:
                yield Trial(name, call, codes.pop(0), layouts)
            if codes:
                layout = layouts[turn // len(codes) % len(layouts)]
                yield Trial(name, call, codes[turn % len(codes)], (layout,))


def tried_names() -> list[str]:
    return [name for name, x in formulas().items() if x.source.decorator_list and not x.is_table]


@cache
def fault_in(name: str) -> str | None:
    return next(filter(None, (trial.fault() for trial in trials(name))), None)


def fault_in_support(module: Loaded) -> str | None:
    """The first in the support code that a module imports."""
    imported = module.namespace.keys()
    names = (x for x in tried_names() if getattr(PRIMITIVES.get(x), "imported", x) in imported)
    faults = (fault_in(name) for name in names)
    return next((f"support code differs from its formula: {x}" for x in faults if x), None)
