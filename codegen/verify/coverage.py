"""Chooses the cases of a proof: as many ranks as a budget allows, and every broadcast."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import combinations, filterfalse, islice

from ..ir.graph import Apply, Atom, Block, applications, operands, regions, walk
from ..ir.primitives import PRIMITIVES, Kind
from ..passes.rule_types import has_complex_constant
from ..registry.spec import ParamKind
from .cases import HIGHEST_RANK, Case, Seen, general_broadcasts, ranked_cases, substituted
from .claims import CALL_ERRORS, Run, Subject
from .outcomes import OutOfReach
from .symbolic.dims import Unsettled
from .symbolic.tensors import Field

_MOST_CASES = 2000
_MOST_CASES_WITH_SOLVES = 700  # each takes far longer
_MOST_SLOW_CASES = 300
_TRIANGULAR = ("triangular_solve", "banded_solve", "banded_matmul")
# They count axes from the start before anything else sees them, so one spelling stands for all.
_NORMALISING_AXES = {"transform_axes", "transform_shape"}
_WITH_MANY_CASES = ("solve", "svdvals", "power_norm", "cross_product", "tensordot_equation")
_MOST_TRIED = 20_000
_MOST_BROADCAST_ARRAYS = 10


def _primitives(*kinds: Kind, more: str) -> set[str]:
    return {x.name for x in PRIMITIVES.values() if x.kind in kinds} | set(more.split())


_ENTRY_BY_ENTRY = {x.name for x in PRIMITIVES.values() if x.by_entry} | _primitives(
    more="copy dtype in_double iscomplexobj largest_float float_epsilon is_none not contains range",
)
_ON_WHOLE_SHAPES = _primitives(
    more="shape pack broadcast_shapes cotangent unbroadcast unbroadcast_copy"
)
_ON_SETS_OF_AXES = _primitives(
    Kind.REDUCTION,
    more="flip squeeze size reduced_shape reduced_size expand_dims is_none product_of_others "
    "weight_shape",
)
# These mean the same on real and complex values, so a proof for complex ones covers real ones.
_ALGEBRAIC = _primitives(
    *(Kind.VIEW, Kind.NEW, Kind.CONTAINER, Kind.STATIC, Kind.PREDICATE),
    more="add subtract multiply negative conj sum broadcast_sum",
) - {"iscomplexobj", "slogdet", "cholesky", "cdist"}
_ALGEBRAIC -= {name for name, op in PRIMITIVES.items() if op.factorises} - {
    "expm",
    "expm_derivative",
    "solve_sylvester",
}


@dataclass
class Group:
    """The cases for one choice of optional inputs.

    A case that the provers cannot run has the reason in place of its run. `rank` is None if the
    cases stand for every rank; `stretches` says whether axes of size 1 are broadcast in them.
    """

    absent: tuple[str, ...]
    rank: int | None
    stretches: bool = True
    cases: list[tuple[Case, Run | OutOfReach]] = field(default_factory=list)
    refused: list[tuple[Case, Exception]] = field(default_factory=list)


class _TooMany(Exception):
    pass


def _only_used_by(graph: Block, values: set[Atom], primitives: set[str]) -> bool:
    for node in walk(graph.nodes):
        allowed = isinstance(node, Apply) and node.op.name in primitives
        used = [x for region in regions(node) for x in region.results]
        if not values.isdisjoint(used if allowed else [*used, *operands(node)]):
            return False
    return True


def is_elementwise(subject: Subject) -> bool:
    """Whether each entry of the output depends on one entry of each input, and on no size."""
    own = {node.op.name for x in (subject.definition, *subject.domain) for node in applications(x)}
    if not (own <= _ENTRY_BY_ENTRY and subject.primitives <= _ENTRY_BY_ENTRY | _ON_WHOLE_SHAPES):
        return False

    def shapes(graph: Block) -> set[Atom]:
        makers = ("shape", "pack", "broadcast_shapes")
        return {node.results[0] for node in applications(graph) if node.op.name in makers}

    return all(_only_used_by(x, shapes(x), _ON_WHOLE_SHAPES) for x in subject.graphs)


def fields_to_prove(subject: Subject) -> list[Field]:
    rule = subject.rule
    if not rule.declaration.spec.complex:
        return [Field.REAL]
    has_dtype = any(param.kind is ParamKind.DTYPE for param in rule.params.values())
    plain = not (has_dtype or any(map(has_complex_constant, subject.graphs)))
    return [Field.COMPLEX] if plain and subject.primitives <= _ALGEBRAIC else [*Field][1:]


def _most_cases(subject: Subject) -> int:
    if stated := subject.spec.most_cases:
        return stated
    if not subject.primitives.isdisjoint(_WITH_MANY_CASES):
        return _MOST_CASES_WITH_SOLVES
    # A sign inside a sum splits the proof of each broadcast again.
    splits = "sign" in subject.primitives and len(subject.rule.inputs) > 1
    slow = splits or not subject.primitives.isdisjoint({*_TRIANGULAR, "transform_axes"})
    return _MOST_SLOW_CASES if slow and not is_elementwise(subject) else _MOST_CASES


def _fill(subject: Subject, group: Group, cases: Iterable[Case]) -> Group:
    """Adds each case, split into the ways in which its axes can fit together."""
    allowed = _most_cases(subject)
    for count, first in enumerate(cases):
        waiting = [first]
        while waiting:
            case = waiting.pop()
            try:
                group.cases.append((case, Run(subject, case)))
            except Unsettled as unsettled:
                solutions = unsettled.solutions if group.stretches else unsettled.solutions[:1]
                waiting += [substituted(case, solution) for solution in reversed(solutions)]
            except CALL_ERRORS as error:
                # Its frames would hold the group, in a cycle that is slow to collect.
                group.refused.append((case, error.with_traceback(None)))
            except OutOfReach as reason:
                group.cases.append((case, reason))
            if len(group.cases) > allowed or max(count, len(group.refused)) >= _MOST_TRIED:
                raise _TooMany
    return group


def settled(subject: Subject, case: Case) -> list[tuple[Case, Run | OutOfReach]]:
    """The case with its axes made to fit, unless the definition does not take it."""
    return _fill(subject, Group((), None, stretches=False), [case]).cases


def _widest_group(subject: Subject, absent: tuple[str, ...]) -> Group:
    rule, fields = subject.rule, fields_to_prove(subject)
    kinds = [param.kind for param in rule.params.values()]
    plain_params = set(kinds) <= {
        ParamKind.NUMBER,
        ParamKind.INTEGER,
        ParamKind.FLAG,
        ParamKind.CHOICE,
        ParamKind.MASK,
        ParamKind.ARRAY,
    }
    any_shapes = set(rule.patterns.values()) == {"..."} and not rule.variadic
    arrays = len(rule.inputs) + len(rule.fixed_arrays) + kinds.count(ParamKind.MASK)
    few = arrays <= _MOST_BROADCAST_ARRAYS
    if is_elementwise(subject) and plain_params and any_shapes and few:
        cases = (case for x in fields for case in general_broadcasts(rule, absent, x))
        group = _fill(subject, Group(absent, None), cases)
        if not group.refused:
            return group

    seen = {
        name: level
        for level, users in ((Seen.ORDER, {"moveaxis", "roll"}), (Seen.SET, _ON_SETS_OF_AXES))
        for slot, name in enumerate(rule.arguments)
        if all(_only_used_by(x, {x.params[slot]}, users) for x in subject.graphs)
    }

    normalised = [
        name
        for slot, name in enumerate(rule.arguments)
        if name == "axes"
        and all(_only_used_by(x, {x.params[slot]}, _NORMALISING_AXES) for x in subject.graphs)
    ]

    def is_respelt(case: Case) -> bool:
        return any(isinstance(case[x], tuple) and max(case[x], default=-1) >= 0 for x in normalised)

    def up_to(rank: int) -> list[Case]:
        cases = (case for x in fields for case in ranked_cases(rule, absent, x, rank, seen))
        return list(islice(filterfalse(is_respelt, cases), _MOST_TRIED + 1))

    ranked = up_to(1)
    try:
        group = _fill(subject, Group(absent, 1), ranked)
    except _TooMany:
        group = _fill(subject, Group(absent, 1, stretches=False), ranked)
    with suppress(_TooMany):
        for rank in range(2, HIGHEST_RANK + 1):
            if ranked != (ranked := up_to(rank)):
                group = _fill(subject, Group(absent, rank, group.stretches), ranked)
    return group


def groups(subject: Subject) -> Iterator[Group]:
    optional = subject.spec.optional
    try:
        for count in reversed(range(len(optional) + 1)):
            for absent in combinations(optional, count):
                yield _widest_group(subject, absent)
    except _TooMany:
        raise OutOfReach("its flags and ranks make too many cases") from None
