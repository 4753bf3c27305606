"""Parses each formula of a rule with the names that it may use."""

from collections.abc import Callable, Sequence

from ..errors import UserError, suggestion
from ..ir.builder import Builder, rewritten
from ..ir.graph import Apply, Atom, Block, Const, Var, variables
from ..ir.liveness import prune
from ..syntax.expressions import Variables
from ..syntax.source import Names, Source, conjuncts, read_formula
from ..syntax.statements import parse_formula
from .rule import Condition, Formulas, Rule

NamesFor = Callable[[Source], Names]


def parse_formulas(rule: Rule, names_for: NamesFor) -> Formulas:
    """All the graphs of a rule."""
    declaration, spec = rule.declaration, rule.declaration.spec

    def graph(source: Source, is_output: bool = False) -> Block:
        block, _ = _with_named_values(rule, source, names_for, is_output)
        return prune(block, block.results[:1])

    definition = declaration.source(spec.definition, "definition")
    forward_source = declaration.source(spec.forward, "forward") if spec.forward else definition
    forward, named = _with_named_values(rule, forward_source, names_for, is_output=True)
    domain = conjuncts(declaration.source(spec.domain, "domain")) if spec.domain else []
    shape = spec.output_shape and declaration.source(spec.output_shape, "output_shape")
    backward = None if spec.backward is None else _backward(rule, spec.backward, named, names_for)
    if backward and spec.matrices:
        backward = _between_matrices(backward, names_for(definition))
    return Formulas(
        graph(definition, is_output=True),
        forward,
        backward,
        graph(shape) if shape else None,
        tuple(Condition(source.text, graph(source)) for source in domain),
        tuple(_kink(rule, condition, names_for) for condition in spec.kinks),
        tuple(
            Condition(name, graph(source))
            for name, text in spec.limits.items()
            for source in conjuncts(declaration.source(text, "limits", name))
        ),
        tuple(
            Condition(name, graph(declaration.source(text, "frozen", name)))
            for name, text in spec.frozen.items()
            if not rule.is_stop
        ),
        _tangent(rule, spec.tangent, named, names_for) if spec.tangent else None,
    )


def _between_matrices(block: Block, names: Names) -> Block:
    """The graph with each `@` as the rule whose gradient has no cases for vectors."""

    def rewrite(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        op = names.builtin("matrix_product") if node.op.known_as == "matmul" else node.op
        return builder.emit(op, args, node.position)

    return rewritten(block, rewrite)


def _kink(rule: Rule, condition: str, names_for: NamesFor) -> Condition:
    declaration, key = rule.declaration, ("kinks", condition)
    scope: Variables = {name: Var(name) for name in (*rule.arguments, "out", "g")}
    builder = Builder()
    holds, value = (
        parse_formula(source, names_for(source), builder, dict(scope))
        for source in (
            read_formula(condition, declaration.locate(key, False)),
            declaration.source(declaration.spec.kinks[condition], *key),
        )
    )
    gradients = builder.items(value) or (value,)
    if rule.variadic or len(gradients) != len(rule.inputs):
        message = f"a kink must give one gradient for each of {', '.join(rule.inputs)}"
        raise declaration.error("*operands takes no `kinks`" if rule.variadic else message, *key)
    params = list(variables(scope.values()))
    return Condition(condition, prune(builder.block(params, [holds, *gradients])))


def _visible(source: Source, scope: Variables) -> Variables:
    """A Python function sees the values that it names as parameters."""
    if source.parameters is None:
        return dict(scope)
    for name in source.parameters:
        if name not in scope:
            raise UserError(
                f"this function's parameters must be among {', '.join(scope)}, "
                f"not '{name}'{suggestion(name, scope)}",
                source.locate(source.statements[0]),
            )
    return {name: scope[name] for name in source.parameters}


def _with_named_values(
    rule: Rule, source: Source, names_for: NamesFor, is_output: bool
) -> tuple[Block, list[str]]:
    arguments = {name: Var(name) for name in rule.arguments}
    builder, scope = Builder(), _visible(source, dict(arguments))
    value = parse_formula(source, names_for(source), builder, scope)
    named = {name: atom for name, atom in scope.items() if atom is not arguments.get(name)}
    if "g" in named or named.get("out", value) != value:
        message = "'g' and 'out' are the cotangent and the output; choose another name"
        raise UserError(f"{rule.name}: {message}", source.locate(source.statements[0]))
    if is_output and rule.outputs:
        fields = tuple(name for name in rule.outputs if not name.startswith("*"))
        value = builder.primitive("named_outputs", value, Const(fields))
    return builder.block(list(arguments.values()), [value, *named.values()]), list(named)


def _tangent(rule: Rule, text: str, named: list[str], names_for: NamesFor) -> Block:
    names = [*rule.arguments, "out", *named, *(f"{name}_dot" for name in rule.inputs)]
    builder, params = Builder(), [Var(name) for name in names]
    source = rule.declaration.source(text, "tangent")
    value = parse_formula(source, names_for(source), builder, dict(zip(names, params, strict=True)))
    return prune(builder.block(params, [value]))


def _backward(rule: Rule, texts: dict[str, str], named: list[str], names_for: NamesFor) -> Block:
    declaration = rule.declaration
    names = [*rule.arguments, "out", *named, "g", *(["slot"] if rule.variadic else [])]
    params = [Var(name) for name in names]
    scope: Variables = dict(zip(names, params, strict=True))
    builder = Builder()

    def parse(name: str) -> Atom:
        source = declaration.source(texts[name], "backward", name)
        return parse_formula(source, names_for(source), builder, _visible(source, scope))

    if "" not in texts:
        for name in texts:
            if name not in rule.inputs:
                message = f"'{name}' is not an input{suggestion(name, rule.inputs)}"
                raise declaration.error(message, "backward", name)
        for name in rule.inputs:
            if name not in texts:
                raise declaration.error(f"the gradient of '{name}' is missing", "backward")
        return prune(builder.block(params, [parse(name) for name in rule.inputs]))
    value = parse("")
    gradients = builder.items(value) or (value,)
    if len(gradients) != len(rule.inputs):
        raise declaration.error(
            f"this must give one gradient for each of {', '.join(rule.inputs)}, "
            f"but gives {len(gradients)}",
            "backward",
        )
    return prune(builder.block(params, gradients))
