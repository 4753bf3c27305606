"""Calls far from those that are usually drawn: long axes, and extreme values."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from random import Random
from typing import Any

import numpy as np

from ...registry.spec import ParamKind
from ..cases import Case, substituted, unknowns
from ..claims import COTANGENT, Subject
from ..coverage import is_elementwise
from ..symbolic.dims import UNIT, as_dim
from ..symbolic.tensors import Field
from .kinks import MOST_COORDINATES
from .points import converted, with_inputs
from .samples import Sampler

_LONGEST_AXIS = 5000
_MANY_TIES = (4, 7, 12)
_ROOTS = ("sqrt", "power", "euclidean_norm", "power_norm", "root_mean_square", "cdist")
_MAGNITUDES = (1e-40, 1e-20, 1e-9, 1e-4, 0.01, 15.0, 50.0, 130.0, 450.0, 1e4, 1e6, 1e12, 1e30)


def _largest(cases: Sequence[Case]) -> list[Case]:
    """Those with the most axes."""
    counts = [sum(len(x.shape) for x in unknowns(case).values()) for case in cases]
    most = max(counts, default=0)
    return [case for case, count in zip(cases, counts, strict=True) if count == most]


def long_calls(subject: Subject, cases: Sequence[Case], sampler: Sampler) -> Iterator[Case]:
    """With one axis longer than a constant of the rule's, and with many entries that tie."""
    lengths = [int(x) + 1 for x in sampler.constants if _MANY_TIES[-1] < x < _LONGEST_AXIS]
    for case in _largest(cases)[-1:]:
        sizes = {size for x in unknowns(case).values() for dim in x.shape for size in dim.digits}
        free = sorted(size for size in sizes if not size.value)
        for length, size in product([*_MANY_TIES, *lengths[:4]], free[-3:]):
            long = substituted(case, {**dict.fromkeys(free, UNIT), size: as_dim(length)})
            if any(len(x.shape) - x.shape.count(UNIT) > 1 for x in unknowns(long).values()):
                continue
            call = sampler.call(long, 1)
            ties = {name: np.ones_like(x) for name, x in subject.inputs(call).items()}
            yield with_inputs(subject, call, ties) if length in _MANY_TIES else call


def round_kinks(subject: Subject, cases: Sequence[Case], sampler: Sampler) -> Iterator[Case]:
    """Where a norm or a spread of many entries is 0. A value that suits a few may not suit them."""
    if subject.primitives.isdisjoint(_ROOTS) or is_elementwise(subject):
        return
    for case in _largest(cases)[-1:]:
        fields = [x.field for x in subject.inputs(case).values()]
        length = MOST_COORDINATES // (len(fields) + fields.count(Field.COMPLEX))
        call = sampler.call(case, 1, max(length, 2))
        for value in (0, 1):
            yield converted(subject, call, partial(np.full_like, fill_value=value))


def _magnitudes(constants: Sequence[float]) -> list[float]:
    """Beyond each constant, as it would be met through a square, a logarithm or an exponential."""
    found = set(_MAGNITUDES)
    for x in (x for x in constants if x and not 0.1 < x < 4):
        found.update([x / 3, 1.25 * x, 7 * x, 1 / x, 3 * x**0.5, x**0.5 / 3, 2 * abs(math.log(x))])
        found.update([math.exp(2 * x), math.exp(-2 * x)] if x < 300 else [])
    return sorted(float(f"{x:.2g}") for x in found)


def scaled_calls(
    subject: Subject, cases: Sequence[Case], sampler: Sampler
) -> Iterator[tuple[Case, float]]:
    """Small calls with one argument or all inputs scaled, and the scale of each one's cotangent."""
    rule, random = subject.rule, Random(0)
    numbers = [x.name for x in rule.params.values() if x.kind is ParamKind.NUMBER]
    targets = [*rule.inputs, *numbers, COTANGENT, *[""] * (len(rule.inputs) > 1)]
    plans = list(product(targets, _magnitudes(sampler.constants), (1, -1)))
    for turn, (target, size, side) in enumerate(random.sample(plans, len(plans)) * 2):
        call = sampler.call(random.choice(cases), 2 if turn % 2 else 6)
        changed: dict[str, Any] = {}
        for name, x in subject.inputs(call).items():
            spread = [random.randint(8, 11) / 8 for _ in x.flat]
            unit = np.reshape(spread, x.shape) * (0.5 + 1j if np.iscomplexobj(x) else 1)
            scaled = target in ("", name.partition("[")[0])
            changed[name] = np.asarray(unit * side * size if scaled else unit)
        call = with_inputs(subject, call, changed)
        if target in numbers and call[target] is not None:
            call[target] = side * size
        yield call, side * size if target == COTANGENT else 1.0
