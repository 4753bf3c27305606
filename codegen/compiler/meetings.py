"""Where a gradient meets what may not be a plain array, such as a table or a sparse matrix.

Away from gradients the function's own Python runs, so there such an object keeps its meaning.
"""

import ast
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from ..errors import Position
from ..frontend.operands import IDENTITY
from ..ir import types
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import (
    Apply,
    Atom,
    Block,
    If,
    Node,
    Operation,
    Var,
    applications,
    operands,
    walk,
    with_regions,
)
from ..ir.graph import reads as graph_reads
from ..ir.inference import Types
from ..ir.primitives import Primitive
from ..ir.python_types import library_object, parsed
from ..ir.types import Is, Type
from ..transforms.activity import data_of

# On a pandas object without NaN these give what they give on its entries, and no labels...
_ENDING = {"len", "shape", "ndim", "size", "float", "asarray", "array", "where", "norm", "outer"}
# ... and so do these, if they reduce all of it. The others keep its labels in their order.
_REDUCING = {"sum", "mean", "max", "min", "prod"}
_KEEPING = {"dot", "matmul", "T", "abs", "clip", "in_place", "unlisted", "as_floats"}


def place_of(position: Position | None) -> str:
    return f" ({PurePath(position.file).name}:{position.line})" if position else ""


def takes_sparse(op: Operation) -> bool:
    """Whether it comes down to a matrix product."""
    if isinstance(op, Primitive) and not isinstance(op, External):
        return op.takes_sparse
    body = op.meaning if isinstance(op, External) else op.body
    return bool(body) and any(
        takes_sparse(node.op)
        for node in applications(body or Block((), (), ()))
        if node.results[0] in (body.results if body else ())
    )


def _computes(op: Operation) -> bool:
    is_python = isinstance(op, External) and op.meaning and op.template != "_0"
    return bool(is_python) or not isinstance(op, Primitive)


