"""The calls past the usual ranks and counts of arrays, where a formula branches on those."""

from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass, replace
from itertools import cycle, islice

from ..registry.spec import ParamKind
from ..support.patterns import alternatives
from .cases import Case, Unknown, highest_rank, long_axes, substituted, unknowns
from .claims import Subject
from .reach import count_bounds
from .symbolic.dims import UNIT, Dim, named

_HIGHEST_RANK = 64  # NumPy's
_MOST_ARRAYS = 130
_EVERY_ONE_UP_TO = 16
_MOST_SETTINGS = 6
_COUNTS = ParamKind.AXIS, ParamKind.PERMUTATION, ParamKind.PAIRS


@dataclass(frozen=True)
class Further:
    """A case with this many axes in some array, or with this many arrays."""

    case: Case
    number: int
    is_count: bool


def _numbers(bounds: Set[float], known: int, most: int) -> list[int]:
    """Every one up to the largest bound if that is low, and those around each bound."""
    if max(bounds) < known:
        return []
    every = range(int(min(max(bounds) + 2, _EVERY_ONE_UP_TO)) + (max(bounds) > 3))
    near = (int(bound) + step for bound in bounds if 3 < bound <= most for step in (-1, 0, 1, 2))
    return sorted(x for x in {*every, *near} if known < x <= most)


def _bounds(subject: Subject, of_list: bool) -> set[float]:
    """Those of ranks and axes and, if asked, of the length of a list of inputs too."""
    rule, bounds = subject.rule, set[float]()
    counts = [x.name for x in rule.params.values() if x.kind in _COUNTS]
    for graph in subject.graphs:
        params = dict(zip(rule.arguments, graph.params, strict=False))
        slots = graph.params[len(params) + 1 :] if of_list else ()
        arrays = [] if of_list else [params[name] for name in rule.inputs]
        bounds |= count_bounds(graph, [*map(params.__getitem__, counts), *slots], arrays)
    return bounds


def _starts(cases: Sequence[Case]) -> list[Case]:
    """A case with few long axes and, for some settings of the params, the one with the most."""

    def setting(case: Case) -> str:
        return repr([x for x in case.values() if not isinstance(x, Unknown | tuple)])

    ordered = sorted(cases, key=long_axes)
    richest = list({setting(x): x for x in ordered}.values())[::-1]
    plain = (x for x in ordered if long_axes(x) >= len(unknowns(x)))
    return [*islice(plain, 1), *richest[:: len(richest) // _MOST_SETTINGS + 1]]


def _takes_more(pattern: str, rank: int) -> bool:
    return any(words[:1] == ["..."] and len(words) <= rank + 1 for words in alternatives(pattern))


def _with_rank(subject: Subject, case: Case, rank: int) -> Iterator[Case]:
    """With more leading axes in all the arrays that take them, and then in each alone."""
    rule, shapes = subject.rule, dict[str, tuple[Dim, ...]]()
    for name, value in case.items():
        first = value[0] if name in rule.inputs and rule.variadic else value
        if isinstance(first, Unknown):
            is_number = name in rule.params and rule.params[name].kind in (
                ParamKind.NUMBER,
                ParamKind.INTEGER,
            )
            if not is_number and _takes_more(rule.patterns.get(name, "..."), len(first.shape)):
                shapes[name] = first.shape
        elif (
            name in rule.params and rule.params[name].kind is ParamKind.SHAPE and value is not None
        ):
            shapes[name] = value

    def raised(value: object, axes: tuple[Dim, ...]) -> object:
        if isinstance(value, Unknown):
            return replace(value, shape=axes + value.shape)
        assert isinstance(value, tuple)
        is_shape = all(isinstance(x, Dim) for x in value)
        return axes + value if is_shape else tuple(raised(x, axes) for x in value)

    for names in dict.fromkeys([tuple(shapes), *((name,) for name in shapes)] if shapes else ()):
        for count in {rank - pick(len(shapes[x]) for x in names) for pick in (min, max)}:
            axes = tuple(named(f"more.{i}") for i in range(count))
            higher = {**case, **{name: raised(case[name], axes) for name in names}}
            moved = {
                x.name: case[x.name] + count
                for x in rule.params.values()
                if x.kind is ParamKind.AXIS and type(case[x.name]) is int and case[x.name] >= 0
            }
            yield from [higher, *[{**higher, **moved}] * bool(moved)] if count > 0 else ()


def further_cases(
    subject: Subject, cases: Sequence[Case], bounds: Set[float] | None = None
) -> Iterator[Further]:
    """Those past these cases, to the far side of each branch. `bounds` stands in for the rule's."""
    rule = subject.rule
    if any(x.kind is ParamKind.EQUATION for x in rule.params.values()):
        return
    starts, known = _starts(cases), highest_rank(cases)
    for rank in _numbers(bounds or _bounds(subject, False), known, _HIGHEST_RANK):
        yield from (Further(y, rank, False) for x in starts for y in _with_rank(subject, x, rank))
    for name in rule.inputs if rule.variadic else ():
        # The size of a stack is a count too.
        bounds = {*(bounds or _bounds(subject, True)), (subject.reach - 1) / 2}
        for count in _numbers(bounds, max(len(x[name]) for x in cases), _MOST_ARRAYS):
            for case in starts:
                yield Further({**case, name: tuple(islice(cycle(case[name]), count))}, count, True)


def to_sample(case: Case) -> Case:
    """With size 1 for all the added axes but the first, which leaves room for the others."""
    units = {named(f"more.{i}").digits[0]: UNIT for i in range(1, _HIGHEST_RANK)}
    sampled: Case = substituted(case, units)
    return sampled
