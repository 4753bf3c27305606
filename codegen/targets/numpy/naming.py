"""What each value would like to be called: the author's name, or else one that says what it is."""

import ast
import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from ...ir.graph import UNASSIGNED, Atom, Block, If, Loop, Var, applications, variables, walk
from ...ir.inference import Types
from ...ir.primitives import Kind, Primitive
from ...ir.types import Holds, Is, Type
from .descriptions import Descriptions
from .syntax import name_nodes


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
    purposes: tuple[str, ...] = ()  # names that stay true while it is built up in place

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


def _restored(block: Block) -> dict[Var, Var]:
    """For each value that is read off a loop's tape, the one that was put there."""
    nodes = list(applications(block))
    records = {tuple(x.name for x in variables(y.args)): y for y in nodes if y.op.name == "record"}
    tapes = (
        (records.get(tuple(y.name for y in x.results)), x) for x in nodes if x.op.name == "restore"
    )
    pairs = (zip(x.results, variables(tape.args), strict=True) for tape, x in tapes if tape)
    return {var: original for pair in pairs for var, original in pair}


class Names:
    """A placeholder for each value, until the function is whole and names can be shared.

    `fixed` values have their names already, and `twins` go by those of other values.
    """

    def __init__(
        self, block: Block, types: Types, fixed: Mapping[Var, str], twins: Mapping[Var, Var]
    ) -> None:
        self.wishes: dict[str, Wish] = {}
        self._types, self._names = types, dict(fixed)
        self._twins = _restored(block) if types.weak else twins
        self._descriptions = Descriptions(block, types, self._twins)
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
            names = (*self._own(named), *self._descriptions.of(var))
            purposes, is_held = tuple(self._descriptions.purposes(var)), var in self._held
            self.fresh(Wish(names, claim, self._types[var], is_held, follows, purposes), var)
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
        step = getattr(self._descriptions.origin(var), "op", None)
        if not var.name:
            return []
        if step and step.name == "deep_copy":
            return [var.name, f"kept_{var.name}"]
        is_part = var.name[0] == "d" and var not in self._later
        return [var.name, f"{var.name}_part" if is_part else f"new_{var.name}"]
