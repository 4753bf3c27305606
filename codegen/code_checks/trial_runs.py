"""Runs a module's functions at sampled calls, on floats and in many digits."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
from mpmath import mp

from ..verify.cases import Case
from ..verify.claims import Subject
from ..verify.numeric.arrays import as_array
from ..verify.numeric.machine import RememberingMachine
from ..verify.numeric.points import (
    NO_VALUE,
    NotAdmitted,
    Sample,
    as_one_array,
    converted,
    definition_at,
    inner,
    rule_at,
    show,
    show_call,
    show_pair,
)
from ..verify.numeric.scalars import whole_range
from ..verify.numeric.tolerance import DIGITS, EXACT, first_difference
from .accuracy import as_floats
from .errors import Truth
from .matching import FUNCTIONS, pairs, requests
from .precisions import FLOAT64
from .reading import Unreadable
from .running import GUARD, OUT, Loaded, by_key, quietly, spread
from .tangents import JVP, drawn_tangents, has_jvp, read_jvp

# Smaller errors of a function that is right in exact arithmetic are the audit of accuracy's.
_GROSS_ERROR = 1e-3
_SLIGHT_ERROR = 1e-7
_TANGENT = "the tangent"

Result = tuple[str, str, Any]  # a function, one of its results, and that one's value


class Fault(Exception):
    """The text does not compute what was proved."""


def functions_of(module: Loaded) -> tuple[str, ...]:
    return FUNCTIONS + (JVP,) * has_jvp(module)


def _is_close(first: Any, second: Any) -> bool:
    if np.shape(first) != np.shape(second):
        return False
    return bool(np.all(first == second)) or np.allclose(first, second, equal_nan=True)


def _compare(function: str, what: str, got: Any, expected: Any) -> None:
    got, expected = as_one_array(got), as_one_array(expected)
    if got.shape != expected.shape:
        raise Fault(f"{function} gives {what} the shape {got.shape}, not {expected.shape}")
    if found := first_difference(what, got, expected):
        raise Fault("{} gives {} = {}, not {}".format(function, *found))


def _not_adjoint(tangents: dict[str, Any], got: Any, expected: Any) -> Fault:
    got_text, right_text = show_pair(mp.mpf(got), mp.mpf(expected))
    return Fault(
        f"jvp, for the tangents {show(tuple(tangents.values()))}, gives a tangent whose product "
        f"with g is {got_text}, not {right_text}"
    )


def _require_same(whole: Iterable[Result], in_blocks: Iterable[Result]) -> None:
    """Only the order of a sum may differ."""
    for (function, key, expected), (_, _, got) in zip(whole, in_blocks, strict=True):
        alike = (np.shape(got), np.result_type(got)) == (
            np.shape(expected),
            np.result_type(expected),
        )
        finite = np.isfinite(expected)
        allowed = 1e-7 * np.abs(expected).max(where=finite, initial=1)
        if not alike or not np.all(np.abs(got - expected) <= allowed, where=finite):
            raise Fault(
                f"{function}, run in blocks, gives {key} = {show(got)}, not {show(expected)}"
            )


@contextmanager
def _located(trial: Sample) -> Iterator[None]:
    try:
        yield
    except Fault as fault:
        raise Fault(f"{show_call(trial.call, trial.g)}: the module's {fault}") from None


class _PastGuards(RememberingMachine):
    def apply(self, name: str, args: list[Any]) -> Any:
        return as_array(np.inf) if name == GUARD else super().apply(name, args)


class TrialRuns:
    """`unread` are the functions that were to run in many digits, but could not."""

    def __init__(self, subject: Subject, module: Loaded) -> None:
        self._subject, self._module = subject, module
        self._unproved: Collection[str] = ()
        self._passed: list[Sample] = []
        self.unread: set[str] = set()

    def at(self, trial: Sample, again: bool = True) -> None:
        """`again`: the call is kept for the checks in many digits."""
        with _located(trial):
            self._each_in_many_digits(trial)
            self._on_floats(trial)
        self._passed += [trial] * again

    def screen(self, sample: Sample) -> None:
        """Holds the functions against each other on floats. Many digits judge where they differ."""
        with _located(sample), suppress(NotAdmitted):
            for function in self._at_odds(sample):
                with suppress(Unreadable, *NO_VALUE), mp.workdps(DIGITS[0]), whole_range():
                    definition_at(self._subject, converted(self._subject, sample.call))
                    self._in_many_digits(function, sample, RememberingMachine())

    @quietly()
    def _at_odds(self, sample: Sample) -> Sequence[str]:
        call, every = as_floats(self._subject, sample.call, FLOAT64), functions_of(self._module)
        try:
            results = list(self._results(call, sample.g, each_alone=False))
            self._require_same_in_blocks(results, call, sample.g, each_alone=False)
        except Fault:
            raise
        except Exception:  # the call may be outside the domain, or at a tie that is refused
            return every
        first: dict[str, Any] = {}
        for _, key, value in results:
            if not _is_close(value, first.setdefault(key, value)):
                return every
        is_off = JVP in every and self._adjoint_fault(
            sample, first[_TANGENT], results, _SLIGHT_ERROR
        )
        return [JVP] if is_off else []

    def _require_same_in_blocks(
        self, results: Sequence[Result], call: Case, g: Any, each_alone: bool = True
    ) -> None:
        if self._module.has_blocks and g.size > 1:
            with self._module.in_blocks_of(max(g.size // 3, 1)):
                _require_same(results, self._results(call, g, each_alone))

    def also_in_many_digits(self, functions: Collection[str]) -> None:
        """At the calls so far, and from now on."""
        self._unproved = functions
        for trial in self._passed:
            with _located(trial):
                self._each_in_many_digits(trial)
                if self.unread:  # which floats must then judge more strictly
                    self._on_floats(trial)

    def also_past_guards(self) -> None:
        """At the calls so far, take the slower ways too. They must be the graph's, and agree."""
        for trial in self._passed if self._module.has_guards else ():
            with _located(trial):
                self._each_in_many_digits(trial, _PastGuards)
            call = as_floats(self._subject, trial.call, FLOAT64)
            with quietly(), suppress(Fault, *NO_VALUE):
                usual = list(self._results(call, trial.g))
                with self._module.past_guards():
                    _require_same(usual, self._results(call, trial.g))

    def _each_in_many_digits(
        self, trial: Sample, machine: type[RememberingMachine] = RememberingMachine
    ) -> None:
        for function in self._unproved:
            try:
                with mp.workdps(DIGITS[0]):
                    self._in_many_digits(function, trial, machine())
            except Unreadable:
                self.unread.add(function)
            except NO_VALUE:
                continue

    def _in_many_digits(self, function: str, trial: Sample, machine: RememberingMachine) -> None:
        subject, module = self._subject, self._module
        call, g = converted(subject, trial.call), as_array(trial.g)
        if function != JVP:
            for pair in pairs(subject, module, function, machine, call, [*call.values()], g):
                _compare(function, pair.what, pair.printed, pair.proved)
            return
        tangents = drawn_tangents(subject.inputs(trial.call))
        exact = {name: as_array(x) for name, x in tangents.items()}
        out, gradients = rule_at(subject, call, g, machine)
        printed, tangent = read_jvp(subject, module, machine, call, [*call.values()], exact)
        _compare(JVP, OUT, printed, out)
        tangent = as_one_array(tangent)
        if np.shape(tangent) != out.shape:
            raise Fault(f"jvp gives a tangent of shape {np.shape(tangent)}, not {out.shape}")
        expected = sum(inner(gradients[name], x) for name, x in exact.items())
        if mp.isfinite(expected) and not EXACT.allows(inner(g, tangent), expected):
            raise _not_adjoint(tangents, inner(g, tangent), expected)

    def _results(self, call: Case, g: Any, each_alone: bool = True) -> Iterator[Result]:
        module, inputs = self._module, self._subject.inputs(call)
        args, keywords = spread(self._subject.rule, call)
        yield "forward", OUT, module["forward"](*args, **keywords)
        for wrt in requests([*inputs])[: None if each_alone else 1]:
            asked = {**keywords, "wrt": wrt} if len(wrt) < len(inputs) else keywords
            out, pullback = module["vjp"](*args, **asked)
            for gradients in (pullback(g), pullback(g)):
                yield from (("vjp", *x) for x in by_key([*wrt], gradients).items())
            yield "vjp", OUT, out
            gradients = module["backward"](g, *args, **asked)
            yield from (("backward", *x) for x in by_key([*wrt], gradients).items())
        if has_jvp(module):
            tangents = tuple(drawn_tangents(inputs).values())
            bare = len(tangents) == 1 and not self._subject.rule.variadic
            out, tangent = module[JVP](tangents[0] if bare else tangents, *args, **keywords)
            yield from ((JVP, OUT, out), (JVP, _TANGENT, tangent))

    def _on_floats(self, trial: Sample) -> None:
        subject, g = self._subject, trial.g.copy()
        call, inputs = as_floats(subject, trial.call, FLOAT64), subject.inputs(trial.call)
        try:
            truth = Truth(subject, trial.call, trial.g, entrywise=False, zero_size=1.0)
            with quietly():
                results = list(self._results(call, g))
                self._require_same_in_blocks(results, call, g)
        except Fault:
            raise
        except (NotAdmitted, ArithmeticError, np.linalg.LinAlgError):
            return  # rounding, which is the matter of the audit of accuracy
        except Exception as error:
            raise Fault(f"code raises {error!r}") from None
        before = {"g": trial.g, **inputs}
        for name, after in {"g": g, **subject.inputs(call)}.items():
            if not np.array_equal(after, before[name]):
                raise Fault(f"code changes its argument {name}")
        shapes = by_key([*inputs], [x.shape for x in inputs.values()])
        # Away from ordinary values, even a gross error may be the formula's and not the text's.
        ordinary = all(np.all((abs(x) > 1 / 64) & (abs(x) < 5)) for x in before.values())
        # On a branch cut the sign of a zero decides, which exact arithmetic does not have.
        on_an_axis = any(
            np.iscomplexobj(x) and not np.all(x.real * x.imag) for x in inputs.values()
        )
        for function, key, value in results:
            if np.asarray(value).dtype.kind not in "biufc":
                raise Fault(f"{function} gives {value!r} for {key}")
            if np.shape(value) != shapes.get(key, g.shape):
                raise Fault(f"{function} gives {key} the shape {np.shape(value)}")
            strict = function in self.unread
            bound = FLOAT64.half_the_digits if strict else _GROSS_ERROR
            if not (strict or (ordinary and np.isfinite(value).all())):
                continue
            if key == _TANGENT:
                bound = bound if ordinary else _GROSS_ERROR
                if fault := self._adjoint_fault(trial, value, results, bound):
                    raise fault
            elif not on_an_axis and (found := truth.error(key, value, FLOAT64, bound)):
                raise Fault(f"{function} is wrong in float64: {found.text}")

    def _adjoint_fault(
        self, trial: Sample, tangent: Any, results: Sequence[Result], bound: float
    ) -> Fault | None:
        gradients = {key: x for function, key, x in results if function == "backward"}
        tangents = drawn_tangents(self._subject.inputs(trial.call))
        with quietly():
            pairs = [(trial.g, tangent), *zip(gradients.values(), tangents.values(), strict=True)]
            got, *parts = (np.vdot(*pair).real for pair in pairs)
            size = 1 + sum(np.abs(x * y).sum() for x, y in pairs)
            agrees = np.isfinite(got) and abs(got - sum(parts)) <= bound * size
            if agrees or not np.isfinite(sum(parts)):
                return None
        return _not_adjoint(tangents, got, sum(parts))
