"""The calling convention of every generated op: inputs, `wrt`, cotangents and gradients."""

import numbers
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from .arrays import Array, Shape, as_dtype
from .halves import Float16
from .patterns import check_pattern

Wrt = str | int | Sequence[str | int] | None
Gradients = Any  # one array, or a tuple of them
Pullback = Callable[[ArrayLike], Gradients]
DType = np.dtype[Any]


class Wanted(frozenset[str]):
    """The names of the inputs whose gradients the caller asked for."""

    __slots__ = ("bare", "dtypes", "in_order", "names", "shared_dtype", "slots")

    names: tuple[str, ...]  # in the order asked
    slots: tuple[int, ...]  # their places among the inputs
    in_order: bool  # whether those are all the places, in their order
    dtypes: tuple[DType, ...]  # the dtype of each one's gradient
    shared_dtype: DType | None
    bare: bool

    def deliver(self, *gradients: Any) -> Gradients:
        """Given a gradient or None for every input, return what was asked for."""
        if not self.in_order:
            gradients = tuple([gradients[slot] for slot in self.slots])
        return self.deliver_in_order(gradients)

    def deliver_in_order(self, gradients: tuple[Any, ...]) -> Gradients:
        """Given a gradient for each of `slots`, return them in their inputs' dtypes."""
        for gradient in gradients:
            if type(gradient) is not ndarray or gradient.dtype is not self.shared_dtype:
                gradients = tuple(map(as_dtype, gradients, self.dtypes))
                break
        return gradients[0] if self.bare else gradients


# The usual requests, written out: on small arrays a loop costs as much as an operation.
class _First(Wanted):
    __slots__ = ()

    def deliver(self, first: Any, _second: Any = None, _third: Any = None) -> Gradients:
        if type(first) is ndarray and first.dtype is self.shared_dtype:
            return first
        return as_dtype(first, self.dtypes[0])


class _FirstTwo(Wanted):
    __slots__ = ()

    def deliver(self, first: Any, second: Any, _third: Any = None) -> Gradients:
        plain = type(first) is type(second) is ndarray
        if plain and first.dtype is second.dtype is self.shared_dtype:
            return first, second
        return self.deliver_in_order((first, second))


