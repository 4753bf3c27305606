"""Reads a call of a compiled function's method, inside another function that is compiled."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any

import numpy as np

from ..errors import UserError
from ..frontend.ambiguity import settle_joins
from ..frontend.attributes import get_attribute, set_attribute
from ..frontend.context import Context
from ..frontend.objects import bind_call
from ..frontend.operands import IDENTITY
from ..frontend.sharing import Region
from ..frontend.signatures import Keywords
from ..frontend.sorts import Sort
from ..frontend.state import now
from ..frontend.values import NONE, Cell, Closure, Instance, Keyed, Known, Listed, Tupled, Value
from ..ir import types
from ..ir.builder import Builder
from ..ir.calls import closed
from ..ir.external import External
from ..ir.graph import Atom, Var, applications
from ..ir.types import Is, Type
from ..targets.methods import EXTRA, OF_ONE_NUMBER
from ..transforms.nested import Nested
from .derivatives import acts
from .preparation import for_derivatives
from .requests import Options
from .seeds import direction_type, unit
from .variants import Variants

Build = Callable[[Iterator[Value]], Value]  # puts values in the places of another's arrays


def _taken_apart(
    context: Context, value: Value, with_numbers: bool = True
) -> tuple[list[Value], Build]:
    """The arrays in a value, with its constant numbers if they are asked for."""
    content = value if isinstance(value, Tupled | Instance) else context.content(value)
    if isinstance(content, Instance) and is_dataclass(content.kind):
        items = {x.name: get_attribute(context, value, x.name) for x in fields(content.kind)}
    elif isinstance(content, Keyed):
        items = {key: content.items[key] for key in sorted(content.items, key=repr)}
    elif isinstance(content, Tupled | Listed):
        items = dict[Any, Value](enumerate(content.items))
    elif isinstance(value, Known) and not (with_numbers and type(value.obj) in (float, complex)):
        return [], lambda _: value
    else:
        return [value], next
    parts = {key: _taken_apart(context, item, with_numbers) for key, item in items.items()}

    def build(found: Iterator[Value]) -> Value:
        made = {key: part(found) for key, (_, part) in parts.items()}
        if isinstance(content, Instance):
            record = Instance(content.kind)
            for name, item in made.items():
                set_attribute(context, record, name, item, is_raw=True)
            return record
        if isinstance(content, Tupled):
            return replace(content, items=(*made.values(),))
        if isinstance(content, Keyed):
            return Cell(Keyed({key: made[key] for key in content.items}), Region())
        return context.new_list([*made.values()])

    return [x for leaves, _ in parts.values() for x in leaves], build


def _input_type(given: Sequence[Type]) -> Type:
    (known,) = given
    if known.is_floating or known.is_(Is.DICT):
        return known
    return direction_type(known) if known.is_(Is.NUMERIC) else types.UNKNOWN


_INPUT = External(template="as_input(_0)", noun="input", meaning=IDENTITY, gives=_input_type)


def _as_input(context: Context, value: Value) -> Value:
    """An integer gets a gradient too, and a list of numbers counts as an array."""
    items = context.items(value) if isinstance(value, Cell) else None
    if items and all(context.sort(x) in (Sort.SCALAR, Sort.INTEGER) for x in items):
        return context.call(np.array, value)
    return Known(float(value.obj)) if isinstance(value, Known) and type(value.obj) is int else value


class _Call:
    """One call's graph, which is read with new variables for its inputs.

    So no gradient passes through another argument, even if that is the same array.
    """

    def __init__(
        self,
        context: Context,
        function: Any,
        options: Options,
        given: dict[str, Value],
        keywords: Iterable[str],
    ) -> None:
        self._context, names = context, options.inputs([*given])
        inputs = [_as_input(context, given[name]) for name in names]
        leaves, self._inputs = _taken_apart(
            context, inputs[0] if options.is_bare else Tupled((*inputs,))
        )
        if not leaves:
            raise UserError(f"{', '.join(names)} holds no number to differentiate for")
        atoms = [context.emit(_INPUT, context.hold(leaf))[0] for leaf in leaves]
        self._sorts = [
            x if x in (Sort.ARRAY, Sort.UNKNOWN, Sort.LIST, Sort.DICT) else Sort.NUMERIC
            for x in map(context.sort, leaves)
        ]
        params, inner = (
            [Var(names[0] * (len(atoms) == 1), pinned=True) for _ in atoms],
            Builder(context.builder),
        )
        for param, atom in zip(params, atoms, strict=True):
            context.facts.declare(param, context.facts.type_of(atom)._replace(value=None))
        with context.state.attempt(), context.inside(inner):
            own = self.like_inputs(params)
            given = given | dict(
                zip(
                    names,
                    own.items if isinstance(own, Tupled) and not options.is_bare else [own],
                    strict=True,
                )
            )
            words = {name: given.pop(name) for name in keywords}
            result = context.call(function, *given.values(), **words)
            aux: Value = NONE
            if options.has_aux:
                if len(pair := context.items(result) or ()) != 2:
                    raise UserError("with has_aux, the function must end in `return value, aux`")
                result, aux = pair[0], pair[1]
            outputs, self._outputs = _taken_apart(context, result)
            others, self._aux = _taken_apart(context, aux, with_numbers=False)
            self.is_list, self.is_one = (
                isinstance(context.content(result), Listed),
                outputs == [result],
            )
            self._result_sorts = [*map(context.sort, (*outputs, *others))]
            graph, free = closed(inner.block(params, [*map(context.hold, (*outputs, *others))]))
        graph = for_derivatives(settle_joins(graph), range(len(params)), twice=True)
        self.nested, self._args = Nested(graph, len(params), len(outputs)), [*atoms, *free]

    def like_inputs(self, atoms: Iterable[Atom]) -> Value:
        return self._inputs(map(self._context.value, atoms, self._sorts))

    def like_outputs(self, atoms: Iterable[Atom]) -> Value:
        return self._outputs(map(self._context.value, atoms, self._result_sorts))

    def run(
        self, derivative: Nested, seeds: Value | None = None
    ) -> tuple[Sequence[Atom], Value, Value]:
        """What a derivative gives of its own, then the output, and the aux."""
        context, count = self._context, len(self.nested.graph.results)
        leaves = _taken_apart(context, _as_input(context, seeds))[0] if seeds else []
        given = [context.emit(_INPUT, context.hold(x))[0] for x in leaves]
        if len(given) + len(self._args) != len(derivative.graph.params):
            raise UserError("write out a tangent or a cotangent for each array, in the same form")
        found = context.builder.copy(derivative.graph, [*self._args, *given])
        values = map(context.value, found[-count:], self._result_sorts)
        return found[: derivative.outputs], self._outputs(values), self._aux(values)

    def blocks(self, atoms: Sequence[Atom], is_hessian: bool) -> Value:
        context, found = self._context, (self._context.value(x, Sort.ARRAY) for x in atoms)
        rows = [self._inputs(found) for _ in range(len(atoms) // self.nested.count)]
        if self.is_list and not is_hessian and isinstance(rows[0], Cell):  # a vector, as outside
            return context.call(np.array, context.new_list(rows))
        return (self._inputs if is_hessian else self._outputs)(iter(rows))


def read_method(
    context: Context, variants: Variants, name: str, args: Sequence[Value], keywords: Keywords
) -> Value:
    if not variants.source:
        raise UserError("this compiled function was unpickled, so its source is not at hand")
    function, options = variants.source
    if name == "forward":
        return context.call(function, *args, **keywords)
    if name.startswith("sparse"):
        raise UserError(f"{name} cannot be differentiated; call {name.removeprefix('sparse_')}")
    signature = variants.signature(name)
    bound = bind_call(signature, name, args, keywords)
    if (
        name in ("vjp", "backward")
        and "wrt" in bound.kwargs
        and "wrt" not in variants.signature("forward").parameters
    ):
        raise UserError("choose wrt where the inner function is compiled, not in this call")
    own = {x: signature.parameters[x] for x in variants.signature("forward").parameters}
    if any(x.kind in (x.VAR_POSITIONAL, x.VAR_KEYWORD) for x in own.values()):
        raise UserError("name each parameter of the inner function, in place of `*`")
    given = {
        x: bound.arguments.get(x) or context.lift(own[x].default, x, is_global=True) for x in own
    }
    extra = bound.args[EXTRA[name][1]] if name in EXTRA else None
    call = _Call(
        context, function, options, given, [x for x in own if own[x].kind is own[x].KEYWORD_ONLY]
    )
    return _derivative(
        context, call, name, extra, options.has_aux, variants.title.partition(",")[0]
    )


def _derivative(
    context: Context, call: _Call, name: str, extra: Value | None, has_aux: bool, title: str
) -> Value:
    nested = call.nested
    if name in OF_ONE_NUMBER and not call.is_one:
        raise UserError(f"{name} needs one real number, but {title} returns several")
    if name in ("vjp", "jacobian", "hessian") and any(map(acts, applications(nested.graph))):
        raise UserError(f"here {name} runs {title} several times, so that must not print or draw")

    def with_aux(aux: Value, *values: Value) -> Value:
        found = (*values, aux) if has_aux else values
        return Tupled(found) if len(found) > 1 else found[0]

    def pulled(given: list[Value], _: Keywords) -> Value:
        return call.like_inputs(call.run(nested.reverse(), *given)[0])

    if name == "backward" and extra:
        return pulled([extra], {})
    if name == "vjp":
        _, out, aux = call.run(nested)
        return with_aux(aux, out, Closure(pulled, (call,), now()))
    if name == "jvp":
        moved, out, aux = call.run(nested.forward(), extra)
        return with_aux(aux, out, call.like_outputs(moved))
    if name == "jacobian":
        blocks, _, aux = call.run(nested.jacobian())
        return with_aux(aux, call.blocks(blocks, is_hessian=False))
    gradient = nested.reverse(unit(title))
    if name == "hessian":
        blocks, _, aux = call.run(gradient.jacobian(by_columns_only=True))
        return with_aux(aux, call.blocks(blocks, is_hessian=True))
    if extra:
        return call.like_inputs(call.run(gradient.forward(), extra)[0])
    found, out, aux = call.run(gradient)
    if name == "grad":
        return with_aux(aux, call.like_inputs(found))
    return Tupled((with_aux(aux, out), call.like_inputs(found)))
