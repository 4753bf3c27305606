"""Forward mode, by each rule's `tangent`, or else by the transpose of its backward."""

from collections.abc import Sequence
from functools import cache, lru_cache, reduce

from ..errors import Position, UserError
from ..ir.builder import Builder, name_after, name_value
from ..ir.calls import Carrier, Differentiated, apart
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import (
    UNASSIGNED,
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Var,
    applications,
    reads,
    substituted,
    variables,
    walk,
)
from ..ir.liveness import prune
from ..ir.primitives import Kind, Primitive
from ..registry.portable import is_built_in
from ..registry.rule import Rule
from .activity import Use, data_arguments, data_of, no_rule, treatment
from .backwards import Setting, backward_graph, call_formula, masked_graph
from .inline import inline
from .reverse import differentiate


@cache
def is_multilinear(rule: Rule) -> bool:
    """Whether the rule's definition is one linear primitive, which reads each input once.

    A tangent can then take an array's place. A transpose would arrive there by a longer way.
    """
    graph = inline(rule.formulas.definition, definitions=True)
    # A tangent has its input's shape, so what is read from that shape stays the same.
    nodes = [
        x
        for x in graph.nodes
        if not isinstance(x, Apply) or data_of(x) or x.results == graph.results
    ]
    node = nodes[0] if len(nodes) == 1 + bool(rule.outputs) else None
    inputs = [graph.params[rule.arguments.index(name)] for name in rule.inputs]
    is_python = any(isinstance(x.op, External) for x in applications(rule.formulas.forward))
    if rule.formulas.frozen or is_python:
        return False
    if not isinstance(node, Apply) or not getattr(node.op, "linear", False) or rule.is_stop:
        return False
    return all(node.args.count(var) == 1 for var in inputs)


@lru_cache(maxsize=4096)
def _transposed(setting: Setting, slots: tuple[int, ...], is_open: bool) -> Block:
    """Takes what the backward takes, then a tangent for each slot; gives the output's tangent."""
    graph = differentiate(backward_graph(setting, slots), wrt=[-1], is_open=is_open)
    graph = prune(graph, graph.results[-1:])
    for var in variables(descendants(graph, graph.params[-len(slots) :], data_of)):
        var.name = ""  # these were named as cotangents
    return graph


@lru_cache(maxsize=4096)
def _stated(setting: Setting, slots: tuple[int, ...]) -> Block:
    """Takes the free arguments and values, then a tangent for each slot. The others are absent."""
    formula, builder = setting.rule.formulas.tangent, Builder()
    assert formula
    params, args = setting.open(builder, formula.params)
    dots = {slot: Var() for slot in slots}
    every = [dots.get(slot, Const(None)) for slot in range(len(setting.rule.inputs))]
    return prune(builder.block([*params, *dots.values()], builder.copy(formula, [*args, *every])))


@lru_cache(maxsize=4096)
def _in_place_of(setting: Setting, slot: int) -> Block:
    """Takes the free arguments and a tangent; gives the rule with that for one of its inputs."""
    rule, builder, tangent = setting.rule, Builder(), Var()
    params, args = setting.open(builder, rule.formulas.forward.params)
    inputs = [tangent if i == slot else x for i, x in enumerate(setting.inputs(builder, args))]
    given = [builder.primitive("pack", *inputs)] if rule.variadic else inputs
    named = dict(zip(rule.inputs, given, strict=True))
    moved = builder.emit(
        rule, [named.get(*pair) for pair in zip(rule.arguments, args, strict=True)]
    )
    return builder.block([*params, tangent], moved)


@cache
def _goes_by_its_forward(rule: Rule) -> bool:
    """Transposing a loop runs it first. A user's forward may lack rules, or kink apart."""
    backward = rule.formulas.backward
    loops = backward and any(isinstance(node, Loop) for node in walk(backward.nodes))
    return bool(loops and is_built_in(rule)) or (rule.variadic and not is_multilinear(rule))


@cache
def _is_affine(rule: Rule) -> bool:
    """Whether the forward only adds up linear steps, so that its own tangent is exact."""
    forward = inline(rule.formulas.forward)
    inputs = [forward.params[rule.arguments.index(name)] for name in rule.inputs]
    moving = descendants(forward, inputs, data_of)
    steps = [node for node in applications(forward) if node.results[0] in moving]

    def is_linear(node: Apply) -> bool:
        op, moves = node.op, [arg in moving for arg in node.args]
        assert isinstance(op, Primitive)
        if op.kind is Kind.ELEMENTWISE and sum(moves) > 1:
            return op.adds
        if op.adds or op.name == "divide":
            return moves[0] or op.adds
        use = treatment(op, node.args, moving)
        is_direct = isinstance(use, Use) and is_multilinear(use.rule)
        return is_direct or bool(op.transpose)

    is_primitive = any(node.op.name == rule.name for node in steps)
    is_plain = is_built_in(rule) and not (rule.formulas.frozen or rule.is_stop or is_primitive)
    return is_plain and not is_multilinear(rule) and all(map(is_linear, steps))


