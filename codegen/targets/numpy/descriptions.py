"""Names for a value that its author left without one: by what it is, or by what it is for."""

from collections.abc import Mapping
from itertools import chain

from ...ir.external import External, Formula
from ...ir.graph import Apply, Atom, Block, Const, If, Node, Var, variables, walk
from ...ir.inference import Types
from ...ir.primitives import PRIMITIVES, Kind, Primitive
from ...ir.python_types import operator_of, operators, parsed

_LONGEST_NAME = 24
_FARTHEST = 40  # steps along a chain of branches or parts, which may be thousands long
_PLACES = {0: "first", 1: "second", 2: "third", 3: "fourth", -1: "last"}
_SLICES = {(1, None): "later", (None, -1): "earlier"}


def _primitive_of(node: Apply) -> Primitive:
    op = node.op
    assert isinstance(op, Primitive)
    if isinstance(op, External) and op.template and not op.is_statement:
        return operators().get(operator_of(parsed(op.template)), op)
    return op


def _part_name(whole: str, index: Atom) -> str:
    key = getattr(index, "value", None)
    key = key[1] if isinstance(key, tuple) and len(key) == 2 and key[0] is ... else key
    if isinstance(key, str) and key.isidentifier():
        return key
    if type(key) is int and key in _PLACES:
        return f"{_PLACES[key]}_{whole}"
    if isinstance(key, slice) and not key.step and (key.start, key.stop) in _SLICES:
        return f"{_SLICES[key.start, key.stop]}_{whole}"
    return f"{whole}_{index.name if isinstance(index, Var) and index.pinned else 'part'}"


def _short(names: list[str]) -> list[str]:
    """Those that are neither too long nor say a word twice."""
    words = {name: name.split("_") for name in names if 0 < len(name) <= _LONGEST_NAME}
    return [name for name, parts in words.items() if len({*parts}) == len(parts)]


