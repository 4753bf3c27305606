"""What each value would like to be called: the author's name, or else one that says what it is."""

import ast
import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...ir.external import External, Formula
from ...ir.graph import UNASSIGNED, Apply, Atom, Block, Const, If, Loop, Node, Var, operands, walk
from ...ir.inference import Types
from ...ir.primitives import Kind, Primitive
from ...ir.python_types import operator_of, operators, parsed
from ...ir.types import Holds, Is, Type
from .syntax import name_nodes

_LONGEST_NAME = 24
# An operator with a constant for one of its operands.
_WITH_CONSTANT = {
    ("multiply", 0): "scaled_{}",
    ("multiply", 1): "scaled_{}",
    ("divide", 0): "inverse_{}",
    ("divide", 1): "scaled_{}",
    ("add", 0): "shifted_{}",
    ("add", 1): "shifted_{}",
    ("subtract", 0): "rest_of_{}",
    ("subtract", 1): "shifted_{}",
    ("power", 1): "{}_power",
}


class Claim(enum.IntEnum):
    """How good a value's right to its name is."""

    DESCRIBED = 0
    NAMED = 1
    PINNED = 2
    PARAMETER = 3


@dataclass(frozen=True)
class Wish:
    """`names` are in the order of choice. Before them comes that of the value it `follows`."""

    names: tuple[str, ...]
    claim: Claim = Claim.DESCRIBED
    known: Type = Type()  # noqa: RUF009
    is_held: bool = False  # by something else, so that freeing its name does nothing
    follows: str = ""

    @property
    def sort(self) -> str:
        """Roughly what a type checker takes the value for."""
        known = self.known
        if known.is_(Is.NUMPY):
            return "mask" if known.dtype.holds == Holds.BOOL else "array"
        return f"{known.kind} {known.dtype.holds * known.is_(Is.NUMBER)} {len(known.items or ())}"


def _let_out(node: If) -> Iterator[tuple[Var, Var]]:
    """Each result that only one arm has, with that arm's own value."""
    for arm, other in ((node.then, node.orelse), (node.orelse, node.then)):
        own = {result for inner in arm.nodes for result in inner.results}
        for result, value, absent in zip(node.results, arm.results, other.results, strict=True):
            if absent == UNASSIGNED and isinstance(value, Var) and value in own:
                own.remove(value)
                yield result, value


def _primitive_of(op: Primitive) -> Primitive:
    is_python = isinstance(op, External) and op.template and not op.is_statement
    return operators().get(operator_of(parsed(op.template)), op) if is_python else op  # type: ignore[attr-defined]


