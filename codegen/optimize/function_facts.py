"""What is known of the values of a whole function, whose arguments may be anything.

Here WORKING means "a NumPy value of some floating dtype". What may be a list, tuple or dict of
such values counts as an array too, since it is one wherever a rule reads it, but is `maybe_absent`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ..ir.external import External, Formula
from ..ir.graph import Apply, Atom, Const, If, Loop, Node, Var, regions
from ..ir.primitives import POSITIONS, Kind, Primitive
from .dims import Dims, dims_of
from .facts import Fact, Facts, Precision, ShapeOf

_OPERATORS = frozenset(
    {"add", "subtract", "multiply", "divide", "power", "negative", "floor_divide", "remainder"}
)
_CHANGING_FIRST = ("setitem", "add_at", "take_out", "zero_gradient", "writable")
# The broadcast of more values than this gets a name of its own, to keep the work linear.
_MOST_PARTS = 6


class FunctionFacts(Facts):
    def __init__(self, may_be_complex: bool) -> None:
        super().__init__(may_be_complex)
        self._dims: dict[Atom, Dims] = {}
        self._ranges: set[Atom] = set()
        self._trimmed: dict[tuple[ShapeOf, int], ShapeOf] = {}

    def declare(
        self,
        var: Var,
        floating: bool,
        maybe_container: bool = False,
        dims: Dims | None = None,
        is_array: bool = True,
    ) -> None:
        """Take a value to be NumPy's."""
        precision = Precision.WORKING if floating else Precision.UNKNOWN
        shape = frozenset[Var]([] if dims == () else [var])
        self._facts[var] = Fact(precision, self._unknown_field, shape, is_array)
        self.maybe_absent.update([var] * maybe_container)
        if dims is not None:
            self._dims[var] = dims

    def adopt(self, var: Var, model: Atom, source: "FunctionFacts | None" = None) -> None:
        """Take a value to be like another, which may be one of another graph."""
        known = source or self
        fact = known[model]
        own = source is not None and fact.shape
        self._facts[var] = replace(fact, shape=frozenset([var]), subject=None) if own else fact
        self.maybe_absent.update([var] * (model in known.maybe_absent))
        if (dims := known.dims(model)) is not None:
            self._dims[var] = dims

    def adopt_shape(self, cotangent: Var, model: Atom) -> None:
        self.declare(cotangent, floating=True, dims=self.dims(model))
        self._facts[cotangent] = replace(self[cotangent], shape=self[model].shape)

    def adopt_item(self, item: Var, container: Atom) -> None:
        if self[container].is_array and item not in self._facts:
            floating = self[container].precision is Precision.WORKING
            self.declare(item, floating, container in self.maybe_absent)

    def knows(self, var: Var) -> bool:
        return var in self._facts

    def dims(self, atom: Atom) -> Dims | None:
        if isinstance(atom, Const):
            return () if isinstance(atom.value, int | float | complex) else None
        fact = self[atom]
        return self._dims.get(atom, () if fact.is_array and not fact.shape else None)

    def learn(self, node: Node) -> None:
        for result in node.results:  # a loop's body is learnt again under weaker assumptions
            self._facts.pop(result, None)
            self._dims.pop(result, None)
        if isinstance(node, If):
            super().learn(node)
            pairs = zip(node.results, node.then.results, node.orelse.results, strict=True)
            for result, first, second in pairs:
                if (dims := self.dims(first)) is not None and dims == self.dims(second):
                    self._dims[result] = dims
        elif isinstance(node, Apply):
            self._learn_apply(node)
            if len(node.results) == 1 and (dims := dims_of(node, self.dims)) is not None:
                self._dims[node.results[0]] = dims

    def _learn_apply(self, node: Apply) -> None:
        op, args, result = node.op, node.args, node.results[0]
        assert isinstance(op, Primitive)
        if isinstance(op, External):
            self._learn_external(node, op)
        elif op.name in _CHANGING_FIRST:
            if self.is_surely_array(args[0]):
                self.adopt(result, args[0])
                for part in node.results[1:]:
                    self.declare(part, floating=True)
            elif op.name in ("setitem", "writable"):
                self.adopt_item(result, args[0])
        elif op.name == "accumulate":
            for arg in filter(self.is_surely_array, args[::-1]):
                self.adopt_shape(result, arg)
        elif op.name == "alias":
            self.adopt(result, args[0])
        elif op.name == "like":
            self.adopt_shape(result, args[1])
        elif op.name in ("getitem", "item_of") and self[args[0]].precision is not Precision.PYTHON:
            self.adopt_item(result, args[0])
            self._match_slices(result, *args[:2])
        elif op.kind is not Kind.CONTAINER or op.name in ("getitem", "pack", "chain"):
            super().learn(node)
            self._refine(node, op)
            self._ranges.update(node.results * (op.name == "range"))

    def _match_slices(self, part: Var, whole: Atom, index: Atom) -> None:
        """`x[1:]` has the shape of `x[:-1]`."""
        match index:
            case Const(slice(start=int() | None as start, stop=int() | None as stop, step=None)):
                trims = (start or 0) >= 0 and (stop is None or stop < 0)
                if trims and self.is_surely_array(whole):
                    key = self[whole].shape, (start or 0) - (stop or 0)
                    shape = self._trimmed.setdefault(key, self[part].shape)
                    self._facts[part] = replace(self[part], shape=shape)

    def _learn_external(self, node: Apply, op: External) -> None:
        for result in node.results:
            if op.gives_array or isinstance(op, Formula):
                self.declare(result, op.gives_floats or isinstance(op, Formula))
        result, numbers = node.results[0], all(self.dims(arg) == () for arg in node.args)
        is_array = op.gives_array or any(map(self.is_surely_array, node.args))
        if op.elementwise and not is_array and numbers:
            plain = all(self[arg].precision is Precision.PYTHON for arg in node.args)
            scalar = replace(self[result], shape=frozenset())
            self._facts[result], self._dims[result] = self[Const(0)] if plain else scalar, ()
        elif op.elementwise and is_array:  # else `+` and `*` may be those of lists
            shape = self._combined(node.args).shape
            self._facts[result] = replace(self[result], shape=shape, is_array=is_array)
            self._refine(node, op)

    def _refine(self, node: Apply, op: Primitive) -> None:
        result = node.results[0]
        fact = self[result]
        if fact.precision is Precision.PYTHON or op.name in POSITIONS:
            return
        if op.kind is Kind.CONTAINER:
            self._facts.pop(result, None)
            if op.name == "pack" and all(self[x].is_array for x in node.args):
                self._facts[result] = replace(self._unknown(result), precision=fact.precision)
            return
        floats = any(self[arg].precision is Precision.WORKING for arg in node.args)
        if floats and op.kind is not Kind.EXTERNAL and fact.precision is Precision.UNKNOWN:
            fact = replace(fact, precision=Precision.WORKING)
        if op.kind is Kind.ELEMENTWISE and op.name not in _OPERATORS:
            fact = replace(fact, is_array=True)
        if len(fact.shape) > _MOST_PARTS:
            fact = replace(fact, shape=frozenset([result]))
        self._facts[result] = replace(fact, field=min(fact.field, self._unknown_field))

    def learn_all(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if isinstance(node, Loop):
                self._learn_loop(node)
            else:
                for region in regions(node):
                    self.learn_all(region.nodes)
                self.learn(node)

    def _learn_loop(self, node: Loop) -> None:
        """Assume that each carried value stays as it starts, and retreat until that holds."""
        item, *carried = node.body.params
        if node.items in self._ranges or isinstance(getattr(node.items, "value", None), range):
            self._facts[item], self._dims[item] = self[Const(0)], ()
        assumed = [self._sketch([atom]) for atom in node.initial]
        while True:
            for var, sketch in zip((*carried, *node.results), assumed * 2, strict=True):
                self._assume(var, sketch)
            self.learn_all(node.body.nodes)
            found = [self._sketch(pair) for pair in zip(carried, node.body.results, strict=True)]
            if found == assumed:
                return
            assumed = found

    def _sketch(self, atoms: Sequence[Atom]) -> tuple[bool, bool, bool, Dims | None]:
        """What these values have in common: being arrays, floating, containers; their sizes."""
        facts = [self[atom] for atom in atoms]
        sizes = {self.dims(atom) for atom in atoms}
        return (
            all(fact.is_array for fact in facts),
            all(fact.precision is Precision.WORKING for fact in facts),
            not self.maybe_absent.isdisjoint(atoms),
            sizes.pop() if len(sizes) == 1 else None,
        )

    def _assume(self, var: Var, sketch: tuple[bool, bool, bool, Dims | None]) -> None:
        is_array, floating, maybe_container, dims = sketch
        self._dims.pop(var, None)
        self.declare(var, floating, maybe_container, dims, is_array)
