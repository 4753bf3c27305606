"""The calls that a proof covers: ranks, flags, axes and equations. Sizes stay symbolic."""

import enum
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations, product
from typing import Any

from ..ir.graph import applications, reads
from ..registry.rule import Param, Rule
from ..registry.spec import ParamKind
from ..support.patterns import alternatives
from .algebra.indices import Size
from .divisions import as_it_is_cut
from .equations import equations
from .symbolic.dims import UNIT, Dim, Shape, as_dim, flattened, named
from .symbolic.indexing import Token
from .symbolic.tensors import Field

HIGHEST_RANK = 4


@dataclass(frozen=True)
class Unknown:
    """An input, a mask, or with no axes a number."""

    shape: Shape
    field: Field


@dataclass(frozen=True)
class Fixed(Unknown):
    """A param of kind `array`, of which a formula may ask whether it holds floats."""

    holds_floats: bool = True


class Seen(enum.Enum):
    """How much of a tuple of axes the formulas can tell."""

    SET = enum.auto()
    ORDER = enum.auto()
    SPELLING = enum.auto()  # also from which end each is counted


# A value for each argument of a rule: an Unknown, a Dim, a constant, or a tuple of them.
Case = dict[str, Any]


def substituted(value: Any, sizes: Mapping[Size, Dim]) -> Any:
    if isinstance(value, dict):
        return {name: substituted(item, sizes) for name, item in value.items()}
    if isinstance(value, tuple):
        return tuple(substituted(item, sizes) for item in value)
    if isinstance(value, Unknown):
        return replace(value, shape=substituted(value.shape, sizes))
    return value.substituted(sizes) if isinstance(value, Dim) else value


def unknowns(case: Case) -> dict[str, Unknown]:
    """Each array and number of a case, by the name that its entries have in terms."""
    found: dict[str, Any] = {}
    for name, value in case.items():
        several = isinstance(value, tuple)
        found.update({f"{name}[{i}]": x for i, x in enumerate(value)} if several else {name: value})
    return {name: value for name, value in found.items() if isinstance(value, Unknown)}


def long_axes(case: Case) -> int:
    return sum(dim != UNIT for x in unknowns(case).values() for dim in x.shape)


def highest_rank(cases: Sequence[Case]) -> int:
    return max(len(x.shape) for case in cases for x in unknowns(case).values())


def _axes(name: str, rank: int) -> Shape:
    return tuple(named(f"{name}.{i}") for i in range(rank))


def _fixed_arrays(param: Param, rank: int) -> Iterator[Fixed]:
    for shape in _shapes(param.name, param.pattern, {}, rank):
        yield Fixed(shape, Field.REAL)
        if param.keeps:
            yield Fixed(shape, Field.BOOLEAN if param.keeps == "booleans" else Field.REAL, False)


def _settings(param: Param, rank: int) -> Sequence[Any]:
    """The values of a parameter that do not depend on the arrays' ranks."""
    options: dict[ParamKind, Sequence[Any]] = {
        ParamKind.NUMBER: [Unknown((), Field.REAL)],
        ParamKind.INTEGER: [Unknown((), Field.REAL)],
        ParamKind.INDICES: [Unknown(_axes(param.name, n), Field.REAL) for n in range(rank + 1)],
        ParamKind.INDEX: [Token(param.name)],
        ParamKind.FLAG: [False, True],
        ParamKind.CHOICE: param.choices,
        ParamKind.SIZE: [named(param.name)],
        ParamKind.SHAPE: [_axes(param.name, length) for length in range(rank + 1)],
        ParamKind.MASK: [Unknown(_axes(param.name, n), Field.BOOLEAN) for n in range(rank + 1)],
        ParamKind.ARRAY: list(_fixed_arrays(param, rank)),
        ParamKind.DTYPE: [Field.REAL, Field.COMPLEX],
        ParamKind.OPAQUE: [Token(param.name)],
    }
    if param.kind is ParamKind.SEED:  # the module draws one if it is given none
        return [Token(param.name)]
    if param.kind not in options:
        return [None]  # filled in later
    takes_none = param.may_be_none and param.kind is not ParamKind.CHOICE
    return [None] * takes_none + list(options[param.kind])


def _spellings(rank: int, count: int) -> Iterator[tuple[int, ...]]:
    """Each tuple of this many axes, in every order, counted from either end."""
    for axes in permutations(range(rank), count):
        yield from product(*((i, i - rank) for i in axes))


def _pairings(rank: int) -> Iterator[tuple[tuple[int, ...], ...]]:
    """Each way to pair axes of one array with axes of another."""
    for count in range(rank + 1):
        yield from product(combinations(range(rank), count), permutations(range(rank), count))


def _axis_settings(param: Param, rank: int, seen: Seen, alone: bool) -> Sequence[Any]:
    if param.single:
        return [*range(-rank - 1, rank + 1), *[None] * (param.default is None)]
    if param.kind is ParamKind.PAIRS:
        return [*range(rank + 1), *_pairings(rank)]
    if param.kind is ParamKind.PERMUTATION:
        return [None, *_spellings(rank, rank)]
    if type(param.default) is int and not alone:  # pairs of tuples would crowd out the ranks
        return range(-rank, rank)
    if seen is Seen.ORDER:
        tuples = [x for count in range(rank + 1) for x in permutations(range(rank), count)]
    elif seen is Seen.SET:
        tuples = [x for count in range(rank + 1) for x in combinations(range(rank), count)]
        tuples += [tuple(i - rank for i in reversed(axes)) for axes in tuples if axes]
    else:
        tuples = [axes for count in range(rank + 1) for axes in _spellings(rank, count)]
    return [*range(-rank - 1, rank + 1), None, *tuples]