class Names:
    """A placeholder for each value, until the function is whole and names can be shared.

    `fixed` values have their names already, and `twins` go by those of other values.
    """

    def __init__(
        self, block: Block, types: Types, fixed: Mapping[Var, str], twins: Mapping[Var, Var]
    ) -> None:
        self.wishes: dict[str, Wish] = {}
        self._types, self._names, self._twins = types, dict(fixed), twins
        self._producers = {result: node for node in walk(block.nodes) for result in node.results}
        self._same: dict[Var, Var] = {}
        self._held: set[Atom] = set()
        self._later: set[Atom] = set()  # what a trip hands to the next
        for node in walk(block.nodes):
            if isinstance(node, Loop):
                self._same.update(zip(node.results, node.body.params[1:], strict=True))
                self._later.update(node.body.results)
            elif isinstance(node, If):
                self._same.update(_let_out(node))
            elif isinstance(node.op, Primitive) and not node.op.is_new:
                is_holder = node.op.name == "record"
                self._held.update(
                    node.args if is_holder else node.results * (node.op.kind is Kind.CONTAINER)
                )

    def fresh(self, wish: Wish, var: Var | None = None) -> str:
        name = f"{wish.names[0]}__{len(self.wishes)}"
        self.wishes[name] = wish
        if var:
            self._names[var] = name
        return name

    def __getitem__(self, var: Var) -> str:
        other, var = var, self._source(var)
        if var not in self._names:
            named = max(var, other, key=lambda x: (x.pinned, bool(x.name)))
            claim = Claim.PINNED if named.pinned else Claim(bool(named.name))
            follows = self[self._twins[var]] if var in self._twins else ""
            names = (*self._own(named), *self._described(var, 3))
            self.fresh(Wish(names, claim, self._types[var], var in self._held, follows), var)
        return self._names[var]

    def _source(self, var: Var) -> Var:
        while var in self._same:
            var = self._same[var]
        return var

    def are_one(self, var: Var, other: Var) -> bool:
        return self._source(var) is self._source(other)

    def is_named(self, var: Var) -> bool:
        """Whether the value deserves a line of its own. In a rule, each name is the author's."""
        return (
            var.pinned or var.is_early or var in self._names or bool(self._types.weak and var.name)
        )

    def width(self, value: ast.expr) -> int:
        """About how long an expression will be."""
        spare = (len(x.id) - x.id.rfind("__") for x in name_nodes(value) if x.id in self.wishes)
        return len(ast.unparse(value)) - sum(spare)

    def _own(self, var: Var) -> list[str]:
        node = self._producers.get(var)
        if not var.name:
            return []
        if isinstance(node, Apply) and node.op.name == "deep_copy":
            return [var.name, f"kept_{var.name}"]
        is_part = var.name[0] == "d" and var not in self._later
        return [var.name, f"{var.name}_part" if is_part else f"new_{var.name}"]

    def _subject(self, atom: Atom, depth: int) -> str | None:
        """The name of a value, or else of the nearest one that it is made from."""
        if not isinstance(atom, Var) or atom.name or not depth:
            return getattr(atom, "name", None) or None
        node = self._producers.get(self._twins.get(atom, atom))
        if isinstance(node, Apply) and getattr(node.op, "reads_item", False):
            return self._described(atom, depth - 1)[0]
        found = (self._subject(x, depth - 1) for x in (operands(node) if node else ()))
        return next(filter(None, found), None)

    def _is_plainly_named(self, atom: Atom) -> bool:
        node = self._producers.get(atom) if isinstance(atom, Var) else None
        return bool(
            getattr(atom, "name", "") or getattr(getattr(node, "op", None), "reads_item", False)
        )

    def _described(self, var: Var, depth: int) -> list[str]:
        while var in self._twins:
            var = self._twins[var]
        node: Node | None = self._producers.get(var)
        if isinstance(node, If):
            arms = (x.results[node.results.index(var)] for x in (node.then, node.orelse))
            inner = next((x for x in arms if isinstance(x, Var)), None)
            return [*self._own(inner)[1:], *self._described(inner, depth)] if inner else ["setting"]
        if not isinstance(node, Apply) or not isinstance(node.op, Primitive):
            return ["value"]
        op, args = _primitive_of(node.op), node.args
        subjects = [x for x in dict.fromkeys(self._subject(arg, depth) for arg in args) if x]
        noun = "gradient" if isinstance(node.op, Formula) else op.noun or op.name.lower()
        named = [self._subject(x, depth) or "" for x in args if self._is_plainly_named(x)]
        found = []
        if op.reads_item and subjects:
            found = [self._part_name(subjects[0], args[1])]
        elif op.phrase and len(named) >= op.phrase.count("{}") and self._is_plainly_named(args[0]):
            found = [
                f"{named[0]}_squared"
                if op.linear and len({*args}) < len(args)
                else op.phrase.format(*named)
            ]
        elif op.syntax and len(named) == 1 and len([x for x in args if isinstance(x, Var)]) == 1:
            place = int(isinstance(args[0], Var))
            squares = op.name == "power" and (
                args[1:] == (Const(2),) or "** (2)" in getattr(node.op, "template", "")
            )
            found = [
                ("{}_squared" if squares else _WITH_CONSTANT.get((op.name, place), noun)).format(
                    *named
                )
            ]
        elif not op.noun and subjects:
            found = [op.phrase.format(subjects[0]) if op.measures else f"{noun}_{subjects[0]}"]
        found = [x for x in found if len(x) <= _LONGEST_NAME]
        specific = [f"{x}_{noun}" for x in subjects if len(x + noun) < _LONGEST_NAME]
        return [
            *found,
            *[noun] * bool(op.noun),
            *specific,
            f"{noun}_value" if not op.noun else noun,
        ]

    @staticmethod
    def _part_name(whole: str, index: Atom) -> str:
        key = getattr(index, "value", None)
        if isinstance(key, str) and key.isidentifier():
            return key
        if type(key) is int and -1 <= key < 4:
            return f"{('first', 'second', 'third', 'fourth', 'last')[key]}_{whole}"
        return f"{whole}_{index.name if isinstance(index, Var) and index.pinned else 'part'}"
