"""Tests a backward that vjpgen did not write, at the inputs where a rule says that faults hide."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any, Literal

import numpy as np
from mpmath import mp
from numpy.typing import DTypeLike

from ..errors import UserError
from ..passes.program import Program
from ..registry.python_rules import PythonRule
from ..registry.registry import built_in_rules
from ..registry.rule import Rule
from ..support.arrays import Array
from ..verify.cases import Case
from ..verify.claims import Subject
from ..verify.corrections import variant
from ..verify.coverage import groups, is_elementwise
from ..verify.numeric.arrays import as_array, field_of
from ..verify.numeric.counterexamples import Trial
from ..verify.numeric.machine import NumericMachine
from ..verify.numeric.outputs import parted
from ..verify.numeric.points import NO_VALUE, NotAdmitted, converted, rule_at, show_call
from ..verify.numeric.samples import Sampler
from ..verify.numeric.search import trials
from ..verify.numeric.tolerance import Tolerance
from ..verify.outcomes import OutOfReach
from ..verify.symbolic.tensors import Field
from ..verify.verdict import Verdict
from ..verify.verify import cases_to_sample, verify
from .accuracy import as_floats
from .errors import Truth
from .examine import draft, program_of
from .large_calls import LargeCall, large_calls
from .limits import is_within
from .loading import as_rule
from .precisions import FLOAT32, FLOAT64, Precision, binary
from .probes import as_real, probes
from .running import Loaded, gradient_key, in_precision, quietly, rounded_to

_CALLS = 96

# Of the inputs and of the cotangent, in memory.
Orders = tuple[Literal["C", "F"], Literal["C", "F"]]
_IN_FORTRAN_ORDER: dict[Orders, str] = {("F", "C"): "the inputs", ("C", "F"): "g"}


class _Failure(Exception):
    """Not one of the errors that mean a call has no value, so that nothing passes over it."""


def _trusted_program(rule: Rule) -> Program | None:
    """One whose backward may stand for the truth: the rule's own, or else the chain rule's."""
    program = program_of(rule)
    if built_in_rules().get(rule.name) is rule or verify(program).verdict is not Verdict.REFUTED:
        return program
    with suppress(UserError):
        derived = program_of(variant(rule, forward=None, backward=None))
        if verify(derived).verdict is not Verdict.REFUTED:
            return derived
    return None


@lru_cache(maxsize=16)
def _prepared(rule: Rule) -> tuple[Subject, list[Case], bool]:
    """Also whether the subject's backward is trusted."""
    trusted = _trusted_program(rule)
    subject = Subject(trusted or program_of(rule))
    try:
        cases = cases_to_sample(groups(subject))
    except OutOfReach as reason:
        raise ValueError(f"{rule.name} cannot be sampled: {reason}") from None
    if rule.declaration.spec.complex:  # a proof may let complex inputs stand for real ones
        cases = list({repr(x): x for x in (*(as_real(subject, x) for x in cases), *cases)}.values())
    return subject, cases, trusted is not None


def _arguments(rule: Rule, call: Case) -> tuple[list[Any], dict[str, Any]]:
    """By position up to the last input passed, and the other params by name."""
    args, keywords, call = list[Any](), {}, rule.tupled(call)
    placed = {*rule.inputs, *rule.tuples}
    last = max(i for i, x in enumerate(call) if x in placed and call[x] is not None)
    for slot, (name, parameter) in enumerate(rule.module_signature.parameters.items()):
        if slot <= last and parameter.kind is not parameter.KEYWORD_ONLY:
            args += call[name] if parameter.kind is parameter.VAR_POSITIONAL else [call[name]]
        elif name in rule.params or call[name] is not None:
            keywords[name] = call[name]
    return args, keywords