def _any_cotangent(builder: Builder, rule: Rule, out: Atom) -> Atom:
    """Any would do. Ones stay clear of a formula's own test for zero."""
    if not rule.outputs:
        return builder.primitive("ones_like", out)
    ones = [builder.primitive("ones_like", item) for item in builder.items(out) or ()]
    return builder.primitive("pack", *ones) if ones else out


class Tangents:
    """Copies a graph, adding the tangent of each value that depends on one that has a tangent.

    With `keep_rules` the copy is fit to be differentiated again: each rule's own backward applies.
    In a `whole` function, each rule's derivative stays one node. With neither, the copy reads
    values of regions that have ended; see `keep_values`.
    """

    def __init__(
        self, tangents: dict[Atom, Atom], keep_rules: bool = False, whole: bool = False
    ) -> None:
        self._whole = whole and not keep_rules
        self._is_module = not (whole or keep_rules)
        self.of = tangents
        self._keep_rules = keep_rules
        # A missing rule is an error only if the tangent is needed in the end.
        self.missing: dict[Var, UserError] = {}

    def or_zeros(self, builder: Builder, value: Atom) -> Atom:
        if value == UNASSIGNED:
            return value
        return self.of.get(value) or builder.primitive("zero_gradient", value)

    def finish(self, block: Block) -> Block:
        """The block without dead code, unless it needs a tangent that there is no rule for."""
        block = prune(block)
        for var in (x for x in (*reads(block.nodes), *block.results) if x in self.missing):
            assert isinstance(var, Var)
            raise self.missing[var]
        return block

    def copy(
        self,
        builder: Builder,
        block: Block,
        args: Sequence[Atom],
        values: dict[Var, Atom] | None = None,
    ) -> tuple[Atom, ...]:
        values = {} if values is None else values
        values.update(zip(block.params, args, strict=True))
        for node in block.nodes:
            results: Sequence[Atom]
            if isinstance(node, Apply):
                results = self._apply(builder, node, substituted(node.args, values))
            elif isinstance(node, If):
                results = self._branch(builder, node, values)
            else:
                results = self._loop(builder, node, values)
            for old, new in zip(node.results, results, strict=True):
                values[old] = new
                name_after(new, old)
                if new in self.of and old.name:
                    name_value(self.of[new], f"{old.name}_dot", old.pinned)
        return substituted(block.results, values)

    def _apply(self, builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        op, position = node.op, builder.visit(node.position)
        if isinstance(op, Carrier):
            out = apart(builder, args[0])
            self.of.update((out, self.of[x]) for x in args[1:] if x in self.of)
            return [out]
        if self.of.keys().isdisjoint(data_arguments(op, args)):
            return builder.emit(op, args, position)
        found = treatment(op, args, self.of)
        if isinstance(found, Block):
            return self.copy(builder, found, args)[: len(node.results)]
        if isinstance(found, Use):
            if _goes_by_its_forward(found.rule) or (self._is_module and _is_affine(found.rule)):
                return self.copy(builder, found.rule.formulas.forward, found.args)[:1]
            return [self._rule(builder, found, position)]
        known = len(builder.nodes)
        results = builder.emit(op, args, position)
        if isinstance(op, Differentiated):
            dots = {i: self.of[args[i]] for i in op.data(range(len(args))) if args[i] in self.of}
            self.of[results[0]] = op.push(builder, args, results[0], dots)
            return results
        for made in builder.nodes[known:]:  # none if it was folded into a value that is at hand
            assert isinstance(made, Apply)
            if not self.of.keys().isdisjoint(data_arguments(made.op, made.args)):
                moves = isinstance(made.op, Primitive) and made.op.transpose
                tangent = (
                    self._moved(builder, made) if moves else self._unknown(no_rule(op, position))
                )
                self.of.update(dict.fromkeys(made.results, tangent))
        return results

    def _unknown(self, error: UserError) -> Var:
        var = Var()
        self.missing[var] = error
        return var

    def _moved(self, builder: Builder, node: Apply) -> Atom:
        op, args = node.op, node.args
        if op.name == "item_of":
            return builder.primitive("getitem", self.of[args[0]], args[1])
        places = data_arguments(op, tuple(map(Const, range(len(args)))))
        moved = [
            self.or_zeros(builder, arg) if Const(i) in places else arg for i, arg in enumerate(args)
        ]
        return builder.emit(op, moved)[0]

    def _rule(self, builder: Builder, use: Use, position: Position | None) -> Atom:
        rule, inputs = use.rule, use.inputs(builder)
        values = builder.copy(rule.formulas.forward, use.args)
        if self._keep_rules:
            values = (*builder.emit(rule, use.args), *values[1:])
        # A value of its own, since the forward may hand back an input, which has its own tangent.
        out = builder.primitive("alias", values[0], Const(id(rule)), *use.args)
        if out in self.of:
            return out
        slots = [i for i, value in enumerate(inputs) if value in self.of]
        all_move = all(x in self.of or x == Const(None) for x in inputs)
        try:
            # Only a backward holds the checks that a second derivative needs at ties.
            if rule.formulas.tangent and all_move and not self._keep_rules:
                known = (*use.args, *values)
                setting, moving = Setting.of(rule, known, len(inputs)), [inputs[i] for i in slots]
                graph = _stated(setting, tuple(slots))
                self.of[out] = self._term(builder, rule, graph, setting.free(known, inputs), moving)
            elif is_multilinear(rule):
                setting = Setting.of(rule, use.args, len(inputs))
                free = setting.free(use.args, inputs)
                terms = [
                    self._term(builder, rule, _in_place_of(setting, slot), free, [inputs[slot]])
                    for slot in slots
                ]
                self.of[out] = reduce(lambda *pair: builder.primitive("add", *pair), terms)
            else:
                self.of[out] = self._by_transposing(builder, use, inputs, values, slots)
        except UserError as error:
            cause = f"the backward of {rule.name} cannot be transposed: {error.message}"
            self.of[out] = self._unknown(UserError(cause, position))
        return out

    def _term(
        self,
        builder: Builder,
        rule: Rule,
        graph: Block,
        args: Sequence[Atom],
        moving: Sequence[Atom],
    ) -> Atom:
        """A part of the output's tangent, in which an entry that stands still adds exactly 0."""
        graph = masked_graph(graph, len(moving), self._whole)
        args = [*args, *(builder.primitive("like", self.of[value], value) for value in moving)]
        if self._whole:
            return call_formula(builder, f"{rule.name}_tangent", graph, args)[0]
        return builder.copy(graph, args)[0]

    def _by_transposing(
        self,
        builder: Builder,
        use: Use,
        inputs: Sequence[Atom],
        values: Sequence[Atom],
        slots: list[int],
    ) -> Atom:
        known, names = (*use.args, *values), list(use.rule.inputs)
        setting = Setting.of(use.rule, known, len(inputs))
        args = [*setting.free(known, inputs), _any_cotangent(builder, use.rule, values[0])]

        def term(inner: Builder, *chosen: int) -> Atom:
            moving = [inputs[slot] for slot in chosen]
            graph = _transposed(setting, chosen, self._is_module)
            return self._term(inner, use.rule, graph, args, moving)

        optional = use.rule.declaration.spec.optional
        uncertain = [slot for slot in slots if optional and names[slot] in optional]
        certain = [slot for slot in slots if slot not in uncertain]
        zeros, add = ("zero_gradient", "accumulate") if use.rule.outputs else ("zeros_like", "add")
        total = term(builder, *certain) if certain else builder.primitive(zeros, values[0])
        for slot in uncertain:
            absent = builder.primitive("is_none", inputs[slot])
            given = builder.arm(absent, False)
            more = given.block((), [given.primitive(add, total, term(given, slot))])
            (total,) = builder.join(absent, Block((), (), (total,)), more)
        return total

    def _branch(self, builder: Builder, node: If, values: dict[Var, Atom]) -> Sequence[Atom]:
        (condition,) = substituted([node.condition], values)
        truth = builder.decided(condition)
        if truth is not None:
            return self.copy(builder, node.then if truth else node.orelse, (), values)
        builders = builder.arm(condition, True), builder.arm(condition, False)
        arms = (
            self.copy(builders[0], node.then, (), values),
            self.copy(builders[1], node.orelse, (), values),
        )
        active = [i for i in range(len(node.results)) if any(x[i] in self.of for x in arms)]
        then, orelse = (
            inner.block((), [*arm, *(self.or_zeros(inner, arm[i]) for i in active)])
            for inner, arm in zip(builders, arms, strict=True)
        )
        results, tangents = [Var() for _ in node.results], [Var() for _ in active]
        builder.add(If(condition, then, orelse, (*results, *tangents)))
        self.of.update(zip((results[i] for i in active), tangents, strict=True))
        return results

    def _loop(self, builder: Builder, node: Loop, values: dict[Var, Atom]) -> Sequence[Atom]:
        items, *initial = substituted([node.items, *node.initial], values)
        active = [i for i, atom in enumerate(initial) if atom in self.of]
        while True:
            inner, (item, *carried) = Builder(builder), (x.twin() for x in node.body.params)
            tangents = [Var(f"{carried[i].name or 'value'}_dot", carried[i].pinned) for i in active]
            self.of.update(zip((carried[i] for i in active), tangents, strict=True))
            if items in self.of:
                message = (
                    "there is no gradient rule for a loop over an array yet; loop over a range"
                )
                self.of[item] = self._unknown(UserError(message))
            ends = self.copy(inner, node.body, (item, *carried), values)
            after = [i for i, atom in enumerate(ends) if i in active or atom in self.of]
            if after == active:
                break
            active = after
        next_tangents = [self.or_zeros(inner, ends[i]) for i in active]
        body = inner.block((item, *carried, *tangents), (*ends, *next_tangents))
        start = (*initial, *(self.or_zeros(builder, initial[i]) for i in active))
        results, totals = [Var() for _ in carried], [var.twin() for var in tangents]
        builder.add(Loop(items, start, body, (*results, *totals), node.conditional))
        self.of.update(zip((results[i] for i in active), totals, strict=True))
        return results
