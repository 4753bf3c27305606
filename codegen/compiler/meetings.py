"""Where a gradient meets what may not be a plain array, such as a table or a sparse matrix.

Away from gradients the function's own Python runs, so there such an object keeps its meaning.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePath

from ..errors import Position
from ..frontend.operands import IDENTITY
from ..ir import types
from ..ir.external import External
from ..ir.flows import descendants
from ..ir.graph import Apply, Atom, Block, Node, Operation, Var, applications, spliced
from ..ir.inference import Types
from ..ir.primitives import Primitive
from ..ir.types import Is, Type
from ..transforms.activity import data_of

_JOINS = "this joins or repeats a list, which shares memory; use np.asarray, or [*a, *b]"


def place_of(position: Position | None) -> str:
    return f" ({PurePath(position.file).name}:{position.line})" if position else ""


def spelt_without_labels(name: str, count: int) -> str:
    return f"without_labels({name!r}{''.join(f', _{i}' for i in range(count))})"


def takes_sparse(op: Operation) -> bool:
    """Whether it comes down to a matrix product."""
    if isinstance(op, Primitive) and not isinstance(op, External):
        return op.takes_sparse
    body = op.meaning if isinstance(op, External) else op.body
    last = [x for x in applications(body) if x.results[0] in body.results] if body else []
    return any(takes_sparse(node.op) for node in last)


def _computes(op: Operation) -> bool:
    is_python = isinstance(op, External) and op.meaning and op.template != "_0"
    return bool(is_python) or not isinstance(op, Primitive)


def _plain(known: Type) -> Type:
    if not known.may_be(Is.FOREIGN):
        return known
    return Type(known.kind & Is.PLAIN or Is.ARRAY, known.dtype, known.shape)


def _may_be_list(known: Type) -> bool:
    """Whether one is seen to come here. One that comes unseen shows in the gradient's shape."""
    return known.may_be(Is.SEQUENCE) and bool(known.items or known.item)


class Meetings(Types):
    """The types of a graph in which whatever is foreign is refused where it meets a gradient."""

    def __init__(self, graph: Block, inputs: Sequence[Var], given: Sequence[Type]) -> None:
        super().__init__(may_be_complex=True)
        self.graph, self._active = graph, descendants(graph, inputs, data_of)
        self._foreign: dict[Apply, list[Atom]] = {}
        self.unlabelled: list[
            Atom
        ] = []  # operands that are to lose their labels where they are met
        self._lists: dict[Apply, list[Atom]] = {}  # operands whose `+` or `*` is not NumPy's
        for param, known in zip(graph.params, given, strict=True):
            self.declare(param, known)
        self.infer(graph.nodes)

    def infer(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            is_step = isinstance(node, Apply) and node.results[0] in self._active
            if not (is_step and isinstance(node, Apply) and _computes(node.op)):
                super().infer([node])
                continue
            if isinstance(node.op, External) and node.op.tells_lists and node.op.elementwise:
                self._lists[node] = [x for x in node.args if _may_be_list(self[x])]
            self._foreign[node] = [x for x in node.args if self[x].may_be(Is.FOREIGN)]
            found = self.of_call(node.op, [_plain(self[arg]) for arg in node.args])
            for result, known in zip(node.results, found, strict=True):
                self.declare(result, _plain(known))

    def foreign_operands(self) -> list[Atom]:
        """In the order in which a gradient meets them."""
        return list(dict.fromkeys(x for args in self._foreign.values() for x in args))

    def is_active(self, values: Iterable[Atom]) -> bool:
        return not self._active.isdisjoint(values)

    def first_met(self, param: Var) -> Apply | None:
        """The first step that may get this param, or a part of it, as the object that it is."""

        def keeping(node: Apply) -> Sequence[Atom]:
            return node.args if types.may_hold_foreign(self[node.results[0]]) else ()

        reached = descendants(self.graph, [param], keeping)
        return next((x for x, args in self._foreign.items() if not reached.isdisjoint(args)), None)

    def _checked(self, node: Apply, is_real: bool) -> Iterator[Apply]:
        place, plain = place_of(node.position)[2:-1], dict[Atom, Atom]()
        for value in self._lists.get(node, ()):
            error = f"TypeError({f'{place}: {_JOINS}'!r})"
            template = f"raise {error} if isinstance(_0, list | tuple) else None"
            check = External(template=template, is_statement=True, effect=True, discrete=True)
            yield Apply(check, (value,), (Var(),), node.position)
        for value in self._foreign.get(node, ()):
            sparse = takes_sparse(node.op)
            if value not in plain and not (sparse and self[value].keys == types.SPARSE):
                name = f"{place}: {getattr(value, 'name', '') or 'an operand'}"
                plain[value] = result = Var()
                if value in self.unlabelled:  # its labels must be those of the earlier ones
                    met = self.unlabelled[self.unlabelled.index(value) :: -1]
                    op = External(
                        template=spelt_without_labels(place, len(met)) + "[0]", noun="operand"
                    )
                    yield Apply(op, tuple(met), (value := Var(),), node.position)
                yield Apply(_requirement(name, sparse, is_real), (value,), (result,), node.position)
        yield replace(node, args=tuple(plain.get(x, x) for x in node.args))

    def guarded(self, is_real: bool) -> Block:
        """The graph, with a check of each such argument."""
        if not any([*self._foreign.values(), *self._lists.values()]):
            return self.graph
        return spliced(self.graph, lambda x: self._checked(x, is_real) if type(x) is Apply else [x])


def _requirement(name: str, sparse: bool, is_real: bool) -> External:
    options = ", sparse=True" * sparse + ", real=False" * (not is_real)
    return External(
        template=f"require_plain({name!r}, _0{options})",
        noun="operand",
        meaning=IDENTITY,
        gives=lambda _: Type(Is.ANY if sparse else Is.PLAIN),
    )
