"""Says in words which calls a set of cases covers."""

import math
from collections.abc import Iterable, Sequence

from ..registry.rule import Rule
from ..registry.spec import ParamKind
from .beyond import Further
from .cases import Case, Unknown, unknowns
from .coverage import Group
from .equations import describe_equations
from .symbolic.dims import UNIT
from .symbolic.tensors import Field

_ARRAYS = ParamKind.MASK, ParamKind.ARRAY, ParamKind.INDICES


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def _span(values: Iterable[int]) -> str:
    ordered = sorted(set(values))
    if len(ordered) > 2 and ordered[-1] - ordered[0] == len(ordered) - 1:
        return f"{ordered[0]} to {ordered[-1]}"
    return " or ".join(map(str, ordered))


def _ranks(rule: Rule, group: Group) -> str:
    if group.rank is None:
        return (
            "every rank and broadcast"
            if len(rule.inputs) > 1 or rule.fixed_arrays
            else "every rank"
        )
    cases = [case for case, _ in group.cases]
    kinds = {param.kind for param in rule.params.values()}
    if ParamKind.EQUATION in kinds:
        text = describe_equations(group.rank)
    elif rule.variadic:
        text = f"1 to 3 arrays of rank {_span(range(group.rank + 1))}"
    else:
        spans: dict[str, list[str]] = {}
        for name in rule.arguments:
            is_array = name in rule.inputs or rule.params[name].kind in _ARRAYS
            ranks = [len(x[name].shape) for x in cases if is_array and isinstance(x[name], Unknown)]
            if ranks:
                spans.setdefault(_span(ranks), []).append(name)
        text = ", ".join(f"{listed(names)} of rank {span}" for span, names in spans.items())
    for name in (x.name for x in rule.params.values() if x.kind is ParamKind.SHAPE):
        text += f", {name} of length {_span(len(x[name] or ()) for x in cases)}"
    if not group.stretches:
        return text + ", with no axis of size 1 broadcast"
    stretched = any(UNIT in x.shape for case in cases for x in unknowns(case).values())
    return text + ", every broadcast" * stretched


def _params(rule: Rule, cases: Sequence[Case], single_axes: bool, largest: int) -> list[str]:
    every: list[str] = []
    texts = []
    for name, param in rule.params.items():
        if param.kind is ParamKind.AXIS:
            sets = not single_axes and any(isinstance(case[name], tuple) for case in cases)
            single = any(type(case[name]) is int for case in cases)
            kinds = ["axis"] * single + ["set of axes"] * sets
            texts.append(f"as {name}, every {listed(kinds)}" if kinds else f"{name} = None")
        elif param.kind is ParamKind.SIZE and largest:
            texts.append(f"{name} from 1 to {largest}")
        elif param.kind not in (ParamKind.SHAPE, ParamKind.EQUATION, *_ARRAYS):
            every.append(name)
    return [*texts, *([f"every value of {listed(every)}"] if every else [])]


def describe(
    rule: Rule,
    groups: Sequence[Group],
    single_axes: bool,
    smooth_only: set[Field],
    largest: int = 0,
    widest: int = 0,
) -> str:
    """`smooth_only` holds the fields for which the points between branches were left out.

    `largest` is the largest size, unless sizes are symbolic. `widest` is the longest axis on
    which a kink was sampled.
    """
    ranks = list(dict.fromkeys(_ranks(rule, group) for group in groups))
    if len(groups) > 1 and len({group.rank for group in groups}) == 1:
        optional = listed(rule.declaration.spec.optional)
        ranks = [f"{_ranks(rule, groups[-1])}, with and without {optional}"]
    cases = [case for group in groups for case, _ in group.cases]
    is_complex = rule.declaration.spec.complex
    parts = [
        *([f"every size from 1 to {largest}"] if largest else []),
        "real and complex inputs" if is_complex else "real inputs",
        ", or ".join(ranks),
        *_params(rule, cases, single_axes, largest),
    ]
    text = "; ".join(parts)
    infinite = [x.name for x in rule.params.values() if x.default in (math.inf, -math.inf)]
    if infinite:
        text += f". Infinite values of {listed(infinite)} are only sampled"
    for name, where in rule.declaration.spec.frozen.items():
        text += f". By design the gradient of {name} is 0 where `{where}`"
    if rule.is_stop:
        text += ". The gradient is shown to be 0, which by design is not the derivative"
    if smooth_only:
        fields = {
            x.field for case in cases for x in map(case.get, rule.inputs) if isinstance(x, Unknown)
        }
        which = "Complex points" if Field.REAL in fields - smooth_only else "Points"
        text += f". {which} where the definition switches branch are only sampled"
        text += f", on axes of up to {widest} entries" * bool(widest)
    return text


def describe_further(proved: Sequence[Further], sampled: Sequence[Further]) -> str:
    """What was shown past the usual ranks and counts, where a formula branches on those."""

    def calls(cases: Sequence[Further]) -> str:
        ranks, counts = ([x.number for x in cases if x.is_count == y] for y in (False, True))
        return listed(
            [f"rank {_span(ranks)}"] * bool(ranks) + [f"{_span(counts)} arrays"] * bool(counts)
        )

    left = {(x.number, x.is_count) for x in sampled}
    proved = [x for x in proved if (x.number, x.is_count) not in left]
    parts = [f"proved for calls with {calls(proved)}"] if proved else []
    parts += [f"only sampled with {calls(sampled)}"] if sampled else []
    return f". Past its tests of a rank or a count, it is {', and '.join(parts)}" * bool(parts)
