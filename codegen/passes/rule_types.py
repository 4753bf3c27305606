"""The types that a rule's declaration gives its arguments, for any rank and precision."""

from collections.abc import Sequence

from ..ir import shapes, types
from ..ir.graph import Block, Const, Var, applications
from ..ir.inference import Types
from ..ir.types import DType, Holds, Is, Type
from ..registry.rule import Param, Rule
from ..registry.spec import ParamKind
from ..support.patterns import alternatives

WORKING = frozenset(["working"])  # the precision and the field that the inputs share


def has_complex_constant(block: Block) -> bool:
    constants = (x for node in applications(block) for x in node.args if isinstance(x, Const))
    return any(isinstance(constant.value, complex) for constant in constants)


def mentions_complex(block: Block) -> bool:
    """Whether a graph holds a complex constant, or may make real values complex."""
    makes = any(getattr(node.op, "makes_complex", False) for node in applications(block))
    return makes or has_complex_constant(block)


def _shape(name: str, pattern: str) -> shapes.Shape:
    forms = [shapes.of_pattern(words, f"shape of {name}") for words in alternatives(pattern)]
    least = (shapes.ONE,) * min(len(form.sizes) for form in forms)
    return forms[0] if len(forms) == 1 else shapes.Shape(least, frozenset([f"shape of {name}"]))


def _of_param(param: Param) -> Type:
    absent = Is.NONE * param.may_be_none
    match param.kind:
        case ParamKind.ARRAY:
            dtype = DType(Holds.FLOAT, WORKING, frozenset())
            dtype = DType(field=frozenset()) if param.keeps else dtype
            return Type(Is.ARRAY | absent, dtype, _shape(param.name, param.pattern))
        case ParamKind.MASK | ParamKind.INDICES:
            is_mask = param.kind is ParamKind.MASK
            return Type(Is.ARRAY | absent, types.BOOLEAN if is_mask else types.INDICES)
        case ParamKind.INDEX:
            return Type(dtype=DType(Holds.WHOLE, field=frozenset()))
        case ParamKind.FLAG:
            return types.FLAG
    holds = Holds.ANY if True in param.choices else types.SETTING.dtype.holds
    return types.SETTING._replace(dtype=types.SETTING.dtype._replace(holds=holds))


def _of_input(rule: Rule, name: str) -> Type:
    spec = rule.declaration.spec
    shared = DType(Holds.FLOAT, WORKING, WORKING if spec.complex else frozenset())
    dtype = (
        shared if spec.promote else DType(Holds.FLOAT, None, None if spec.complex else frozenset())
    )
    if rule.variadic:
        return Type(Is.TUPLE, item=Type(Is.ARRAY, dtype))
    return Type(
        Is.ARRAY | Is.NONE * (name in spec.optional), dtype, _shape(name, rule.inputs[name])
    )


def declared_types(
    rule: Rule, block: Block, params: Sequence[Var], tangents: bool = False
) -> Types:
    """For a graph that takes the arguments, and then tangents or else a cotangent and slots."""
    has_dtype = any(param.kind is ParamKind.DTYPE for param in rule.params.values())
    found = Types(rule.declaration.spec.complex or has_dtype or mentions_complex(block), weak=True)
    args = dict(zip(rule.arguments, params, strict=False))
    for name, var in args.items():
        is_param = name in rule.params
        found.declare(var, _of_param(rule.params[name]) if is_param else _of_input(rule, name))
    others = params[len(args) :]
    given = (
        [found[args[name]] for name in rule.inputs] if tangents else [types.UNKNOWN, types.SHAPE]
    )
    for var, model in zip(others, given, strict=False):
        found.declare(var, model._replace(value=None))
    return found


def types_of(rule: Rule, block: Block, tangents: bool = False) -> Types:
    found = declared_types(rule, block, block.params, tangents)
    found.infer(block.nodes)
    return found