def _shapes(name: str, pattern: str, settings: Case, rank: int) -> Iterator[Shape]:
    def size(word: str) -> Dim:
        return as_dim(int(word)) if word.isdigit() else named(word)

    for words in alternatives(pattern):
        fixed: list[Dim] = []
        for word in (word for word in words if word != "..."):
            starred = word.startswith("*")
            fixed += settings[word[1:]] if starred else [flattened([*map(size, word.split("*"))])]
        always_some = bool(fixed) and not any(word.startswith("*") for word in words)
        spare = max(rank - len(fixed), always_some) if "..." in words else 0
        yield from ((*_axes(name, count), *fixed) for count in range(spare + 1))


def _arrays(
    rule: Rule, settings: Case, absent: Sequence[str], field: Field, rank: int
) -> Iterator[Case]:
    names = [name for name in rule.inputs if name not in absent]
    equation = next((x.name for x in rule.params.values() if x.kind is ParamKind.EQUATION), None)

    def case(shapes: Sequence[Shape]) -> Case:
        arrays = tuple(Unknown(shape, field) for shape in shapes)
        return {names[0]: arrays} if rule.variadic else dict(zip(names, arrays, strict=True))

    if equation:
        for text, ranks in equations(rank):
            if rule.variadic or len(ranks) == len(names):
                yield {equation: text, **case([_axes(str(i), n) for i, n in enumerate(ranks)])}
    elif rule.variadic:
        for count in (1, 2, 3):
            each = [list(_shapes(str(i), "...", settings, rank)) for i in range(count)]
            yield from map(case, product(*each))
    else:
        each = [list(_shapes(name, rule.inputs[name], settings, rank)) for name in names]
        yield from map(case, product(*each))


def _all_settings(rule: Rule, rank: int) -> Iterator[Case]:
    formulas = rule.formulas
    graphs = [formulas.definition, formulas.forward, formulas.backward, formulas.output_shape]
    graphs += [condition.graph for condition in formulas.domain]

    def settings(param: Param) -> Sequence[Any]:
        slot = rule.arguments.index(param.name)
        read = any(x.params[slot] in {*reads(x.nodes), *x.results} for x in graphs if x)
        return (
            [param.default] if param.kind is ParamKind.FLAG and not read else _settings(param, rank)
        )

    for values in product(*map(settings, rule.params.values())):
        yield dict(zip(rule.params, values, strict=True))


def ranked_cases(
    rule: Rule, absent: Sequence[str], field: Field, rank: int, seen: Mapping[str, Seen]
) -> Iterator[Case]:
    """Every call up to a rank. Axes that the definition relates still have sizes of their own."""
    kinds = ParamKind.AXIS, ParamKind.PERMUTATION, ParamKind.PAIRS
    by_rank = [param for param in rule.params.values() if param.kind in kinds]
    # The axes that `expand_dims` takes are places in its result.
    inserts = any(
        node.op.known_as == "expand_dims" for node in applications(rule.formulas.definition)
    )
    for settings in _all_settings(rule, rank):
        for arrays in _arrays(rule, settings, absent, field, rank):
            case = as_it_is_cut(rule, {**dict.fromkeys(rule.arguments), **settings, **arrays})
            highest = max(len(unknown.shape) for unknown in unknowns(case).values()) + 2 * inserts
            each = (
                _axis_settings(x, highest, seen.get(x.name, Seen.SPELLING), len(by_rank) < 2)
                for x in by_rank
            )
            for axes in product(*each):
                yield {**case, **dict(zip((param.name for param in by_rank), axes, strict=True))}


def with_axes(case: Case, axes: Sequence[int]) -> Case:
    """A general broadcast with only these of its axes."""
    arrays = {name: x for name, x in unknowns(case).items() if x.shape}
    cut = {name: Unknown(tuple(x.shape[i] for i in axes), x.field) for name, x in arrays.items()}
    return {**case, **cut}


def general_broadcasts(rule: Rule, absent: Sequence[str], field: Field) -> Iterator[Case]:
    """Calls with an axis for each set of arrays, which just those have.

    For elementwise operations every broadcast is one of these, with axes merged or of size 1.
    """
    for settings in _all_settings(rule, 0):
        fields = {name: field for name in rule.inputs if name not in absent}
        masks = (name for name, x in unknowns(settings).items() if x.field is Field.BOOLEAN)
        fields.update(dict.fromkeys(masks, Field.BOOLEAN))
        fields.update((name, Field.REAL) for name in rule.fixed_arrays if settings[name])
        sets = [x for count in range(len(fields)) for x in combinations(fields, count + 1)]
        arrays = {
            name: Unknown(tuple(named("&".join(x)) if name in x else UNIT for x in sets), kind)
            for name, kind in fields.items()
        }
        yield {**dict.fromkeys(rule.arguments), **settings, **arrays}
