"""The pattern of a derivative's nonzero entries, from its typed graph.

One graph finds the pattern, on the sets of `support/dependence.py`. Another notes all that the
first one reads, which tells cheaply whether a pattern still holds.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import reduce

from ..errors import UserError
from ..ir import shapes
from ..ir import types as lattice
from ..ir.builder import Builder
from ..ir.container_types import PATH
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import (
    UNASSIGNED,
    Apply,
    Atom,
    Block,
    Const,
    If,
    Node,
    Var,
    operands,
    substituted,
    variables,
    walk,
    with_regions,
)
from ..ir.inference import Types
from ..ir.liveness import prune
from ..ir.primitives import Primitive, primitive_of
from ..ir.type_rules import fixed
from ..ir.types import Holds, Is, Type
from .batching import support_call
from .varying import JOINING, Varying, emit_step, entries_read

_DRAWN = "a random draw decides which entries depend on which; draw outside the function"
_NOTE = External(template="_0.append(structure_of(_1))", effect=True, discrete=True)


def _sets_type(known: Type) -> Type:
    known = lattice.lasting(known)
    if known.is_(Is.NUMERIC):
        return Type(Is.ARRAY if known.least_rank else Is.NUMPY, lattice.FLOAT64, known.shape)
    items = known.items and tuple(map(_sets_type, known.items))
    kind = known.kind | Is.NUMPY * known.may_be(Is.NUMERIC) | Is.LIST * known.may_be(Is.TUPLE)
    return Type(kind, items=items, keys=known.keys, item=known.item and _sets_type(known.item))


class Sparsity:
    """The graph's first `count` results are the derivative's, and its last param takes the seeds.

    `inputs` and `draws` are the values that change from call to call, and the steps that do.
    """

    def __init__(
        self,
        graph: Block,
        types: Types,
        count: int,
        inputs: Collection[Atom],
        draws: Collection[Apply],
    ) -> None:
        self._varying, self._types, self._draws = Varying(graph, types, count), types, draws
        self._graph, drawn = self._varying.graph, [x for node in draws for x in node.results]
        self._drawn = descendants(self._graph, drawn, entries_read)
        self._unsteady = self._drawn | descendants(self._graph, inputs, entries_read)
        self._values: dict[Var, Atom] = {}

    def _is_selection(self, node: Apply) -> bool:
        """Whether it chooses by a mask that, like an index, is data."""
        mask = node.args[0]
        is_steady = mask not in self._unsteady and mask not in self._varying
        return node.op.name == "where" and is_steady and self._types[mask].dtype.holds == Holds.BOOL

    def _spreading(self, node: Apply) -> list[int]:
        """The places of an elementwise step's other arguments that may give it more entries."""
        op, types = primitive_of(node), self._types
        own = shapes.broadcast(types[x].shape for x in node.args if x in self._varying)
        others = [i for i, x in enumerate(node.args) if x not in self._varying]
        return [
            i
            for i in others
            if not (op.shared_places or shapes.covers(own, types[node.args[i]].shape))
        ]

    def _quietly(self, node: Apply) -> Primitive:
        """A step that prints or draws is left out, unless the form of its value is needed."""
        op = primitive_of(node)
        return replace(op, effect=False) if isinstance(op, External) and node in self._draws else op

    # The pattern

    def pattern(self) -> Block:
        """It takes links for seeds, and gives sets."""
        builder, params = Builder(), [x.twin() for x in self._graph.params]
        self._links = params[-1]
        return prune(
            builder.block(params, builder.copy(self._graph, params, self._linked, self._values))
        )

    def _call(self, builder: Builder, function: str, like: Atom, *args: Atom) -> Atom:
        return support_call(builder, function, args, _sets_type(self._types[like]), noun="sets")

    def _as_sets(self, builder: Builder, old: Atom, value: Atom) -> Atom:
        if old in self._varying or old == UNASSIGNED:
            return value
        known = self._types[old]
        if known.rank == 0 and known.is_fixed:
            return Const(0.0)
        return support_call(
            builder, "link_none", [value], _sets_type(known), fresh=True, noun="sets"
        )

    def _linked(self, builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        op, varying, links = primitive_of(node), self._varying, self._links
        if node is varying.seeding:
            known = Type(Is.TUPLE, items=tuple(_sets_type(self._types[x]) for x in node.results))
            template = f"link_inputs({', '.join(f'_{i}' for i in range(len(args)))})"
            return builder.emit(
                External(
                    template=template, results=len(node.results), unpacks=True, gives=fixed(known)
                ),
                args,
            )
        if op is JOINING:
            return [self._as_sets(builder, node.args[0], args[0])]
        if varying.values.isdisjoint(node.results):
            return builder.emit(self._quietly(node), args, node.position)
        places, result = range(len(args)), node.results[0]
        held = [i for i in op.values_read(places) if node.args[i] in varying]
        if op.by_entry:
            return [self._by_entry(builder, node, args, held)]
        entries = op.entries(places)
        if {*held} <= {*entries} and (op.moves or (op.links and op.transpose)):
            args = tuple(
                self._as_sets(builder, node.args[i], x) if i in entries else x
                for i, x in enumerate(args)
            )
            if op.moves:
                return builder.emit(op, args)
            if op.changes:
                total, index, more = args
                steps = (
                    index
                    if self._types[node.args[1]].keys == PATH
                    else builder.primitive("pack", index)
                )
                return [builder.primitive(op.links, total, links, steps, more)]
            return [self._call(builder, op.links, result, links, Const(0), *args)]
        is_linear = len(held) == 1 and held[0] in entries
        if is_linear and op.links and (operands_ := self._with_slot(builder, node, args, held[0])):
            return [self._call(builder, op.links, result, links, *operands_)]
        still = [
            builder.primitive("zero_gradient", x) if i in held else x for i, x in enumerate(args)
        ]
        likes, sets = emit_step(builder, op, still), [args[i] for i in held]
        if is_linear and op.lane is not None:
            axis = args[op.places[op.lane]] if isinstance(op.lane, str) else Const(op.lane)
            return [self._call(builder, "link_lanes", result, links, *likes, *sets, axis)]
        return [
            self._call(builder, "link_all", *pair[:1], links, pair[1], *sets)
            for pair in zip(node.results, likes, strict=True)
        ]

    def _with_slot(
        self, builder: Builder, node: Apply, args: Sequence[Atom], place: int
    ) -> list[Atom] | None:
        """The place of the one operand that holds sets, and then the arguments."""
        op = primitive_of(node)
        known = (self._types[x] for x in node.args)
        if op.name == "dot" and not all(x.rank_is_known and x.least_rank in (1, 2) for x in known):
            return None
        if "operands" not in op.places:
            return [Const(place), *args]
        items = self._varying.items(node.args[place]) or ()
        slots = [i for i, x in enumerate(items) if x in self._varying]
        written = builder.primitive("pack", *substituted(items, self._values))
        return [Const(slots[0]), *args[:-1], written] if len(slots) == 1 else None

    def _by_entry(
        self, builder: Builder, node: Apply, args: Sequence[Atom], held: Sequence[int]
    ) -> Atom:
        result = node.results[0]
        if self._is_selection(node):
            choices = (args[i] if i in held else Const(0.0) for i in (1, 2))
            sets = builder.primitive("where", args[0], *choices)
        else:
            sets = reduce(
                lambda *pair: self._call(builder, "link_sum", result, self._links, Const(0), *pair),
                (args[i] for i in held),
            )
        sizes = [builder.primitive("shape", args[i]) for i in self._spreading(node)]
        return self._call(builder, "link_spread", result, sets, *sizes) if sizes else sets

    # What it depends on

    def structure(self) -> Block:
        """It takes a list for seeds, and adds to that. Its tangents are zeros, and mostly dead."""
        graph = self._noting(self._graph, self._graph.params[-1])
        return prune(replace(graph, results=()))

    def _read_by(self, builder: Builder, node: Node) -> Sequence[Atom]:
        """What the pattern reads, beside sets, to get through a node."""
        if node is self._varying.seeding:
            return operands(node)[1:]
        if not isinstance(node, Apply):
            has_sets = any(x in self._varying for inner in walk([node]) for x in inner.results)
            return operands(node)[: isinstance(node, If) and has_sets]
        op = primitive_of(node)
        if self._varying.values.isdisjoint(node.results):
            return ()
        if op.by_entry:
            sizes = [builder.primitive("shape", node.args[i]) for i in self._spreading(node)]
            return [*node.args[: self._is_selection(node)], *sizes]
        others = [x for x in variables(node.args) if x not in self._varying]
        is_unknown = isinstance(op, External) and op is not JOINING
        return [*others, *node.results] if is_unknown else others

    def _decides(self, node: Node, value: Var) -> bool:
        """Whether the pattern reads the value's entries, and not only its form."""
        if not isinstance(node, Apply):
            return True
        named = dict(zip(primitive_of(node).places, node.args, strict=False))
        is_index = value in (named.get("index"), named.get("indices"))
        return is_index or not self._types[value].dtype.holds & Holds.FLOAT

    def _noting(self, block: Block, notes: Var, in_loop: bool = False) -> Block:
        builder = Builder()
        for node in block.nodes:
            if node is self._varying.seeding:
                for result, model in zip(node.results, operands(node)[1:], strict=True):
                    builder.add(Apply(builder.named("zero_gradient"), (model,), (result,)))
            elif isinstance(node, Apply) and node.op is JOINING:
                builder.add(
                    replace(
                        node,
                        op=builder.named(
                            "asarray" if self._types[node.args[0]].is_(Is.NUMERIC) else "writable"
                        ),
                    )
                )
            elif isinstance(node, Apply):
                builder.add(replace(node, op=self._quietly(node)))
            else:
                has_sets = any(x in self._varying for inner in walk([node]) for x in inner.results)
                repeats = has_sets and not isinstance(node, If)
                builder.add(with_regions(node, lambda x, r=repeats: self._noting(x, notes, r)))  # type: ignore[misc]
            for value in variables(self._read_by(builder, node)):
                if value in self._drawn and self._decides(node, value):
                    raise UserError(
                        _DRAWN,
                        getattr(node, "position", None),
                    )
                if builder.first(("noted", value), mine := Var()) is mine:
                    builder.emit(_NOTE, [notes, value])
        if in_loop:  # which counts the trips
            builder.emit(_NOTE, [notes, Const(None)])
        return builder.block(block.params, block.results)
