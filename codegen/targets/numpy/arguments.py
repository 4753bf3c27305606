"""A generated function's parameters, and the lines that take them in."""

import ast
import inspect

from ...ir.graph import Loop, applications, reads, walk
from ...ir.liveness import prune
from ...ir.primitives import PRIMITIVES, Kind, Primitive
from ...passes.program import Program
from ...registry.rule import ANY_OTHER, REQUIRED, Param, Rule
from ...registry.spec import ParamKind
from ...support.params import ANY_NUMBER
from .bodies import RESERVED, check_lines
from .expressions import literal, string
from .imports import HELPERS
from .syntax import WANTED

_ANNOTATIONS = {
    ParamKind.NUMBER: "float",
    ParamKind.FLAG: "bool",
    ParamKind.AXIS: "Axis",
    ParamKind.SIZE: "int",
    ParamKind.SHAPE: "int | Sequence[int]",
    ParamKind.PERMUTATION: "Sequence[int]",
    ParamKind.PAIRS: "Any",
    ParamKind.MASK: "ArrayLike",
    ParamKind.ARRAY: "ArrayLike",
    ParamKind.DTYPE: "DTypeLike",
    ParamKind.EQUATION: "str",
    ParamKind.INTEGER: "int",
    ParamKind.INDICES: "ArrayLike",
    ParamKind.INDEX: "Any",
    ParamKind.OPAQUE: "Any",
    ParamKind.SEED: "int | np.random.Generator",
}
# NumPy's stubs list the strings that its own params of these names take.
_LITERAL_IN_NUMPY = {
    name
    for op in PRIMITIVES.values()
    if op.home.startswith("numpy")
    for name in op.signature.parameters
}
_BUILTINS_USED = ("bool", "float", "len", "range", "reversed", "slice", "tuple", "ValueError")


def _source(value: object) -> str:
    return ast.unparse(literal(value))


def _annotation(rule: Rule, name: str) -> str:
    param = rule.params.get(name)
    if name in rule.tuples:
        return f"tuple[{', '.join(_annotation(rule, x) for x in rule.tuples[name])}]"
    if param is None and rule.takes_list:
        return "Sequence[ArrayLike]"
    if param is None:
        spec = rule.declaration.spec
        return "ArrayLike | None" if name in (*spec.optional, *spec.defaults) else "ArrayLike"
    if param.kind is ParamKind.CHOICE:
        samples = (0.0 if x == ANY_NUMBER else x for x in param.choices)
        given = [x for x in samples if x is not None]
        kinds = dict.fromkeys(type(x).__name__ for x in given)
        if [*kinds] == ["str"] and ANY_OTHER not in given and name in _LITERAL_IN_NUMPY:
            kinds = {f"Literal[{', '.join(map(repr, given))}]": None}
        elif "str" in kinds and "float" in kinds:  # only the formulas know when it is which
            return "Any"
        return " | ".join([*kinds, *["None"] * (None in param.choices)])
    if param.single:
        return "int" + " | None" * (param.default is None)
    if param.kind is ParamKind.AXIS and param.default is not None:
        return "Any"  # only the formulas say whether it may be None, or several axes
    takes_none = param.may_be_none and param.kind not in (ParamKind.AXIS, ParamKind.OPAQUE)
    return _ANNOTATIONS[param.kind] + " | None" * takes_none


def refuse_shadowing(program: Program) -> None:
    """An argument may have a primitive's name, unless the module calls that primitive."""
    rule, graphs = program.rule, (program.vjp, program.stateless, program.jvp)
    ops = {node.op for x in graphs if not isinstance(x, str) for node in applications(x)}
    called = {op.imported for op in ops if isinstance(op, Primitive)} | {"as_dtype"}
    unused = {op.imported for op in PRIMITIVES.values()} - called
    unused |= {name for name, home in HELPERS.items() if home == ".blocks"}
    for name in (*rule.arguments, *rule.tuples):
        if name in RESERVED - unused or name in _BUILTINS_USED:
            message = f"generated code uses the name '{name}' itself; rename this argument"
            raise rule.declaration.error(
                message, "inputs" if name in rule.inputs else "params", name
            )


def parameter_list(rule: Rule, with_wrt: bool) -> str:
    """What stands between the parentheses of a `def`."""
    texts: list[str] = []
    for name, parameter in rule.module_signature.parameters.items():
        starred = any(text.startswith("*") for text in texts)
        if parameter.kind is inspect.Parameter.KEYWORD_ONLY and not starred:
            texts.append("*")
        star = "*" * (parameter.kind is inspect.Parameter.VAR_POSITIONAL)
        default = "" if parameter.default is REQUIRED else f" = {_source(parameter.default)}"
        if name in rule.declaration.spec.defaults:  # `Op` fills it in, and gives it no slot
            default = " = None"
        texts.append(f"{star}{name}: {_annotation(rule, name)}{default}")
    if with_wrt:
        texts += ["*"] * (not any(text.startswith("*") for text in texts)) + ["wrt: Wrt = None"]
    return ", ".join(texts)


