"""The error of floating-point results at one call, where the problem lets them be accurate."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Any

import numpy as np
from mpmath import mp

from ..ir.primitives import PRIMITIVES, Kind
from ..support.arrays import Array
from ..verify.cases import Case
from ..verify.claims import Subject
from ..verify.numeric.machine import NumericMachine, as_array
from ..verify.numeric.points import (
    NO_VALUE,
    NotAdmitted,
    converted,
    definition_at,
    place,
    rule_at,
    show_pair,
    with_inputs,
)
from ..verify.numeric.scalars import whole_range
from .running import OUT, gradient_key

# More digits are used until the true value settles. The last spans all of float64, and more.
_DIGITS = (40, 120, 800)
_EXACT_AT_ZERO = ("where", "zeros_like", "maximum", "minimum", "clip")
_MOVING = ("where", "zeros_like", "negative", "abs", "sign", "copy", "cotangent", "as_dtype")


@dataclass(frozen=True)
class Precision:
    """True values between 1 / clear and clear are well clear of underflow and overflow."""

    dtype: np.dtype[Any]
    clear: float

    @property
    def eps(self) -> float:
        return float(np.finfo(self.dtype).eps)

    @property
    def half_the_digits(self) -> float:
        return float(self.eps**0.5)

    @property
    def well_conditioned(self) -> float:
        """Rounding the inputs may cost a third of the digits, which leaves a margin to half."""
        return float(self.eps ** (-1 / 3))


FLOAT32, FLOAT64 = Precision(np.dtype("float32"), 1e30), Precision(np.dtype("float64"), 1e290)


@dataclass(frozen=True)
class Error:
    """A relative error, which is infinite for a result that is not finite."""

    size: float
    text: str


def binary(value: Any) -> Array:
    """The numbers that these floats are, and not the decimals that they print as."""
    array = np.asarray(value)
    entries = [mp.mpmathify(x) for x in array.ravel().tolist()]
    return np.array(entries, object).reshape(array.shape)


def _rounded(value: Array) -> Array:
    return np.array([complex(x) for x in value.flat]).reshape(value.shape)


def _is_exact(name: str, args: list[Any]) -> bool:
    """Whether a step surely rounds nothing, in the fewest digits that are used."""
    if name not in ("add", "subtract", "multiply", "times", "divide"):
        return name in _MOVING or PRIMITIVES[name].kind in (Kind.PREDICATE, Kind.STATIC)
    arrays = [as_array(arg) for arg in args]
    if any(x.size != 1 or type(x.item()) is not mp.mpf for x in arrays):
        return False
    (_, left, low, bits), (_, right, other_low, other_bits) = (x.item()._mpf_ for x in arrays)
    if name == "divide":
        return bool(right == 1)
    near = not (left and right) or name in ("multiply", "times") or abs(low - other_low) < 40
    return bool(near and max(bits, other_bits) <= 53)


class _Watchful(NumericMachine):
    """Notes whether a value has vanished that more digits might have kept."""

    has_cancelled = False
    _has_rounded = False

    def apply(self, name: str, args: list[Any]) -> Any:
        result = super().apply(name, args)
        rounds = PRIMITIVES[name].kind is Kind.ELEMENTWISE and name not in _EXACT_AT_ZERO
        if not (self._has_rounded or _is_exact(name, args)):
            self._has_rounded = True
        if rounds and self._has_rounded and not all(result.flat):
            self.has_cancelled |= all(any(as_array(x).flat) for x in args if x is not None)
        return result


def _true_results(
    subject: Subject, call: Case, g: Array, machine: NumericMachine | None = None
) -> dict[str, Array]:
    """By the proved graph, which is far quicker than differences of the definition."""
    definition_at(subject, call)
    out, gradients = rule_at(subject, call, g, machine)
    return {OUT: out, **{gradient_key(name): x for name, x in gradients.items()}}


def _jittered(value: Any, size: Any, random: Random) -> Any:
    if isinstance(value, tuple):
        return tuple(_jittered(item, size, random) for item in value)
    if not isinstance(value, np.ndarray) or value.dtype != object:
        return value
    size *= mp.euler + 0.4  # no short binary fraction, which would leave a huge number even
    factors = [1 + size * random.choice((-1, 1)) * random.uniform(0.5, 1) for _ in value.flat]
    return as_array(value * np.reshape(np.array(factors, object), value.shape))


class _Jittering(NumericMachine):
    """Disturbs each term of every sum, so that a result moves as much as its largest term."""

    def __init__(self, size: Any, seed: int) -> None:
        super().__init__()
        self._size, self._random = size, Random(seed)

    def apply(self, name: str, args: list[Any]) -> Any:
        combines = PRIMITIVES[name].kind in (Kind.REDUCTION, Kind.NEW)
        if name in ("add", "subtract", "einsum", "unbroadcast", "logaddexp") or (
            combines and name not in ("max", "min", "copy")
        ):
            args = list(_jittered(tuple(args), self._size, self._random))
        return super().apply(name, args)


class Truth:
    """The true results of one call. Raises NotAdmitted unless the definition takes it.

    An error is relative to its own entry if `entrywise`, and else to the largest term summed. A
    true value that is not clear of underflow counts as `zero_size`, and if that is 0 is let off.
    """

    def __init__(
        self,
        subject: Subject,
        call: Case,
        g: Array,
        entrywise: bool,
        zero_size: float = 0.0,
    ) -> None:
        self._subject, self._entrywise, self._zero_size = subject, entrywise, zero_size
        with mp.workdps(_DIGITS[0]):
            self._call, self._g = converted(subject, call, binary), binary(g)
        self._machine = _Watchful()
        self._known: dict[Any, dict[str, Array] | None] = {}
        if self._at(_DIGITS[0]) is None:
            raise NotAdmitted

    def _evaluate(self, key: Any, digits: int, find: Callable[[], dict[str, Array]]) -> Any:
        if (key, digits) not in self._known:
            try:
                with mp.workdps(digits), whole_range():
                    self._known[key, digits] = find()
            except (NotAdmitted, *NO_VALUE):
                self._known[key, digits] = None
        return self._known[key, digits]

    def _at(self, digits: int) -> dict[str, Array] | None:
        found: dict[str, Array] | None = self._evaluate(
            None, digits, lambda: _true_results(self._subject, self._call, self._g, self._machine)
        )
        return found

    def _sizes(self, true: Array, precision: Precision) -> Array:
        sizes = np.abs(true)
        if not self._entrywise:
            sizes = np.full(true.shape, np.where(sizes < precision.clear, sizes, 0).max(initial=0))
        return np.where(sizes > 1 / precision.clear, sizes, self._zero_size or np.inf)

    def _errors(self, got: Array, true: Array, sizes: Array, precision: Precision) -> Array:
        errors = np.where(np.isfinite(got), np.abs(got - true) / sizes, np.inf)
        # Where one entry overflows, those that are computed with it may too.
        clear = np.abs(true) < precision.clear
        judged = clear if self._entrywise else clear & ~(np.abs(true) >= precision.clear).any()
        return np.where(judged, errors, 0)

    def error(self, key: str, got: Array, precision: Precision, above: float) -> Error | None:
        """The largest error in a result, if that is above a bound."""
        got, first = np.asarray(got), self._at(_DIGITS[0])
        if first and got.size == 1 == first[key].size:  # most results are plainly good
            true, result = complex(first[key].item()), got.item()
            settled = first[key].item() or not self._machine.has_cancelled
            gap = abs(result.real - true.real) + abs(result.imag - true.imag)
            if settled and gap <= above * max(abs(true.real), abs(true.imag)) < np.inf:
                return None
        with np.errstate(all="ignore"):
            return self._error(key, got, precision, above, _DIGITS)

    def _error(
        self, key: str, got: Array, precision: Precision, above: float, ladder: tuple[int, ...]
    ) -> Error | None:
        true = None
        for digits in ladder:
            if (results := self._at(digits)) is None:
                return None
            previous, true = true, _rounded(results[key])
            sizes = self._sizes(true, precision)
            # A zero may be all that the digits so far have left of a cancellation.
            in_doubt = self._machine.has_cancelled and np.any(results[key] == 0)
            if in_doubt and self._entrywise and digits < ladder[-1]:
                continue
            if self._errors(got, true, sizes, precision).max(initial=0) <= above:
                return None
            if previous is not None and np.array_equal(previous, true, equal_nan=True):
                break
        assert true is not None
        if not self._entrywise:
            sizes = np.maximum(sizes, self._largest_term(key, digits))
        errors = self._errors(got, true, sizes, precision)
        step = 4 * precision.eps
        # A true value of no size is let off a finite error, but an infinite one only at a jump.
        change = self._change(key, true, step, digits) / np.where(np.isinf(sizes), 1, sizes)
        # A result must be finite unless rounding the inputs leaves hardly a digit of it.
        allowed = np.where(np.isinf(errors), 0.01, step * precision.well_conditioned)
        errors = np.where(change <= allowed, errors, 0)
        if errors.max(initial=0) <= above:
            return None
        # A true value can seem settled where fewer digits all lose the same term.
        if errors.max() > precision.half_the_digits and digits < ladder[-1]:
            surest = self._at(ladder[-1])
            if not (surest and np.array_equal(_rounded(surest[key]), true, equal_nan=True)):
                return self._error(key, got, precision, above, ladder[-1:])
        at = tuple(map(int, np.unravel_index(np.argmax(errors), errors.shape)))
        pair = (got[at].item(), true[at] if np.iscomplexobj(got) else true[at].real)
        got_text, true_text = show_pair(*map(mp.mpmathify, pair))
        text = f"{place(key, at)} is {got_text}, but the true value is {true_text}"
        return Error(float(errors[at]), text)

    def _change(self, key: str, true: Array, step: float, digits: int) -> Array:
        """How far each entry moves when the inputs do by a few roundings."""
        subject, largest = self._subject, np.zeros(true.shape)
        for name, array in subject.inputs(self._call).items():
            for signed in (step, -step):

                def find(name: str = name, x: Array = array, size: float = signed) -> Any:
                    beside = {name: _jittered(x, mp.mpf(size), Random(0))}
                    return _true_results(subject, with_inputs(subject, self._call, beside), self._g)

                results = self._evaluate((name, signed), digits, find)
                change = np.abs(_rounded(results[key]) - true) if results else np.inf
                largest = np.maximum(largest, change)
        return largest if self._entrywise else np.full(true.shape, largest.max(initial=0))

    def _largest_term(self, key: str, digits: int) -> float:
        """For the output, of the definition's sums, so that a forward cannot excuse itself."""
        subject, size = self._subject, mp.mpf(10) ** -25

        def find(size: Any, seed: int) -> dict[str, Array]:
            machine = _Jittering(size, seed)
            if key == OUT:
                return {OUT: definition_at(subject, self._call, machine)}
            gradients = rule_at(subject, self._call, self._g, machine)[1]
            return {gradient_key(name): x for name, x in gradients.items()}

        still, *disturbed = (
            self._evaluate((key == OUT, *x), digits, partial(find, *x))
            for x in ((0, 0), (size, 1), (size, 2))
        )
        with mp.workdps(digits):
            changes = [as_array((x[key] - still[key]) / size) for x in disturbed if x and still]
        terms = np.abs([_rounded(change) for change in changes])
        # A disturbance that breaks a tie moves the result by far more than any term.
        return float(np.where(terms < 1e20, terms, 0).max(initial=0))
