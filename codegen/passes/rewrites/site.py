"""The place in a graph at which an operation is about to be added, and the rewrites to try."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...errors import Position
from ...ir.builder import Builder
from ...ir.graph import Atom, Operation
from ...ir.inference import Types
from ...ir.primitives import PRIMITIVES, Kind, Primitive
from ...ir.types import Is
from ..questions import Questions
from .operands import converted

Args = tuple[Atom, ...]
# Takes a site, a primitive and its arguments; gives something simpler, or None.
Rewrite = Callable[["Site", Primitive, Args], Atom | None]

_REWRITES: dict[str, list[Rewrite]] = defaultdict(list)


def rewrites(*chosen: str | Kind) -> Callable[[Rewrite], Rewrite]:
    """Registers one for these primitives, or families of them. They are tried in this order."""

    def register(rewrite: Rewrite) -> Rewrite:
        for name in {x.name for x in PRIMITIVES.values() if x.name in chosen or x.kind in chosen}:
            _REWRITES[name].append(rewrite)
        return rewrite

    return register


@dataclass(slots=True)
class Site:
    """A derived step is one of a rule or of a derivative. Any other is the user's own, and must
    give what Python gives, down to whether its result is a new array.
    """

    builder: Builder
    types: Types
    questions: Questions
    is_derived: bool

    @property
    def in_rule(self) -> bool:
        return self.types.weak

    @property
    def in_derivative(self) -> bool:
        """Of a whole function, where a Python number does as well as NumPy's."""
        return self.is_derived and not self.in_rule

    def unmarked(self, atom: Atom) -> Atom:
        while marked := self.builder.made_by(atom, "like"):
            atom = marked[0]
        return atom

    def made_by(self, atom: Atom, name: str) -> Args | None:
        return self.builder.made_by(self.unmarked(atom), name)

    def make(self, name: str, *args: Atom) -> Atom:
        return self.emit(self.builder.named(name), args)[0]

    def emit(self, op: Operation, args: Args, position: Position | None = None) -> Sequence[Atom]:
        assert isinstance(op, Primitive)
        if op.measures:
            return [self.questions.ask(self.builder, op, args)]
        if self.is_derived and op.kind is Kind.ELEMENTWISE:
            args = converted(self.builder, self.types, op, args, position)
        for rewrite in _REWRITES.get(op.name, ()):
            if simpler := rewrite(self, op, args):
                return [simpler]
        if self._lacks_array(op, args):
            args = (self.builder.primitive("asarray", args[0]), *args[1:])
        return self.builder.emit(op, args, position)

    def _lacks_array(self, op: Primitive, args: Args) -> bool:
        """Whether a Python number may come where support code, or an index, needs NumPy's."""
        is_support = op.home.startswith("..") and op.kind in (Kind.REDUCTION, Kind.NEW, Kind.VIEW)
        takes_numbers = op.takes_anything or op.name == "unbroadcast"
        if self.in_rule or not (
            (is_support and not takes_numbers) or (op.reads_item and self.is_derived)
        ):
            return False
        return self.types[args[0]].is_(Is.NUMERIC) and self.types[args[0]].may_be(Is.NUMBER)