def _pattern_params(rule: Rule) -> tuple[str, ...]:
    words = " ".join(rule.inputs.values()).replace("*", " ").split()
    return tuple(name for name in rule.params if name in words)


def has_exact_forward(program: Program) -> bool:
    """Whether it only views its inputs, or is one ufunc, which NumPy computes in float32 itself."""
    forward = prune(program.vjp, program.vjp.results[:1])
    steps = [
        op
        for op in (node.op for node in applications(forward))
        if not isinstance(op, Primitive)
        or op.kind not in (Kind.STATIC, Kind.CONTAINER, Kind.PART, Kind.VIEW)
        or (op.kind is Kind.VIEW and op.home.startswith("..support"))  # these may sum
    ]
    repeats = any(isinstance(node, Loop) for node in walk(forward.nodes))
    return len(steps) <= (not repeats) and all(
        isinstance(op, Primitive) and op.kind is Kind.ELEMENTWISE and op.home == "numpy"
        for op in steps
    )


def op_declaration(program: Program, always_tuple: bool) -> str:
    """The call that makes the module's `Op`."""
    rule, spec = program.rule, program.rule.declaration.spec
    inputs = {"*" * rule.variadic + name: pattern for name, pattern in rule.inputs.items()}
    options = {
        "optional": spec.optional,
        "defaults": spec.defaults,
        "fixed": {name: text for name, text in rule.patterns.items() if name in rule.params},
        "sizes": _pattern_params(rule),
        "dtypes": tuple(x.name for x in rule.params.values() if x.kind is ParamKind.DTYPE),
        "takes_complex": spec.complex,
        "keeps_integers": spec.integer,
        "keeps_dtypes": not spec.promote,
        "always_tuple": always_tuple,
        "exact_forward": has_exact_forward(program),
    }
    keywords = "".join(f", {name}={value!r}" for name, value in options.items() if value)
    patterns = ", ".join(f"{name!r}: {string(pattern)}" for name, pattern in inputs.items())
    return f"{'List' * rule.takes_list}Op({rule.name!r}, {{{patterns}}}{keywords})"


def _conversion(param: Param, repeats: bool) -> list[str]:
    name = param.name
    if param.kind is ParamKind.SEED:
        return [f"{name} = as_{'fixed_' * repeats}seed({name!r}, {name})"]
    if param.kind is ParamKind.FLAG:
        return [f"{name} = bool({name})"]
    if param.kind is ParamKind.CHOICE and ANY_OTHER not in param.choices:
        return [f"check_choice({name!r}, {name}, {_source(param.choices)})"]
    if not param.converter:
        return []
    line = f"{name} = {param.converter}({name!r}, {name})"
    return [f"if {name} is not None:", f"    {line}"] if param.default is None else [line]


def prologue(
    program: Program, with_wrt: bool, floats: bool = False, repeats: bool = False
) -> list[str]:
    """Lines that convert and check the arguments. `repeats`: a forward has run before."""
    rule = program.rule
    passed = ", ".join("*" * rule.variadic + name for name in rule.inputs)
    targets = (
        passed[1:] if rule.variadic else f"({passed},)" if len(rule.inputs) == 1 else f"({passed})"
    )
    lines = [
        f"{', '.join(members)} = as_members({name!r}, {name}, {len(members)})"
        for name, members in rule.tuples.items()
    ]
    if with_wrt:
        line = f"{targets}, {WANTED} = _OP.accept(wrt, {targets})"
    else:
        line = f"{targets} = _OP.{'floats' if floats else 'arrays'}({passed})"
    lines.append(line)
    if with_wrt and rule.variadic:
        lines.append(f"{program.vjp.params[-1].name} = {WANTED}.slots")
    read = set(reads(program.vjp.nodes))
    constrained = " ".join([*rule.inputs.values(), *(text for text, _ in program.checks)])
    for name, var in zip(rule.arguments, program.vjp.params, strict=False):
        if name in rule.params and (var in read or name in constrained):
            lines += _conversion(rule.params[name], repeats)
    for name in rule.fixed_arrays:
        model = next(x for x in rule.inputs if x not in rule.declaration.spec.optional)
        param = rule.params[name]
        keeps = f", keeps={param.keeps!r}" if param.keeps else ""
        line = f"{name} = as_fixed_array({name!r}, {name}, {model}.dtype{keeps})"
        lines += [f"if {name} is not None:", f"    {line}"] if param.may_be_none else [line]
    if any(pattern != "..." for pattern in rule.patterns.values()):
        optional = {*rule.declaration.spec.optional}
        optional.update(x for x in rule.fixed_arrays if rule.params[x].may_be_none)
        shapes = [
            f"None if {x} is None else " * (x in optional) + f"{x}.shape" for x in rule.patterns
        ]
        lines.append(f"_OP.check_shapes({', '.join([*shapes, *_pattern_params(rule)])})")
    return lines + check_lines(program)