class Op:
    """What an op takes. `inputs` maps each differentiable input to its shape pattern."""

    def __init__(
        self,
        name: str,
        inputs: dict[str, str],
        *,
        optional: tuple[str, ...] = (),
        defaults: dict[str, float] | None = None,
        fixed: dict[str, str] | None = None,
        sizes: tuple[str, ...] = (),
        dtypes: tuple[str, ...] = (),
        takes_complex: bool = False,
        keeps_integers: bool = False,
        keeps_dtypes: bool = False,
        always_tuple: bool = False,
        exact_forward: bool = False,
    ) -> None:
        self.name = name
        self._inputs = inputs
        self._defaults = defaults or {}
        self._optional = (*optional, *self._defaults)
        self._may_be_absent = {slot for slot, name in enumerate(inputs) if name in optional}
        self._default = cache(
            lambda name, dtype: np.broadcast_to(dtype.type(self._defaults[name]), ())
        )
        self._patterns = {**inputs, **(fixed or {})}
        self._sizes, self._dtypes = sizes, dtypes
        self._keeps_integers = keeps_integers
        self._keeps_dtypes = keeps_dtypes
        self._always_tuple = always_tuple
        self._exact_forward = exact_forward
        self._kinds = "biufc" if takes_complex else "biuf"
        self._ready = frozenset(map(np.dtype, "fdFD" if takes_complex else "fd"))
        self._select = lru_cache(maxsize=256)(self._select_slots)
        self._usual: tuple[DType | None, int, bool, Wanted] = None, -1, False, Wanted()
        self.check_shapes = lru_cache(maxsize=256)(self._check_shapes)

    def arrays(self, *inputs: Any) -> tuple[Array, ...]:
        """The inputs as arrays of one dtype, for the forward alone."""
        if self._shared_dtype(inputs) is not None:
            return inputs
        return self._convert(inputs, self._keeps_integers, self._exact_forward)[0]

    def floats(self, *inputs: Any) -> tuple[Array, ...]:
        """The inputs as arrays of one floating-point dtype."""
        if self._shared_dtype(inputs) is not None:
            return inputs
        return self._convert(inputs, keep_integers=False)[0]

    def tangents(self, given: Any, inputs: tuple[Any, ...]) -> tuple[Array, ...]:
        """A tangent like each input. They are passed as gradients are, with None for zeros."""
        each = (given,) if len(inputs) == 1 and not self._always_tuple else given
        if type(each) is tuple and len(each) == len(inputs) and not self._defaults:
            for place, tangent in enumerate(each):
                is_array = type(tangent) is type(x := inputs[place]) is ndarray
                if not is_array or tangent.dtype is not x.dtype or tangent.shape != x.shape:
                    break
            else:
                return each
        pairs = list(zip(self._names(len(inputs)), inputs, strict=True))
        left_out = [
            name
            for name, x in pairs
            if x is None or (name in self._defaults and x is self._default(name, x.dtype))
        ]
        count = len(inputs) - len(left_out)
        if count == 1 and not self._always_tuple:
            given = (given,)
        if not isinstance(given, tuple | list) or len(given) != count:
            raise ValueError(f"{self.name}: pass a tuple of {count} tangents, one for each input")
        waiting, found = iter(given), list[Any]()
        for name, x in pairs:
            tangent = None if name in left_out else next(waiting)
            if tangent is None:
                found.append(None if x is None else np.zeros_like(x))
                continue
            array = self._numeric(f"the tangent of {name}", tangent, "biuf" + x.dtype.kind)
            if array.shape != x.shape:
                raise ValueError(
                    f"{self.name}: the tangent of {name} has shape {array.shape}, not {x.shape}"
                )
            found.append(array.astype(x.dtype, copy=False))
        return tuple(found)

    def accept(self, wrt: Wrt, inputs: tuple[Any, ...]) -> tuple[tuple[Array, ...], Wanted]:
        """The inputs as arrays of one floating-point dtype, and the gradients to compute."""
        # The usual call is like the last one: arrays of the same dtype, perhaps with the last
        # left out, and every gradient.
        dtype, count, absent, wanted = self._usual
        if wrt is None and len(inputs) == count and not (absent and inputs[-1] is not None):
            for x in inputs[:-1] if absent else inputs:
                if type(x) is not ndarray or x.dtype is not dtype:
                    break
            else:
                return inputs, wanted
        dtype = self._shared_dtype(inputs)
        if dtype is None:
            arrays, dtypes = self._convert(inputs, keep_integers=False)
            return arrays, self._select(self._hashable(wrt), dtypes)
        dtypes = tuple([None if x is None else dtype for x in inputs])
        wanted = self._select(None if wrt is None else self._hashable(wrt), dtypes)
        if wrt is None and len(wanted) == len(inputs) - (absent := inputs[-1] is None):
            self._usual = dtype, len(inputs), absent, wanted
        return inputs, wanted

    def cotangent(self, g: ArrayLike, shape: Shape, dtype: DType) -> Array:
        """g as an array like the output. It is never broadcast."""
        if type(g) is ndarray and g.dtype is dtype and g.shape == shape:
            return g
        array = self._numeric("the cotangent", g, "biufc")
        if array.shape != shape:
            raise ValueError(
                f"{self.name}: the cotangent has shape {array.shape}, but the output has {shape}"
            )
        return as_dtype(array, dtype)

    def cotangents(self, g: Any, outputs: Any) -> Any:
        """One for each output, with zeros for None. Some calls of such an op have one output."""
        if not isinstance(outputs, tuple | list):
            return self.cotangent(g, np.shape(outputs), np.result_type(outputs, 1.0))
        if not isinstance(g, tuple | list) or len(g) != len(outputs):
            raise ValueError(
                f"{self.name}: pass a tuple of {len(outputs)} cotangents, one for each output"
            )
        return tuple(
            self.cotangents(np.zeros(np.shape(out)) if given is None else given, out)
            for given, out in zip(g, outputs, strict=True)
        )

    def _shared_dtype(self, inputs: tuple[Any, ...]) -> DType | None:
        """The dtype of inputs that need no conversion."""
        dtype = None
        for slot, x in enumerate(inputs):
            if type(x) is ndarray and (dtype is None or x.dtype is dtype):
                dtype = x.dtype
            elif x is not None or slot not in self._may_be_absent:
                return None
        return dtype if dtype in self._ready else None

    def _names(self, count: int) -> list[str]:
        names = list(self._inputs)
        if names[0].startswith("*"):
            return [f"{names[0][1:]}[{slot}]" for slot in range(count)]
        return names

    def _numeric(self, name: str, value: Any, kinds: str) -> Array:
        if isinstance(value, np.ma.MaskedArray):
            raise TypeError(f"{self.name}: {name} is a masked array; its mask would be ignored")
        array = np.asarray(value)
        if array.dtype.kind not in kinds:
            expected = "numbers" if "c" in kinds else "real numbers"
            found = type(value).__name__ if array.dtype.kind == "O" else array.dtype
            raise TypeError(f"{self.name}: {name} must hold {expected}, not {found}")
        return array

    def _convert(
        self, inputs: tuple[Any, ...], keep_integers: bool, keep_float16: bool = False
    ) -> tuple[tuple[Any, ...], tuple[DType | None, ...]]:
        """Promote as NumPy does; also return the dtype of each input's gradient."""
        if not inputs:
            raise ValueError(f"{self.name}: at least one array is needed")
        arrays = [
            None if x is None and name in self._optional else self._numeric(name, x, self._kinds)
            for name, x in zip(self._names(len(inputs)), inputs, strict=True)
        ]
        passed = [
            x if type(x) in (int, float, complex) else array  # Python numbers do not promote
            for x, array in zip(inputs, arrays, strict=True)
            if array is not None
        ]
        common = np.result_type(*passed or [float])
        if common.char == "e" and not keep_float16:
            raise Float16(inputs, self._exact_forward, self._dtypes)
        if common.kind not in ("biufc" if keep_integers else "fc"):
            common = np.dtype(float)
        converted = tuple(None if x is None else np.asarray(x, common) for x in inputs)
        if self._defaults:
            converted = tuple(
                self._default(name, common) if x is None and name in self._defaults else x
                for name, x in zip(self._inputs, converted, strict=True)
            )
        dtypes = tuple(
            None if x is None else x.dtype if x.dtype.kind in "fc" else np.dtype(float)
            for x in arrays
        )
        if self._keeps_dtypes:
            pairs = zip(arrays, dtypes, strict=True)
            converted = tuple(
                x if x is None or keep_integers else np.asarray(x, y) for x, y in pairs
            )
        return converted, dtypes

    def _hashable(self, wrt: Any) -> Any:
        if wrt is None or type(wrt) is str or type(wrt) is int:
            return wrt
        several = isinstance(wrt, tuple | list)
        for item in wrt if several else (wrt,):
            if isinstance(item, bool) or not isinstance(item, str | numbers.Integral):
                raise TypeError(f"{self.name}: wrt takes names and positions, not {item!r}")
        return tuple(wrt) if several else wrt

    def _select_slots(self, wrt: Any, dtypes: tuple[Any, ...]) -> Wanted:
        names = self._names(len(dtypes))
        passed = [name for name, dtype in zip(names, dtypes, strict=True) if dtype is not None]
        chosen: list[str] = []
        asked: Sequence[Any] = passed if wrt is None else wrt if isinstance(wrt, tuple) else (wrt,)
        for item in asked:
            name = passed[item] if item in range(len(passed)) else item
            if name not in passed:
                raise ValueError(
                    f"{self.name}: wrt={item!r} is not a differentiable input of this call; "
                    f"choose from {', '.join(passed)}, or positions 0 to {len(passed) - 1}"
                )
            if name in chosen:
                raise ValueError(f"{self.name}: wrt asks for {name} twice")
            chosen.append(name)
        bare = (
            len(chosen) == 1 and not self._always_tuple if wrt is None else type(wrt) is not tuple
        )
        slots = tuple(map(names.index, chosen))
        usual = {((0,), True): _First, ((0, 1), False): _FirstTwo} if len(names) <= 3 else {}
        wanted: Wanted = usual.get((slots, bare), Wanted)(chosen)
        wanted.bare, wanted.names, wanted.slots = bare, tuple(chosen), slots
        wanted.in_order = chosen == names
        wanted.dtypes = tuple(dtypes[slot] for slot in wanted.slots)
        wanted.shared_dtype = wanted.dtypes[0] if len(set(wanted.dtypes)) == 1 else None
        return wanted

    def _check_shapes(self, *arguments: Any) -> None:
        """Take the shape (or None) of each array, then the parameters that the patterns name."""
        count = len(self._patterns)
        sizes = dict(zip(self._sizes, arguments[count:], strict=True))
        for (name, pattern), shape in zip(self._patterns.items(), arguments, strict=False):
            if shape is not None:
                check_pattern(self.name, name, pattern, shape, sizes)