class Descriptions:
    """`twins` are values that are others, kept for later."""

    def __init__(self, block: Block, types: Types, twins: Mapping[Var, Var]) -> None:
        self._types, self._twins = types, twins
        self._producers = {result: node for node in walk(block.nodes) for result in node.results}
        self._readers: dict[Atom, tuple[Var, Apply | None]] = {}  # the first, and what it gives
        for node in walk(block.nodes):
            if isinstance(node, If):
                for arm in (node.then, node.orelse):
                    ends = zip(arm.results, node.results, strict=True)
                    self._readers.update((x, (y, None)) for x, y in ends if x not in self._readers)
            elif isinstance(node, Apply) and not _primitive_of(node).measures:
                for arg in node.args:
                    self._readers.setdefault(arg, (node.results[0], node))

    def origin(self, atom: Atom) -> Node | None:
        while isinstance(atom, Var) and atom in self._twins:
            atom = self._twins[atom]
        return self._producers.get(atom) if isinstance(atom, Var) else None

    def _in_arms(self, var: Var, node: If) -> list[Var]:
        if (var := self._twins.get(var, var)) not in node.results:
            return []
        place = node.results.index(var)
        ends = variables((node.then.results[place], node.orelse.results[place]))
        return [x for x in ends if x is not node.condition]

    def _subject(self, atom: Atom, reach: int = _FARTHEST) -> str:
        """The name of a value, or of the one that it is a part or another form of."""
        node = self.origin(atom)
        if not isinstance(atom, Var) or atom.name or not reach:
            return getattr(atom, "name", "")
        if isinstance(node, If):
            inner = self._in_arms(atom, node)
            steps = (x for x in map(self.origin, inner) if isinstance(x, Apply))
            phrases = (self._phrase(x, _primitive_of(x)) for x in steps)
            return next(
                filter(None, chain((self._subject(x, reach - 1) for x in inner), phrases)), ""
            )
        if not isinstance(node, Apply):
            return ""
        op = _primitive_of(node)
        is_same = op.reads_item or op.kind is Kind.PART or op.infer is PRIMITIVES["copy"].infer
        whole = self._subject(node.args[0], reach - 1) if is_same else ""
        return _part_name(whole, node.args[1]) if whole and op.reads_item else whole

    def _goal(self, atom: Atom) -> str:
        """The first named value that this one goes into."""
        for _ in range(_LONGEST_NAME):
            atom = self._readers[atom][0] if atom in self._readers else Const(None)
            if not isinstance(atom, Var) or atom.name:
                break
        return getattr(atom, "name", "")

    def purposes(self, var: Var) -> list[str]:
        """What it is to the step that reads it, such as a term or a denominator."""
        for _ in range(_FARTHEST):
            result, reader = self._readers.get(var, (None, None))
            if reader or not result:
                break
            var = result
        if not reader:
            return []
        op, place = _primitive_of(reader), reader.args.index(var)
        parameter = "".join([*op.places][place : place + 1])
        is_setting = (place or "_" in op.name) and self._types[var].is_python and len(parameter) > 2
        role = op.roles[min(place, len(op.roles) - 1)] if op.roles else parameter * bool(is_setting)
        goal = self._goal(var)
        return _short([role, f"{goal}_{role}" * bool(goal and role)])

    def _phrase(self, node: Apply, op: Primitive) -> str:
        """Made of the names of its operands, if they have any."""
        args, given = node.args, [*variables(op.data(node.args) or node.args[:1])]
        named = [x for x in map(self._subject, given) if x]
        if op.reads_item:
            return self._subject(node.results[0])
        if not named or not self._subject(given[0]):
            return ""
        template = getattr(node.op, "template", "")
        is_square = args[1:] == (Const(2),) or "** (2)" in template
        if (op.name == "power" and is_square) or (op.linear and len({*given}) < len(given)):
            return f"{named[0]}_squared"
        if op.phrase and len(named) >= op.phrase.count("{}") and given[0] is args[0]:
            return op.phrase.format(*named)
        if op.syntax and len(given) == 1:
            # Python's own template may hold the constant.
            is_first = given[0] is args[0] and template.lstrip("(")[:2] in ("", "_0")
            return op.beside_constant[is_first].format(*named)
        is_function = len(given) == 1 and not op.noun and "_" not in op.name
        return f"{op.name}_{named[0]}" * is_function

    def of(self, var: Var, reach: int = _FARTHEST) -> list[str]:
        """In the order of choice."""
        if isinstance(node := self.origin(var), If):
            inner = self._in_arms(var, node)
            first = [x.name for x in inner if x.name]
            if inner and reach:
                return first + self.of(inner[0], reach - 1)
            return [*first, *self.purposes(var), "setting"]
        purposes = self.purposes(var)
        if not isinstance(node, Apply):
            return [*purposes, "value"]
        op, goal = _primitive_of(node), self._goal(var)
        noun = "gradient" if isinstance(op, Formula) else op.noun
        known = self._types[var]
        if known.is_python and (op.kind is Kind.PREDICATE or op.name == "not"):
            noun = "condition"
        elif op.reads_item and self._types[node.args[0]].subject:
            noun = "size" if known.is_integer else "sizes"
        if not noun and (op.measures or "_" in op.name):
            noun = op.name.lower().rpartition("_")[2]
        subject = self._subject(node.args[0]) if node.args else ""
        if op.measures and not subject and isinstance(array := node.args[0], Var):
            subject = self.of(array)[0]
        qualified = [f"{x}_{noun}" for x in (subject, goal) if x and noun]
        if op.measures or noun == "shape":  # alone, these say too little
            found = [*qualified, noun, *purposes]
        elif op.display or not noun:
            found = [*purposes, noun, *qualified]
        else:
            found = [noun, *purposes[:1], *qualified, *purposes[1:]]
        return [*_short([self._phrase(node, op), *found]), noun or f"{op.name.lower()}_value"]
