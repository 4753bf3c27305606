"""The error of floating-point results at one call, where the problem lets them be accurate."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from mpmath import mp

from ..support.arrays import Array
from ..verify.cases import Case
from ..verify.claims import Subject
from ..verify.numeric.arrays import as_array
from ..verify.numeric.machine import NumericMachine
from ..verify.numeric.points import (
    NO_VALUE,
    NotAdmitted,
    converted,
    definition_at,
    is_in_domain,
    place,
    rule_at,
    show_pair,
    with_inputs,
)
from ..verify.numeric.scalars import is_complex, is_finite, whole_range
from .precisions import Precision, binary
from .rounding import JITTER, JitteringMachine, WatchfulMachine, jitter
from .running import OUT, gradient_key

# More digits are used until the true value settles. The last spans all of float64, and more.
_DIGITS = (40, 120, 800)


@dataclass(frozen=True)
class Error:
    """A relative error, which is infinite for a result that is not finite."""

    size: float
    text: str


def _float(x: Any) -> complex:
    return complex(x) if is_complex(x) else float(x)


def _rounded(value: Array) -> Array:
    return np.array([*map(_float, value.flat)], complex).reshape(value.shape)


def _true_results(
    subject: Subject, call: Case, g: Array, machine: NumericMachine | None = None
) -> dict[str, Array]:
    """By the proved graph, which is far quicker than differences of the definition."""
    out, gradients = rule_at(subject, call, g, machine)
    return {OUT: out, **{gradient_key(name): x for name, x in gradients.items()}}


class Truth:
    """The true results of one call. Raises NotAdmitted if it plainly has none.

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
        self._machine = WatchfulMachine()
        self._known: dict[Any, Any] = {}
        self._floats: dict[tuple[str, int], Array] = {}
        with mp.workdps(_DIGITS[0]), whole_range():
            self._call, self._g = converted(subject, call, binary), binary(g)
            results = self._at(_DIGITS[0]) if is_in_domain(subject, self._call) else None
        if results is None or not (all(map(is_finite, results[OUT].flat)) or self.is_defined):
            raise NotAdmitted

    def _evaluate(self, key: Any, digits: int, find: Callable[[], Any]) -> Any:
        if (key, digits) not in self._known:
            try:
                with mp.workdps(digits), whole_range():
                    self._known[key, digits] = find()
            except (NotAdmitted, *NO_VALUE):
                self._known[key, digits] = None
        return self._known[key, digits]

    @property
    def is_defined(self) -> bool:
        """Whether the definition takes the call. Where a result is right, that does not matter."""
        find = partial(definition_at, self._subject, self._call)
        return self._evaluate(OUT, _DIGITS[0], find) is not None

    def _at(self, digits: int) -> dict[str, Array] | None:
        found: dict[str, Array] | None = self._evaluate(
            None, digits, lambda: _true_results(self._subject, self._call, self._g, self._machine)
        )
        return found

    def rounded(self, key: str) -> Array:
        """One result as complex floats, from the most digits that it has been computed in."""
        return self._in_floats(key, max(x for x in _DIGITS if self._known.get((None, x))))

    def _in_floats(self, key: str, digits: int) -> Array:
        if (key, digits) not in self._floats:
            self._floats[key, digits] = _rounded(self._known[None, digits][key])
        return self._floats[key, digits]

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

    def _is_plainly_good(self, key: str, got: Array, precision: Precision, above: float) -> bool:
        first = self._at(_DIGITS[0])
        if not (first and first[key].size == 1):
            return False
        exact, result = first[key].item(), got.item()
        if not exact and self._machine.has_cancelled:
            return False
        true = _float(exact)
        size = max(abs(true.real), abs(true.imag))
        gap = abs(result.real - true.real) + abs(result.imag - true.imag)
        underflows = exact and 2 * size < 1 / precision.clear and not self._zero_size
        return bool(gap <= above * size < np.inf or (underflows and gap < np.inf))

    def _is_close(self, key: str, got: Array, precision: Precision, above: float) -> bool:
        """As `_errors` would find, for the usual array that is clear of under- and overflow."""
        largest = np.abs(true := self._in_floats(key, _DIGITS[0])).max(initial=0)
        is_usual = not self._entrywise and 1 / precision.clear < largest < precision.clear
        return bool(is_usual and np.abs(got - true).max() / largest <= above)

    def error(self, key: str, got: Array, precision: Precision, above: float) -> Error | None:
        """The largest error in a result, if that is above a bound."""
        got = np.asarray(got)
        if got.size == 1 and self._is_plainly_good(key, got, precision, above):
            return None
        with np.errstate(all="ignore"):
            if got.size > 1 and self._is_close(key, got, precision, above):
                return None
            return self._error(key, got, precision, above, _DIGITS)

    def _error(
        self, key: str, got: Array, precision: Precision, above: float, ladder: tuple[int, ...]
    ) -> Error | None:
        true = None
        for digits in ladder:
            if (results := self._at(digits)) is None:
                return None
            previous, true = true, self._in_floats(key, digits)
            sizes = self._sizes(true, precision)
            errors = self._errors(got, true, sizes, precision)
            # A zero may be all that the digits so far have left of a cancellation.
            in_doubt = self._machine.has_cancelled and np.any(results[key] == 0)
            if in_doubt and self._entrywise and digits < ladder[-1]:
                continue
            if errors.max(initial=0) <= above or not self.is_defined:
                return None
            if errors.max() <= precision.rounding:
                return _worst(key, got, true, errors)
            if previous is not None and np.array_equal(previous, true, equal_nan=True):
                break
        assert true is not None
        if not self._entrywise:
            term = self._largest_term(key, digits)
            # Near a singular point the terms are huge, which must not make a NaN seem avoidable.
            sizes = np.maximum(sizes, np.where(np.isinf(errors), min(term, 1), term))
            errors = self._errors(got, true, sizes, precision)
            if errors.max(initial=0) <= max(above, precision.rounding):
                return _worst(key, got, true, errors) if errors.max(initial=0) > above else None
        step = 4 * precision.eps
        for change in self._changes(key, true, step, digits):
            # A true value of no size is let off a finite error, but an infinite one only at a jump.
            relative = change / np.where(np.isinf(sizes), 1, sizes)
            # A result must be finite unless rounding the inputs leaves hardly a digit of it.
            allowed = np.where(np.isinf(errors), 0.01, step * precision.well_conditioned)
            if np.where(relative <= allowed, errors, 0).max() <= above:
                return None
        errors = np.where(relative <= allowed, errors, 0)
        # A true value can seem settled where fewer digits all lose the same term.
        if errors.max() > precision.half_the_digits and digits < ladder[-1]:
            surest = self._at(ladder[-1])
            if not (surest and np.array_equal(_rounded(surest[key]), true, equal_nan=True)):
                return self._error(key, got, precision, above, ladder[-1:])
        return _worst(key, got, true, errors)

    def _changes(self, key: str, true: Array, step: float, digits: int) -> Iterator[Array]:
        """How far each entry moves when the inputs do by a few roundings: at least, and at last."""
        subject, largest = self._subject, np.zeros(true.shape)
        inputs = subject.inputs(self._call)
        # The input of the most extreme size is the likeliest to excuse an error.
        names = sorted(
            inputs, key=lambda x: -max((abs(mp.mag(y or 1)) for y in inputs[x].flat), default=0)
        )

        def beside(name: str, size: float) -> Case:
            return with_inputs(subject, self._call, {name: jitter(size, 0)(inputs[name])})

        def results_at(*move: Any) -> dict[str, Array]:
            return _true_results(subject, beside(*move), self._g)

        def definition(*move: Any) -> Array:
            return definition_at(subject, beside(*move))

        moves = list(product(names, (step, -step)))
        for move in moves:
            results = self._evaluate(move, digits, partial(results_at, *move))
            change = np.abs(_rounded(results[key]) - true) if results else np.inf
            largest = np.maximum(largest, change)
            yield largest if self._entrywise else np.full(true.shape, largest.max(initial=0))
        for move in moves:  # at the domain's edge, rounding leaves no value at all
            if self._evaluate((OUT, move), digits, partial(definition, *move)) is None:
                yield np.full(true.shape, np.inf)

    def _largest_term(self, key: str, digits: int) -> float:
        """For the output, of the definition's sums, so that a forward cannot excuse itself."""
        subject, still = self._subject, self._at(digits)

        def find(seed: int) -> dict[str, Array]:
            if key == OUT:
                return {OUT: definition_at(subject, self._call, JitteringMachine(seed))}
            return _true_results(subject, self._call, self._g, JitteringMachine(seed))

        disturbed = [self._evaluate((key == OUT, x), digits, partial(find, x)) for x in (1, 2)]
        with mp.workdps(digits):
            changes = [as_array(x[key] - still[key]) for x in disturbed if x and still]
        terms = np.abs([_rounded(change) for change in changes]) / JITTER
        # A disturbance that breaks a tie moves the result by far more than any term.
        return float(np.where(terms < 1e20, terms, 0).max(initial=0))


def _worst(key: str, got: Array, true: Array, errors: Array) -> Error:
    at = tuple(map(int, np.unravel_index(np.argmax(errors), errors.shape)))
    pair = (got[at].item(), true[at] if np.iscomplexobj(got) else true[at].real)
    got_text, true_text = show_pair(*map(mp.mpmathify, pair))
    text = f"{place(key, at)} is {got_text}, but the true value is {true_text}"
    return Error(float(errors[at]), text)
