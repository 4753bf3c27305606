"""Finds the shape of an array that nothing else is needed of, without computing the array.

A transposed backward asks for the shapes of the cotangents that the backward would have made.
"""

from collections.abc import Sequence
from dataclasses import replace

from ..ir import shapes
from ..ir.builder import Builder, name_value
from ..ir.flows import ancestors
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    operands,
    rewired,
    substituted,
    walk,
)
from ..ir.inference import Types
from ..ir.liveness import prune
from ..ir.primitives import Kind, Primitive
from ..ir.types import COMPLEX, Is
from ..transforms.activity import Use, treatment
from ..transforms.inline import inline


def _values_read(node: Apply) -> Sequence[Atom]:
    assert isinstance(node.op, Primitive)
    return node.op.values_read(node.args)


def with_shape_formulas(block: Block, types: Types) -> Block:
    """An array stays if there is no formula for what is asked of it."""
    tests = [x for node in walk(block.nodes) if not isinstance(node, Apply) for x in operands(node)]
    needed = ancestors(block, [*block.results, *tests], _values_read)
    return prune(_Formulas(types, needed).region(Builder(), block))


class _Formulas:
    def __init__(self, types: Types, needed: set[Atom]) -> None:
        self._types, self._needed = types, needed
        self._shapes: dict[Atom, Atom] = {}
        self._dtypes: dict[Atom, Atom] = {}
        self._answers: dict[Var, Atom] = {}

    def region(self, builder: Builder, block: Block, measured: Sequence[int] = ()) -> Block:
        """It also gives the shape and the dtype of each result at the `measured` places."""
        for node in block.nodes:
            self._visit(builder, rewired(node, self._answers))
        results = substituted(block.results, self._answers)
        more = [ask(builder, results[i]) for i in measured for ask in (self._shape, self._dtype)]
        return builder.block(block.params, [*results, *more])

    def _is_spare(self, var: Var) -> bool:
        return var not in self._needed and self._types[var].is_(Is.NUMPY)

    def _shape(self, builder: Builder, array: Atom) -> Atom:
        return self._shapes.get(array) or builder.primitive("shape", array)

    def _dtype(self, builder: Builder, array: Atom) -> Atom:
        return self._dtypes.get(array) or builder.primitive("dtype", array)

    def _visit(self, builder: Builder, node: Node) -> None:
        if isinstance(node, Loop):
            builder.add(replace(node, body=self.region(Builder(builder), node.body)))
        elif isinstance(node, If):
            spare = [place for place, var in enumerate(node.results) if self._is_spare(var)]
            then, orelse = (
                self.region(Builder(builder), arm, spare) for arm in (node.then, node.orelse)
            )
            more = []
            for array in (node.results[place] for place in spare):
                shape, dtype = (Var(array.name and f"{array.name}_{x}") for x in ("shape", "dtype"))
                self._shapes[array], self._dtypes[array] = shape, dtype
                more += [shape, dtype]
            builder.add(If(node.condition, then, orelse, (*node.results, *more)))
        elif answer := self._answer(builder, node):
            self._answers[node.results[0]] = answer
        else:
            builder.add(node)
            result = node.results[0]
            if self._is_spare(result) and (found := self._formula(builder, node)):
                self._shapes[result] = found
                is_question = builder.made_by(found, "shape") or found in node.args
                name_value(found, f"{result.name}_shape" * bool(result.name and not is_question))
            if self._is_spare(result) and (model := self._with_dtype_of(node)):
                self._dtypes[result] = self._dtype(builder, model)

    def _with_dtype_of(self, node: Apply) -> Atom | None:
        dtype = self._types[node.results[0]].dtype
        arrays = (x for x in node.args if self._types[x].is_(Is.NUMPY))
        return next((x for x in arrays if self._types[x].dtype == dtype), None)

    def _answer(self, builder: Builder, node: Apply) -> Atom | None:
        """The node's value, if it can be had without the spare array that it asks about."""
        name, array = node.op.name, node.args[0] if node.args else Const(None)
        if name == "as_dtype" and (model := builder.made_by(node.args[1], "dtype")):
            field, own = (self._types[x].dtype.field or frozenset() for x in (*model, array))
            if model[0] not in self._needed and self._types[array].is_floating:
                if own <= field or field >= COMPLEX:
                    return array
                return None if field else builder.primitive("real", array)
        if name == "add_at" and (zeros := builder.made_by(array, "zeros")):
            return builder.primitive("scatter_add", node.args[2], node.args[1], zeros[0])
        shape = self._shapes.get(array)
        if shape and name == "ndim":
            return builder.primitive("len", shape)
        if shape and name == "zeros_like":
            return builder.primitive("zeros", shape, self._dtype(builder, array))
        return {"shape": shape, "dtype": self._dtypes.get(array)}.get(name)

    def _broadcast(self, builder: Builder, args: Sequence[Atom]) -> Atom:
        arrays = list(dict.fromkeys(args))
        for array in arrays[::-1]:
            others = (self._types[x].shape for x in arrays if x is not array)
            if len(arrays) > 1 and shapes.covers(
                shapes.broadcast(others), self._types[array].shape
            ):
                arrays.remove(array)
        first, *more = dict.fromkeys(self._shape(builder, x) for x in arrays)
        return (
            builder.primitive("broadcast_shapes", builder.primitive("pack", first, *more))
            if more
            else first
        )

    def _formula(self, builder: Builder, node: Apply) -> Atom | None:
        op, args, whole = node.op, node.args, self._types[node.results[0]].shape
        assert isinstance(op, Primitive)
        arrays = [x for x in args if self._types[x].is_(Is.NUMPY)]
        for arg in arrays:
            if shapes.are_same(self._types[arg].shape, whole):
                return self._shape(builder, arg)
        given = dict(zip(op.places, args, strict=False))
        if op.kind in (Kind.ELEMENTWISE, Kind.PREDICATE):
            return self._broadcast(builder, args)
        if op.kind is Kind.REDUCTION and "keepdims" in given:
            shape = self._shape(builder, args[0])
            return builder.primitive("reduced_shape", shape, given["axis"], given["keepdims"])
        if "shape" in given and (op.name != "reshape" or self._types[given["shape"]].subject):
            return given["shape"]  # only `reshape` takes -1 for a size
        if op.shape_function:
            return builder.primitive(
                op.shape_function, *(self._shape(builder, x) for x in args[:2])
            )
        use = treatment(op, args, ())
        if isinstance(use, Use) and use.rule.formulas.output_shape:
            inner = Builder()
            results = inner.copy(inline(use.rule.formulas.output_shape), use.args)
            found = self.region(builder, inner.block((), results))
            return found.results[0]
        if (op.rearranges or op.reads_item) and args[0] in self._shapes:
            shape = self._shapes[args[0]]  # any array of this shape gives the same view, for free
            (stand_in,) = builder.made_by(shape, "shape") or [
                builder.primitive("broadcast_to", Const(0.0), shape)
            ]
            return builder.primitive("shape", builder.emit(op, [stand_in, *args[1:]])[0])
        return None
