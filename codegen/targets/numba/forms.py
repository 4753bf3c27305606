"""The calls of a rule's module that get kernels: their ranks, and the params that they fix."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from ...ir import shapes, types
from ...ir.graph import Const, If, reads, walk
from ...ir.types import Is, Type
from ...passes.blocking import reduced_axes, sized_inputs, trailing_shapes
from ...registry.rule import ANY_OTHER, REQUIRED, Param, Rule
from ...registry.spec import ParamKind
from ...support.params import ANY_NUMBER
from ...support.patterns import alternatives

# The precision of a module's call. A kernel is drafted for the narrower one, and holds for both.
REAL = types.DType(types.Holds.FLOAT, frozenset([32]), frozenset())
ROW_LENGTH = object()  # as a param's value: the shape of one row
_COUNTS = (ParamKind.INTEGER, ParamKind.SIZE)


@dataclass(frozen=True)
class Operand:
    """An argument as a kernel takes it. The rule is applied to each index of its `leading` axes."""

    known: Type
    leading: int = 0
    shape: str = ""  # to which it is reshaped


@dataclass(frozen=True)
class Form:
    name: str
    tests: tuple[str, ...]  # that a call passes
    operands: Mapping[str, Operand]
    fixed: Mapping[str, Any] = field(default_factory=dict)  # the values of the other arguments

    @property
    def leading(self) -> int:
        return max(x.leading for x in self.operands.values())


def _array(rank: int, dtype: types.DType = REAL) -> Type:
    return Type(Is.ARRAY, dtype, shapes.of_rank(rank))


def _values(param: Param) -> list[Any]:
    listed = [x for x in param.choices if x not in (ANY_OTHER, ANY_NUMBER)]
    is_pair = param.kind is ParamKind.CHOICE and len(listed) == len(param.choices) == 2
    return listed if is_pair else [param.default]


def _is_switch(rule: Rule, param: Param) -> bool:
    """Whether it is a number that is 0 by default, and turns on an arm of the formula."""
    graph = rule.formulas.definition
    own = graph.params[rule.arguments.index(param.name)]
    tests = {x.condition for x in walk(graph.nodes) if isinstance(x, If)}
    steps = (x for x in walk(graph.nodes) if not tests.isdisjoint(x.results))
    return param.default == 0 and own in reads(steps)


def _with_params(rule: Rule, form: Form) -> Iterator[Form]:
    """Numbers are passed on. Any other param has its default, or either of its two choices."""
    operands, fixed = dict(form.operands), dict[str, list[Any]]()
    for name in (x for x in rule.arguments if x not in form.operands and x not in form.fixed):
        param = rule.params.get(name)
        is_number = param and param.kind in (ParamKind.NUMBER, *_COUNTS) and not param.may_be_none
        if param and is_number and not _is_switch(rule, param):
            operands[name] = Operand(types.of_python(int if param.kind in _COUNTS else float))
        else:
            fixed[name] = _values(param) if param else [None]
    for values in [*product(*fixed.values())][:2]:
        chosen = dict(zip(fixed, values, strict=True))
        tests = (f"{x} is None" if y is None else f"{x} == {y!r}" for x, y in chosen.items())
        words = (str(y) for x, y in chosen.items() if len(fixed[x]) > 1)
        name = "_".join([form.name, *("".join(filter(str.isalnum, x)).lower() for x in words)])
        if not any(x is REQUIRED for x in values):
            yield Form(name, (*form.tests, *tests), operands, {**form.fixed, **chosen})


def _arrays(rule: Rule) -> list[str]:
    """The arrays that every call passes, the first input first."""
    own = (x for x in rule.params.values() if x.kind in (ParamKind.ARRAY, ParamKind.INDICES))
    return [*sized_inputs(rule), *(x.name for x in own if not x.may_be_none)]


def _by_entry(rule: Rule) -> Iterator[Form]:
    first, *others = _arrays(rule)
    flat = {x: Operand(_array(1), 1, "-1") for x in (first, *others)}
    yield Form("entries", tuple(f"{x}.shape == {first}.shape" for x in others), flat)
    for other in others if len(others) == 1 else ():
        test = f"{other}.ndim and {other}.shape == {first}.shape[-{other}.ndim :]"
        yield Form("rows", (test,), flat | {first: Operand(_array(2), 2, f"-1, {other}.size")})


def _along_axis(rule: Rule, axis: str) -> Iterator[Form]:
    first, *others = _arrays(rule)
    alike = tuple(f"{x}.shape == {first}.shape" for x in others)
    for name, rank in (("rows", 2), ("columns", 3)):
        test = f"len(_sizes := around_axes({first}.shape, {axis})) == {rank}"
        operands = {x: Operand(_array(rank), 1, "_sizes") for x in (first, *others)}
        yield Form(name, (*alike, test), operands, {axis: 0})


def _along_last_axes(rule: Rule, shape: str) -> Iterator[Form]:
    first, *others = _arrays(rule)
    rows = {first: Operand(_array(2), 1, f"-1, math.prod({shape})")}
    optional = rule.declaration.spec.optional
    if not others and all(rule.inputs[x] == f"*{shape}" for x in optional):
        yield Form("rows", (), rows, {shape: ROW_LENGTH})
        weights = {x: Operand(_array(1), 0, "-1") for x in optional}
        tests = tuple(f"{x} is not None" for x in optional)
        yield from [Form("weighted_rows", tests, rows | weights, {shape: ROW_LENGTH})] * bool(
            optional
        )


def _ranks(pattern: str, rank: int) -> int:
    """The one nearest to this that a pattern allows."""
    each = (max(len(x) - 1, rank) if x[:1] == ["..."] else len(x) for x in alternatives(pattern))
    return min(each, key=lambda x: abs(x - rank))


def _whole(rule: Rule) -> Iterator[Form]:
    (first, *_), seen = (names := _arrays(rule)), set[int]()
    for wanted in (2, 1) if rule.patterns[first] == "..." else (2,):
        rank, operands = _ranks(rule.patterns[first], wanted), {}
        for name in names:
            param = rule.params.get(name)
            is_labels = param and (param.kind is ParamKind.INDICES or param.keeps == "integers")
            own = _array(_ranks(rule.patterns.get(name, "..."), rank))
            operands[name] = Operand(_array(max(rank - 1, 0), types.INDICES) if is_labels else own)
        tests = [f"{x}.ndim == {y.known.rank}" for x, y in operands.items()]
        tests += (f"{x}.dtype == np.int64" for x, y in operands.items() if y.known.dtype != REAL)
        yield from [Form(f"rank_{rank}", tuple(tests), operands)] * (rank not in seen)
        seen.add(rank)


def _layouts(rule: Rule) -> Iterator[Form]:
    graph, trailing = reduced_axes(rule), trailing_shapes(rule)
    if graph is None:
        return _whole(rule)
    if len(trailing) == 1:
        return _along_last_axes(rule, *trailing)
    axes = [x.name for x in graph.results if x in graph.params and not isinstance(x, Const)]
    if any(pattern != "..." for pattern in rule.patterns.values()) or len(axes) < len(
        graph.results
    ):
        return _whole(rule)
    return (
        _by_entry(rule)
        if not axes
        else _along_axis(rule, *axes)
        if len(axes) == 1
        else _whole(rule)
    )


def forms_of(rule: Rule) -> Iterator[Form]:
    spec = rule.declaration.spec
    is_plain = not (
        rule.outputs or rule.variadic or rule.tuples or rule.takes_list or spec.defaults
    )
    if is_plain and spec.promote and sized_inputs(rule) and not any("*" in x for x in rule.params):
        first = sized_inputs(rule)[0]
        for layout in _layouts(rule):
            for form in _with_params(rule, layout):
                yield replace(form, tests=(f"{first}.size", *form.tests))
