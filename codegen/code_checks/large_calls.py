"""Calls with axes longer than a kernel's blocks, and the gradients that a module gives there."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from mpmath import mp

from ..support.arrays import Array
from ..verify.cases import Case, substituted, unknowns
from ..verify.claims import CALL_ERRORS, Subject
from ..verify.coverage import is_elementwise
from ..verify.numeric.outputs import joined
from ..verify.numeric.points import converted, is_in_domain
from ..verify.numeric.samples import Sampler
from ..verify.symbolic.dims import as_dim, named
from ..verify.symbolic.tensors import Field
from .accuracy import as_floats
from .precisions import FLOAT32, FLOAT64, Precision, binary
from .running import Loaded, by_key, in_precision, quietly, rounded_to, spread

# Each leaves a remainder after blocks of any usual size.
_LENGTHS = (3, 35, 259, 1031)
_MOST_ENTRIES, _MOST_IF_SLOW = 9000, 250
_CASES, _AXES = 4, 3


def _lengthened(subject: Subject, cases: Sequence[Case]) -> Iterator[Case]:
    """One size at a time is long, and the others are 2."""
    most = _MOST_ENTRIES if subject.is_quick else _MOST_IF_SLOW
    if is_elementwise(subject):  # whose cases need have no matrix among them
        matrix = named("rows"), named("columns")
        scalars = (x for x in cases if not any(y.shape for y in unknowns(x).values()))
        cases = [converted(subject, x, lambda y: replace(y, shape=matrix)) for x in scalars]
    ranks = [max(len(x.shape) for x in subject.inputs(case).values()) for case in cases]
    wanted = min((rank for rank in ranks if rank > 1), default=max(ranks, default=0))
    alike = [case for case, rank in zip(cases, ranks, strict=True) if rank == wanted]
    for length in _LENGTHS:
        for case in alike[:: -(len(alike) // _CASES + 1)]:
            dims = (dim for x in unknowns(case).values() for dim in x.shape[::-1])
            free = [*dict.fromkeys(size for dim in dims for size in dim.digits if not size.value)]
            for long in free[:_AXES]:
                sized = substituted(case, {x: as_dim(length if x == long else 2) for x in free})
                shapes = (x.shape for x in unknowns(sized).values())
                if all(math.prod(y.value for dim in x for y in dim.digits) <= most for x in shapes):
                    yield sized


@dataclass(frozen=True)
class LargeCall:
    """With the output and the gradients that the rule's module gives in float64."""

    call: Case
    g: Array
    out: Any
    gradients: list[Array]

    def agrees(self, gradients: Iterable[Array], precision: Precision) -> bool:
        bound, pairs = precision.half_the_digits, zip(gradients, self.gradients, strict=True)
        return all(np.all(np.abs(x - y) <= bound * np.abs(y).max(initial=0)) for x, y in pairs)


def _definite(x: Array) -> Array:
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        return x
    return np.asarray(x + x.mT.conj() + 8 * x.shape[-1] * np.eye(x.shape[-1]))


def _run(subject: Subject, module: Loaded, call: Case, sampler: Sampler) -> LargeCall | None:
    """None unless float32 gives the same, so that no rounding or order of ties decides it."""
    rule, names = subject.rule, [*subject.inputs(call)]
    args, keywords = spread(rule, as_floats(subject, call, FLOAT64))
    out = module.namespace["forward"](*args, **keywords)
    flat = joined(out)
    if np.size(flat) > _MOST_ENTRIES:
        return None
    g = sampler.cotangent(np.shape(flat), Field.COMPLEX if np.iscomplexobj(flat) else Field.REAL)

    def gradients(precision: Precision) -> list[Array]:
        args, keywords = spread(rule, as_floats(subject, call, precision))
        found = module["backward"](in_precision(g, precision.dtype), *args, **keywords)
        return [*by_key(names, found).values()]

    large = LargeCall(call, g, out, gradients(FLOAT64))
    return large if large.agrees(gradients(FLOAT32), FLOAT32) else None


def large_calls(subject: Subject, cases: Sequence[Case], module: Loaded) -> Iterator[LargeCall]:
    """Their entries seldom tie, and float32 holds them exactly."""
    sampler, random = Sampler(subject), np.random.default_rng(0)

    def untied(adjust: Callable[[Array], Array], x: Array) -> Array:
        return rounded_to(adjust(x * random.uniform(0.9, 1, x.shape)), FLOAT32.dtype)

    # The sampler's attempts that give entries of any sign, positive ones and small ones.
    styles: list[tuple[int, Callable[[Array], Array]]] = [
        (0, np.asarray),
        (1, np.asarray),
        (4, np.asarray),
        (0, _definite),
    ]
    for case in _lengthened(subject, cases):
        for attempt, adjust in styles:
            call = converted(subject, sampler.call(case, attempt), partial(untied, adjust))
            try:
                with quietly(), mp.workdps(20):
                    large = _run(subject, module, call, sampler)
                    is_taken = not subject.domain or (
                        large and is_in_domain(subject, converted(subject, call, binary))
                    )
            except CALL_ERRORS:
                continue
            if large and is_taken:
                yield large
                break
