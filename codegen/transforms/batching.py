"""Makes the typed graph of a derivative carry many directions at once, along a last axis.

What does not depend on the directions, which is all of the forward, is still computed once.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ..ir import shapes
from ..ir import types as lattice
from ..ir.batch_rules import longer_shape, with_new_axis
from ..ir.builder import Builder, name_value
from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Const, Loop, Var, substituted, walk
from ..ir.inference import Types
from ..ir.liveness import prune
from ..ir.primitives import primitive_of
from ..ir.type_rules import fixed, of_size
from ..ir.types import Is, Type
from .factoring import Factoring
from .varying import JOINING, Varying, emit_step

_COUNT = shapes.size_of("directions")


def _batched_type(known: Type) -> Type:
    """It has no symbol that holds only within the graph that it was inferred for."""
    known = lattice.lasting(known)
    if known.is_(Is.NUMERIC):
        sizes = known.sizes
        dtype = known.dtype if known.is_(Is.NUMPY) else known.dtype._replace(precision=None)
        return Type(Is.ARRAY, dtype, None if sizes is None else shapes.Shape((*sizes, _COUNT)))
    kind = known.kind & ~Is.NUMERIC | Is.ARRAY * known.may_be(Is.NUMERIC)
    items = known.items and tuple(map(_batched_type, known.items))
    return Type(kind, items=items, keys=known.keys, item=known.item and _batched_type(known.item))


def support_call(
    builder: Builder, function: str, args: Sequence[Atom], gives: Type, **traits: Any
) -> Atom:
    template = f"{function}({', '.join(f'_{i}' for i in range(len(args)))})"
    traits.setdefault("noun", "moved")
    op = External(template=template, gives=fixed(gives), **traits)
    return builder.emit(op, args)[0]


class _Step:
    """See `batch_rules.Step`."""

    def __init__(
        self, whole: "_Batcher", builder: Builder, node: Apply, args: Sequence[Atom]
    ) -> None:
        self._whole, self.node = whole, node
        self.in_loop, self.fuses = node in whole.in_loops, whole.fuses
        self.builder, self.op, self.args, self.count = (
            builder,
            primitive_of(node),
            args,
            whole.count,
        )
        self.types: Sequence[Type] = [whole.types[x] for x in node.args]
        self.result = whole.types[node.results[0]] if node.results else lattice.UNKNOWN
        self.batched: Sequence[int] = [i for i, x in enumerate(node.args) if x in whole.varying]

    def with_directions(self, place: int, as_model: bool = False) -> Atom:
        if place in self.batched:
            return self.args[place]
        return self._whole.repeated(self.builder, self.node, place, self.args[place], as_model)

    def items(self, place: int) -> Sequence[tuple[Atom, bool]] | None:
        whole, items = self._whole, self._whole.varying.items(self.node.args[place])
        if items is None:
            return None
        return [
            *zip(substituted(items, whole.values), (x in whole.varying for x in items), strict=True)
        ]

    def call(self, function: str, *args: Atom, like: Type | None = None) -> Atom:
        known = _batched_type((like or self.result)._replace(kind=Is.ARRAY))
        known = known._replace(dtype=known.dtype._replace(precision=None))
        return support_call(self.builder, function, args, known, fresh=True, gives_array=True)

    def setting(self, function: Callable[..., Any], *args: Atom) -> Atom:
        constants = [x.value for x in args if isinstance(x, Const)]
        if len(constants) == len(args):
            return Const(function(*constants))
        return support_call(
            self.builder, function.__name__, args, lattice.UNKNOWN, discrete=True, noun="setting"
        )


class _Batcher:
    def __init__(self, varying: Varying, fuses: bool) -> None:
        self.varying, self.types, self.fuses = varying, varying.types, fuses
        self.values: dict[Var, Atom] = {}
        self.count: Atom = Const(1)
        self.seeds: set[Atom] = set()
        self._factoring = Factoring(self.seeds)
        loops = (x for x in walk(varying.graph.nodes) if isinstance(x, Loop))
        self.in_loops = {x for loop in loops for x in walk(loop.body.nodes)}

    def rewrite(self, builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
        if node is self.varying.seeding:
            return self._start(builder, node, args)
        if node.op is JOINING:
            return [self.repeated(builder, node, 0, args[0])]
        step = _Step(self, builder, node, args)
        if not step.batched:
            return builder.emit(node.op, args, node.position)
        if not any(x in self.varying for x in node.results):
            return self._measure(step)
        op = step.op
        if (op.reads_item or op.rearranges or op.name == "unpack") and node.args[0] in self.seeds:
            self.seeds.update(node.results)
        if found := self._factoring.result(step, node):
            return [found]
        return (op.batch and op.batch(step)) or self._one_by_one(step)

    def _start(self, builder: Builder, node: Apply, args: Sequence[Atom]) -> Sequence[Atom]:
        known = Type(
            Is.TUPLE, items=(of_size(_COUNT), *(_batched_type(self.types[x]) for x in node.results))
        )
        template = f"directions({', '.join(f'_{i}' for i in range(len(args)))})"
        op = External(
            template=template,
            results=len(args),
            unpacks=True,
            gives=fixed(known),
            effect=True,
            discrete=True,
        )
        self.count, *found = builder.emit(op, args)
        name_value(self.count, "count", pinned=True)
        self.seeds.update(node.results)
        return found

    def repeated(
        self, builder: Builder, node: Apply, place: int, value: Atom, as_model: bool = False
    ) -> Atom:
        """An argument without directions, the same in each."""
        known, emit = self.types[node.args[place]], builder.primitive
        like = builder.made_by(value, "zero_gradient")
        if known.items == () or known.is_(Is.NONE):
            return value
        if like and builder.made_by(like[0], "pack_list") == ():
            return emit("pack_list")
        is_plain, gives = self.fuses or node in self.in_loops, _batched_type(known)
        zeros = (
            (Const(()), Const(None))
            if value in (Const(0), Const(0.0))
            else builder.made_by(value, "zeros")
        )
        if (
            zeros
            and is_plain
            and (builder.items(zeros[0]) is not None or builder.made_by(zeros[0], "shape"))
        ):
            return emit("zeros", longer_shape(builder, zeros[0], self.count), zeros[1])
        if zeros:
            gives = gives if known.is_floating else gives._replace(dtype=lattice.FLOAT64)
            args: Sequence[Atom] = zeros[0], self.count, zeros[1]
            return support_call(
                builder, "zero_directions", args, gives, fresh=True, gives_array=True, noun="zeros"
            )
        if (
            self.fuses
            and known.is_floating
            and known.rank is not None
            and node.args[place] not in self.types.unassigned
        ):
            shape = longer_shape(builder, emit("shape", value), self.count)
            return emit(
                "broadcast_to" if as_model else "unbroadcast",
                with_new_axis(builder, value, known),
                shape,
            )
        gives = (
            gives if known.is_floating else gives._replace(dtype=lattice.DType(lattice.Holds.FLOAT))
        )
        args = value, self.count, *[Const(False)] * as_model
        return support_call(builder, "same_directions", args, gives, fresh=not as_model)

    def _direction(self, builder: Builder, old: Atom, value: Atom, place: Atom) -> Atom:
        known = self.types[old]
        if known.is_(Is.NUMERIC) and old not in self.types.unassigned:
            index = place if known.rank == 0 else builder.primitive("pack", Const(...), place)
            return builder.primitive("getitem", value, index)
        return support_call(
            builder,
            "one_direction",
            [value, place],
            lattice.lasting(known)._replace(dtype=lattice.DType()),
        )

    def _on_direction(self, step: _Step, builder: Builder, place: Atom) -> Sequence[Atom]:
        args = [*step.args]
        for i in step.batched:
            args[i] = self._direction(builder, step.node.args[i], args[i], place)
        return emit_step(builder, step.op, args)

    def _measure(self, step: _Step) -> Sequence[Atom]:
        """A step that reads no more than the form of what has directions."""
        if step.op.measures and (found := self._factoring.stand_in(step, step.node)):
            return step.builder.emit(step.op, [found, *step.args[1:]])
        return self._on_direction(step, step.builder, Const(0))

    def _one_by_one(self, step: _Step) -> Sequence[Atom]:
        builder, results = step.builder, step.node.results

        def body(inner: Builder, place: Var, lists: Sequence[Var]) -> Sequence[Atom]:
            name_value(place, "direction")
            found = self._on_direction(step, inner, place)
            return [inner.primitive("append", *pair) for pair in zip(lists, found, strict=True)]

        places = builder.primitive("range", builder.primitive("pack", self.count))
        lists = builder.loop(places, [builder.primitive("pack_list") for _ in results], body)
        for each in lists:
            name_value(each, "by_direction")
        return [
            support_call(
                builder, "stacked_directions", [each], _batched_type(self.types[old]), fresh=True
            )
            for each, old in zip(lists, results, strict=True)
        ]


def batched(graph: Block, types: Types, count: int, fuses: bool = False) -> Block:
    """The first `count` results get directions, from those of the graph's `Seeding`.

    A target that `fuses` elementwise steps gains nothing from having them as a matrix product.
    """
    varying = Varying(graph, types, count)
    batcher, builder, params = _Batcher(varying, fuses), Builder(), [x.twin() for x in graph.params]
    results = builder.copy(varying.graph, params, batcher.rewrite, batcher.values)
    return prune(builder.block(params, results))