class Meetings(Types):
    """`places` has the arguments of each step with a gradient that may be foreign."""

    def __init__(self, graph: Block, inputs: Sequence[Var], given: Sequence[Type]) -> None:
        super().__init__(may_be_complex=True)
        self.graph, self.places = graph, dict[Apply, list[int]]()
        self.lists: dict[Node, list[Atom]] = {}  # operands whose `+` or `*` may not be NumPy's
        self._active = descendants(graph, inputs, data_of)
        for param, known in zip(graph.params, given, strict=True):
            self.declare(param, known)
        self.infer(graph.nodes)

    def infer(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if not (
                isinstance(node, Apply) and node.results[0] in self._active and _computes(node.op)
            ):
                super().infer([node])
                continue
            if isinstance(node.op, External) and node.op.tells_lists:
                self.lists[node] = [x for x in node.args if _may_be_list(self[x])]
            self.places[node] = [i for i, x in enumerate(node.args) if self[x].may_be(Is.FOREIGN)]
            found = self.of_call(node.op, [_plain(self[arg]) for arg in node.args])
            for result, known in zip(node.results, found, strict=True):
                self.declare(result, _plain(known))

    def first_met(self, param: Var) -> Apply | None:
        """The first step that may get this param, or a part of it, as the object that it is."""

        def keeping(node: Apply) -> Sequence[Atom]:
            return node.args if types.may_hold_foreign(self[node.results[0]]) else ()

        reached = descendants(self.graph, [param], keeping)
        met = (
            node
            for node, places in self.places.items()
            if any(node.args[i] in reached for i in places)
        )
        return next(met, None)

    def guarded(self, is_real: bool) -> Block:
        """The graph, with a check of each such argument."""

        def checked(node: Node) -> Iterator[Node]:
            args = list(node.args) if isinstance(node, Apply) else []
            for value in self.lists.get(node, ()):
                message = f"{place_of(node.position)[2:-1]}: this joins or repeats a list that shares its items; use np.asarray, or [*a, *b]"
                template = f"raise TypeError({message!r}) if isinstance(_0, list | tuple) else None"
                check = External(template=template, is_statement=True, effect=True, discrete=True)
                yield Apply(check, (value,), (Var(),), node.position)
            for place in self.places.get(node, ()) if isinstance(node, Apply) else ():
                assert isinstance(node, Apply)
                value, sparse = args[place], takes_sparse(node.op)
                if not (sparse and self[value].keys == types.SPARSE):
                    name = f"{place_of(node.position)[2:-1]}: {getattr(value, 'name', '') or 'an operand'}"
                    options = ", sparse=True" * sparse + ", real=False" * (not is_real)
                    gives = Type(Is.ANY if sparse else Is.PLAIN)
                    check = External(
                        template=f"require_plain({name!r}, _0{options})",
                        noun="operand",
                        meaning=IDENTITY,
                        gives=lambda _, gives=gives: gives,
                    )  # type: ignore[misc]
                    args[place] = Var()
                    yield Apply(check, (value,), (args[place],), node.position)  # type: ignore[arg-type]
            yield (
                replace(node, args=tuple(args))
                if isinstance(node, Apply)
                else with_regions(node, rebuilt)
            )

        def rebuilt(region: Block) -> Block:
            return replace(region, nodes=tuple(x for node in region.nodes for x in checked(node)))

        return (
            rebuilt(self.graph)
            if any([*self.places.values(), *self.lists.values()])
            else self.graph
        )

    def _labels_after(self, node: Apply, labelled: Collection[Atom]) -> bool | None:
        """Whether a step's result has its operand's labels; None if it may depend on them."""
        op, ranks = node.op, {self._rank(x) for x in node.args if x in labelled}
        if not isinstance(op, External):
            return (
                None
                if isinstance(op, Primitive) and not op.measures and not op.display
                else bool(getattr(op, "display", None))
            )
        spelt = parsed(op.template) if not op.is_statement else ast.Constant(None)
        if isinstance(spelt, ast.BinOp) and isinstance(spelt.op, ast.MatMult):
            return True
        if op.elementwise or isinstance(spelt, ast.Name):  # a table meets a series by its columns
            return None if ranks >= {1, 2} else True
        head = spelt.func if isinstance(spelt, ast.Call) else spelt
        name = getattr(head, "attr", getattr(head, "id", ""))
        if name in _REDUCING and isinstance(spelt, ast.Call):
            is_function = callable(library_object(head, op))
            if len(spelt.args) > is_function or spelt.keywords:
                return (
                    True
                    if [x.arg for x in spelt.keywords] in ([], ["axis"]) and 2 not in ranks
                    else None
                )
            by_column = (
                2 in ranks and int(getattr(sys.modules.get("pandas"), "__version__", "3")[0]) < 3
            )
            return False if (is_function and not by_column) or ranks <= {0, 1} else None
        return (
            True
            if name in _KEEPING
            else False
            if name in _ENDING or op.noun in ("dtype", "is_absent", "is_array")
            else None
        )

    def _rank(self, atom: Atom) -> int | None:
        sizes = self[atom].shape
        return None if sizes is None or sizes.parts else len(sizes.sizes)

    def is_blind_to_labels(self, starts: Iterable[Atom]) -> bool:
        """Whether pandas objects of one index, and without NaN, would act here as arrays do."""
        labelled = descendants(self.graph, starts, lambda node: node.args)
        labelled = descendants(
            self.graph, starts, lambda x: x.args if self._labels_after(x, labelled) else ()
        )
        for node in walk(self.graph.nodes):
            if not labelled.isdisjoint(operands(node)) and (
                not isinstance(node, Apply)
                and not isinstance(node, If)
                and node.items in labelled
                or isinstance(node, Apply)
                and self._labels_after(node, labelled) is None
            ):
                return False
        return True

    def columns(self, param: Var) -> list[Apply] | None:
        """The steps that read a column of it, if nothing else reads it."""
        users = [node for node in applications(self.graph) if param in node.args]
        reads = all(
            x.op.name == "getitem" and isinstance(getattr(x.args[1], "value", 0), str)
            for x in users
        )
        return (
            users if reads and len(users) == [*graph_reads(self.graph.nodes)].count(param) else None
        )


def _plain(known: Type) -> Type:
    if not known.may_be(Is.FOREIGN):
        return known
    return Type(known.kind & Is.PLAIN or Is.ARRAY, known.dtype, known.shape)


def _may_be_list(known: Type) -> bool:
    """Whether one is seen to come here. One that comes unseen is found in the gradient's shape."""
    return known.may_be(Is.SEQUENCE) and bool(known.items or known.item)
