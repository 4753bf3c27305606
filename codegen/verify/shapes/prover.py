"""Proves a rule at every small size, where no prover reaches all sizes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice, product
from typing import Any

from ...ir.graph import applications
from .. import terms
from ..algebra.atoms import Table
from ..algebra.indices import Size
from ..cases import Case, Unknown, highest_rank, ranked_cases, substituted
from ..claims import CALL_ERRORS, COTANGENT, Claim, Gradient, Subject, require_finite
from ..coverage import Group, fields_to_prove
from ..index_prover import prove_with
from ..numeric.search import takes_any
from ..outcomes import OutOfReach, Unproved
from ..scope import describe
from ..symbolic.dims import Dim, as_dim
from ..symbolic.indexing import Token
from ..symbolic.numbers import conj, real_part
from ..symbolic.tensors import Field
from .grids import Grid, as_grid, unknown
from .machine import GridMachine, in_field

_USUAL_SIZE, _LARGEST_SIZE = 6, 65
_ENOUGH = 3  # at 2, a reversal is a shift and a window is the whole
_MOST_CALLS = 600
_MOST_ENTRIES = 300
_MOST_STEPS = 40_000  # in all calls together, once the needed sizes are proved
_MOST_NEEDED_STEPS, _MOST_STEPS_IN_A_CALL = 300_000, 80_000


class WrongAt(Exception):
    """The proof of this case failed, so look there for a counterexample."""

    def __init__(self, case: Case) -> None:
        self.case = case


def _length(dim: Dim) -> int:
    return math.prod(size.value for size in dim.digits)


def _symbolic(name: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_symbolic(f"{name}[{i}]", item) for i, item in enumerate(value))
    if isinstance(value, Unknown):
        if math.prod(map(_length, value.shape)) > _MOST_ENTRIES:
            raise OutOfReach(f"{name} is too large to write out")
        return unknown(name, tuple(map(_length, value.shape)), value.field)
    if isinstance(value, Token):
        raise OutOfReach(f"{name} may be any value")
    return _length(value) if isinstance(value, Dim) else value


def _outputs(value: Any) -> list[Grid]:
    return [as_grid(x) for x in (value if isinstance(value, tuple) else (value,))]


def _entries(grids: Sequence[Grid]) -> list[terms.Term]:
    return [entry for grid in grids for entry in grid.entries.flat]


def _weighted(grids: Sequence[Grid]) -> terms.Term:
    """With unknown weights, so that two such sums are equal only if all entries are."""
    weighted = (terms.entry(f"<output {i}>") * x for i, x in enumerate(_entries(grids)))
    return sum(weighted, terms.ZERO)


def _gradients(x: Grid, value: Any) -> Iterator[Gradient]:
    if as_grid(value).shape != x.shape:
        raise ValueError("a gradient does not have the shape that it should")
    for entry, gradient in zip(x.entries.flat, in_field(value, x.field).entries.flat, strict=True):
        yield Gradient(entry.data[0], (), x.field is Field.COMPLEX, gradient)


def _claim(subject: Subject, case: Case) -> Claim | None:
    """None if the definition does not take this call."""
    own = {
        x.op.name for graph in (subject.definition, *subject.domain) for x in applications(graph)
    }
    machine = GridMachine(max_only_shifts=own.isdisjoint(("max", "maximum", "greatest_entry")))
    values = {name: _symbolic(name, x) for name, x in case.items()}
    args, inputs = list(values.values()), subject.inputs(values)
    try:
        tests = [in_field(machine.run(x, args)[0], Field.BOOLEAN) for x in subject.domain]
        if terms.ZERO in _entries(tests):
            return None
        value = machine.run(subject.definition, args)[0]
        defined = _outputs(value)
    except CALL_ERRORS as error:
        if takes_any(subject, [case]):
            raise OutOfReach(f"the definition could not be written out: {error}") from None
        return None
    cotangents = [
        unknown(f"{COTANGENT}[{i}]", x.shape, max(x.field, Field.REAL))
        for i, x in enumerate(defined)
    ]
    g = tuple(cotangents) if isinstance(value, tuple) else cotangents[0]
    (out, kept), (_, recomputed) = (
        subject.run(machine, graph, case, args, g)
        for graph in (subject.program.vjp, subject.program.stateless)
    )
    if [x.shape for x in _outputs(out)] != [x.shape for x in defined]:
        raise ValueError("the output does not have the shape that it should")
    pairs = zip(_entries(cotangents), _entries(defined), strict=True)
    loss = real_part(sum((conj(x) * y for x, y in pairs), terms.ZERO))
    gradients = (z for x in (kept, recomputed) for y in x for z in _gradients(inputs[y], x[y]))
    results = _weighted(defined), _weighted(_outputs(out)), loss
    return require_finite(Claim(tuple(_entries(tests)), (), *results, (*dict.fromkeys(gradients),)))


def _sizes_in(value: Any) -> set[Size]:
    """Those that may be any size."""
    if isinstance(value, Dim):
        return {size for size in value.digits if not size.value}
    items = value.shape if isinstance(value, Unknown) else value if isinstance(value, tuple) else ()
    return set[Size]().union(*map(_sizes_in, items))


def _with_largest_size(case: Case, largest: int) -> Iterator[Case]:
    sizes = sorted(_sizes_in(tuple(case.values())))
    for values in product(range(1, largest + 1), repeat=len(sizes)):
        if max(values, default=1) == largest:
            yield substituted(case, dict(zip(sizes, map(as_dim, values), strict=True)))


@dataclass
class _Proof:
    """Of every case up to one rank, size by size."""

    subject: Subject
    calls: int = 0
    steps: int = 0
    most_steps: int = _MOST_STEPS
    single_axes: bool = False
    reads_an_input: bool = False
    smooth_only: set[Field] = field(default_factory=set)

    def takes(self, case: Case) -> bool:
        """Proves a case, unless it is not one that the rule takes."""
        try:
            if (claim := _claim(self.subject, case)) is None:
                return False
            table = Table(allowed := min(_MOST_STEPS_IN_A_CALL, self.most_steps - self.steps))
            if prove_with(table, claim) or self.subject.kinks:
                self.smooth_only.update(x.field for x in self.subject.inputs(case).values())
            self.steps += allowed - table.steps_left
            inputs = {gradient.name for gradient in claim.gradients}
            entries = (x.data[0] for x in terms.subterms(claim.definition) if x.op == "entry")
            self.reads_an_input |= not inputs.isdisjoint(entries)
        except (Unproved, *CALL_ERRORS) as error:
            if not (isinstance(error, TypeError) and self.subject.has_other_than_one_axis(case)):
                raise WrongAt(case) from None
            self.single_axes = True
            return False
        return True

    def up_to(self, cases: Sequence[Case], needed: int) -> tuple[int, list[Case]]:
        """The largest size that was reached, and the cases that the rule takes at some size."""
        taken = list[Case]()
        for size in range(1, max(needed, _USUAL_SIZE) + 1):
            each = ((case, x) for case in cases for x in _with_largest_size(case, size))
            calls = list(islice(each, _MOST_CALLS + 1))
            self.calls += len(calls)
            self.most_steps = _MOST_NEEDED_STEPS if size <= needed else _MOST_STEPS
            try:
                if self.calls > _MOST_CALLS:
                    raise OutOfReach("its shapes are too many")
                taken += [case for case, call in calls if self.takes(call)]
            except (OutOfReach, RecursionError) as reason:
                if size <= needed:
                    raise OutOfReach(f"{reason}, at size {size}") from None
                return size - 1, taken
        return size, taken


def _up_to_rank(subject: Subject, covered: Sequence[Group], rank: int) -> str | None:
    """The scope that was proved, or None if the rule takes nothing of so few axes."""
    rule, proof = subject.rule, _Proof(subject)
    groups = [Group(x.absent, rank) for x in covered]
    fields = product(groups, fields_to_prove(subject))
    every = ((x, y) for x, kind in fields for y in ranked_cases(rule, x.absent, kind, rank, {}))
    cases = list(islice(every, _MOST_CALLS + 1))
    needed = max(math.ceil(subject.reach), _ENOUGH)
    while (top := highest_rank([case for _, case in cases])) > 2 and sum(
        needed ** len(_sizes_in(tuple(case.values()))) for _, case in cases
    ) > _MOST_CALLS:
        cases = [x for x in cases if highest_rank([x[1]]) < top]
    largest, taken = proof.up_to([case for _, case in cases], needed)
    numbers = set(map(id, taken))
    for group, case in cases:
        group.cases += [(case, OutOfReach())] * (id(case) in numbers)
    if not (proof.reads_an_input and all(group.cases for group in groups)):
        return None
    return describe(rule, groups, proof.single_axes, proof.smooth_only, largest)


def _ranks(subject: Subject) -> Sequence[int]:
    """In the order of preference."""
    is_free = any("..." in pattern for pattern in subject.rule.patterns.values())
    return (2, 1, 3, 4) if is_free else (2,)


def prove_at_shapes(subject: Subject, covered: Sequence[Group], suspect: Case) -> str:
    """The scope that was proved. `suspect` is where the proof for all sizes failed."""
    if subject.rule.is_stop or subject.frozen:
        raise OutOfReach("some entries count as constants")
    if subject.reach > _LARGEST_SIZE:
        raise OutOfReach("it holds a size against too large a constant")
    reason = OutOfReach("the output reads no input at such sizes")
    for rank in _ranks(subject):
        try:
            if scope := _up_to_rank(subject, covered, rank):
                sizes = _sizes_in(tuple(suspect.values()))
                _Proof(subject).takes(substituted(suspect, dict.fromkeys(sizes, as_dim(2))))
                return scope
        except OutOfReach as stop:
            reason = stop
            if rank != 2:  # more axes would be harder still
                break
    raise reason