class _Checker:
    def __init__(self, rule: Rule, backward: Callable[..., Any], precision: Precision) -> None:
        self._rule, self._backward, self._precision = rule, backward, precision
        self._subject, self._cases, self._is_right = _prepared(rule)
        self._sampler = Sampler(self._subject)
        self.calls = 0

    def _failure(self, call: Case, g: Array, text: str) -> _Failure:
        call = as_floats(self._subject, call, self._precision)
        return _Failure(f"{show_call(call, in_precision(g, self._precision.dtype))}: {text}")

    def _gradients(
        self, call: Case, g: Array, like: Any = None, orders: Orders = ("C", "C")
    ) -> dict[str, Array]:
        inputs, floats = self._subject.inputs(call), as_floats(self._subject, call, self._precision)
        floats = converted(self._subject, floats, partial(np.asarray, order=orders[0]))
        args, keywords = _arguments(self._rule, floats)
        self.calls += 1
        cotangent = np.asarray(in_precision(g, self._precision.dtype), order=orders[1])
        if self._rule.outputs:
            if like is None:  # the outputs, for their shapes
                exact = list(converted(self._subject, call).values())
                like = NumericMachine().run(self._subject.definition, exact)[0]
            cotangent = parted(
                cotangent, like, lambda x, out: x if field_of(out) is Field.COMPLEX else x.real
            )
        try:
            with quietly():
                given = self._backward(cotangent, *args, **keywords)
        except Exception as error:
            raise self._failure(call, g, f"it raises {error!r}") from error
        found = [np.asarray(x) for x in (given if isinstance(given, tuple | list) else [given])]
        if len(found) != len(inputs):
            text = (
                f"it must give a gradient for each of {', '.join(inputs)}, but gives {len(found)}"
            )
            raise self._failure(call, g, text)
        for (name, x), gradient in zip(inputs.items(), found, strict=True):
            if gradient.dtype.kind not in "biufc":
                raise self._failure(call, g, f"d{name} is {gradient!r}, not an array of numbers")
            if gradient.shape != x.shape:
                raise self._failure(call, g, f"d{name} has shape {gradient.shape}, not {x.shape}")
            if not np.iscomplexobj(x) and np.any(np.abs(gradient.imag) > 0):
                raise self._failure(call, g, f"d{name} is complex, but {name} is real")
        return {x: y + np.zeros_like(inputs[x]) for x, y in zip(inputs, found, strict=True)}

    def _errors(self, truth: Truth, gradients: dict[str, Array]) -> Iterator[str]:
        for name, gradient in gradients.items():
            bound = self._precision.half_the_digits
            if error := truth.error(gradient_key(name), gradient, self._precision, bound):
                yield error.text

    def _is_taken(self, call: Case, g: Array) -> bool:
        """A rule may refuse calls that its definition takes, such as several axes."""
        try:
            with mp.workdps(20):
                rule_at(self._subject, converted(self._subject, call), as_array(g))
        except TypeError:
            return False
        except NO_VALUE:
            pass
        return is_within(self._subject, call, self._precision.dtype.name)

    def _against_the_definition(self, call: Case) -> None:
        subject = self._subject
        call = converted(subject, call, partial(rounded_to, dtype=self._precision.dtype))
        trial = Trial(subject, call, self._sampler)
        if not self._is_taken(call, trial.g):
            return
        gradients = self._gradients(call, trial.g)
        largest = max(np.abs(x[np.isfinite(x)]).max(initial=1) for x in gradients.values())
        fault = trial.fault_of(
            lambda g: {name: binary(x) for name, x in self._gradients(call, g).items()},
            Tolerance(self._precision.half_the_digits, float(largest)),
        )
        if fault and trial.is_smooth() and not trial.fault():
            # Rounding may explain it, if the problem is ill conditioned or overflows.
            truth = Truth(subject, call, trial.g, entrywise=False, zero_size=1.0)
            fault = fault if any(self._errors(truth, gradients)) else None
        if fault:
            raise _Failure(fault)

    def on_branches(self) -> None:
        for trial in trials(self._subject, self._cases, _CALLS):
            with suppress(NotAdmitted):
                self._against_the_definition(trial.call)

    def _confirm(self, large: LargeCall, gradients: dict[str, Array], remark: str) -> None:
        """Fails unless they are as expected, or rounding or a kink explains why not."""
        subject, call, g = self._subject, large.call, large.g
        if large.agrees(gradients.values(), self._precision):
            return
        with suppress(NotAdmitted):
            text = next(self._errors(Truth(subject, call, g, entrywise=False), gradients), None)
            if text and Trial(subject, call, self._sampler).is_smooth():
                raise self._failure(call, g, text + remark)

    def on_large_arrays(self) -> None:
        """A kernel works in blocks and follows strides, which small arrays do not test.

        Many digits would take too long here, so the rule's own module says where to use them.
        """
        subject = self._subject
        if not (self._is_right and (text := draft(subject.program))):
            return
        for large in large_calls(subject, self._cases, Loaded(text)):
            if not is_within(subject, large.call, self._precision.dtype.name):
                continue
            self._confirm(large, self._gradients(large.call, large.g, large.out), "")
            for orders, which in _IN_FORTRAN_ORDER.items():
                try:
                    gradients = self._gradients(large.call, large.g, large.out, orders)
                except _Failure:
                    continue  # it may refuse such an array
                self._confirm(large, gradients, f", with {which} in Fortran order")

    def in_the_tails(self) -> None:
        subject, entrywise = self._subject, is_elementwise(self._subject)
        for probe in probes(subject, self._cases) if self._is_right else ():
            call, g = probe.call, probe.g
            with suppress(NotAdmitted):
                if not (probe.fits(self._precision.dtype) and self._is_taken(call, g)):
                    continue
                truth = Truth(subject, call, g, entrywise)
                if not truth.is_defined:
                    continue
                # Rounding moves any other kink, where the rule's is only one of the right values.
                has_zero = not all(np.all(x) for x in subject.inputs(call).values())
                for text in self._errors(truth, self._gradients(call, g)):
                    with suppress(NotAdmitted):
                        if has_zero and not Trial(subject, call, self._sampler).is_smooth():
                            break
                    raise self._failure(call, g, f"{text} (`tails=False` leaves out such inputs)")


def check_backward(
    rule: str | Rule | PythonRule,
    backward: Callable[..., Any],
    *,
    dtype: DTypeLike = np.float64,
    tails: bool = True,
) -> None:
    """Raise an AssertionError that shows an input at which `backward` is not the rule's gradient.

    It is called as `backward(g, *args, **params)`, on NumPy arrays of this precision, and gives a
    gradient for each input passed. With `tails` it must also be accurate over the whole range.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    precisions = {x.dtype: x for x in (FLOAT32, FLOAT64)}
    if np.dtype(dtype) not in precisions:
        raise ValueError(f"dtype must be float32 or float64, not {np.dtype(dtype)}")
    if not callable(backward):
        raise TypeError(f"the backward must be callable, not {backward!r}")
    found = as_rule(rule)
    checker = _Checker(found, backward, precisions[np.dtype(dtype)])
    try:
        checker.on_branches()
        checker.on_large_arrays()
        if tails:
            checker.in_the_tails()
    except _Failure as failure:
        message = f"this is not the backward of {found.name} ({found.position}):\n{failure}"
        raise AssertionError(message) from failure.__cause__
    if not checker.calls:
        raise ValueError(f"no input was found in the domain of {found.name}, so nothing was tested")
