"""Calls with axes longer than a kernel's blocks, and the gradients that a module gives there."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from mpmath import mp

from ..support.arrays import Array
from ..verify.cases import Case, substituted, unknowns
from ..verify.claims import CALL_ERRORS, Subject
from ..verify.coverage import is_elementwise
from ..verify.numeric.points import converted, is_in_domain
from ..verify.numeric.samples import Sampler
from ..verify.symbolic.dims import as_dim, named
from ..verify.symbolic.tensors import Field
from .running import Loaded, by_key, quietly, spread, with_dtypes

# Each leaves a remainder after blocks of any usual size.
_LENGTHS = (3, 35, 259, 1031)
_MOST_ENTRIES, _MOST_IF_SLOW = 9000, 250
_CASES, _AXES = 4, 3
_STYLES = (0, 1, 4)  # the sampler's attempts that give any sign, positive and small entries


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


def large_calls(
    subject: Subject, cases: Sequence[Case], module: Loaded, rounded: Callable[[Case], Case]
) -> Iterator[tuple[Case, Array, list[Array]]]:
    """Each with a cotangent and its gradients in float64. No two entries tie."""
    sampler, random = Sampler(subject), np.random.default_rng(0)

    def untied(x: Array) -> Array:
        return np.asarray(x * random.uniform(0.9, 1, x.shape))

    def run(call: Case) -> tuple[Array, list[Array]]:
        args, keywords = spread(subject.program.rule, with_dtypes(call, np.dtype(float)))
        out, pullback = module["vjp"](*args, **keywords)
        g = sampler.cotangent(np.shape(out), Field.COMPLEX if np.iscomplexobj(out) else Field.REAL)
        return g, [*by_key([*subject.inputs(call)], pullback(g)).values()]

    for case in _lengthened(subject, cases):
        for style in _STYLES:
            call = rounded(converted(subject, sampler.call(case, style), untied))
            try:
                with quietly(), mp.workdps(20):
                    if not is_in_domain(subject, converted(subject, call)):
                        continue
                    g, gradients = run(call)
            except CALL_ERRORS:
                continue
            if g.size <= _MOST_ENTRIES and all(np.isfinite(x).all() for x in gradients):
                yield call, g, gradients
                break
