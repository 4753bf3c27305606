"""Calls whose entries are a few small integers, which floats alone can screen quickly.

They are full of what drawn calls and proofs seldom meet: ties, equal rows, singular matrices,
and values such as 0 and 1 that a formula treats apart.
"""

from collections.abc import Iterator, Sequence
from random import Random

import numpy as np

from ..verify.cases import Case, long_axes
from ..verify.claims import Subject
from ..verify.numeric.points import Sample, with_inputs
from ..verify.numeric.samples import Sampler
from ..verify.symbolic.tensors import Field
from .running import Loaded, quietly, spread, with_dtypes

_ENTRIES = ((1,), (0, 1), (-1, 0, 1), (1, 2, 3))
_ATTEMPTS = (1, 4, 0)  # for which the sampler draws short axes, mostly of several entries
CALLS_ON_A_LATTICE = 16


def lattice_calls(
    subject: Subject, cases: Sequence[Case], module: Loaded, count: int = CALLS_ON_A_LATTICE
) -> Iterator[Sample]:
    """The module's forward takes each, though the definition may not."""
    sampler, random = Sampler(subject), Random(0)
    for turn in range(count if cases else 0):
        case = max(random.choices(cases, k=2), key=long_axes)
        call = sampler.call(case, _ATTEMPTS[turn % len(_ATTEMPTS)])
        fixed = {x: call[x] for x in subject.rule.fixed_arrays if call[x] is not None}
        entries = _ENTRIES[turn % len(_ENTRIES)]
        arrays = {
            name: np.array(random.choices(entries, k=x.size), x.dtype).reshape(x.shape)
            for name, x in {**fixed, **subject.inputs(call)}.items()
            if x.dtype.kind in "fc"
        }
        call = with_inputs(subject, call, {x: y for x, y in arrays.items() if x not in fixed})
        call.update({x: y for x, y in arrays.items() if x in fixed})
        args, keywords = spread(subject.rule, with_dtypes(call, np.dtype(float)))
        try:
            with quietly():
                out = module["forward"](*args, **keywords)
        except Exception:  # outside the domain, a library may raise anything
            continue
        field = Field.COMPLEX if np.iscomplexobj(out) else Field.REAL
        yield Sample(call, sampler.cotangent(np.shape(out), field))
