"""The lines with which a compiled function takes its arguments in, and their types after those."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ..ir.external import Conversion, External
from ..ir.graph import Apply, Atom, Block, Const, Node, Var, variables
from ..ir.types import Is, Type


@dataclass
class Intake:
    """`given` are the types of the parameters and the constants, and `taken` those at the end."""

    graph: Block
    given: list[Type]
    taken: list[Type]
    has_tables: Atom = Const(False)  # noqa: RUF009
    is_declared: bool = False  # for a short file, which holds no support code
    converted: set[int] = field(default_factory=set)
    _steps: list[tuple[External, Sequence[int]]] = field(default_factory=list)

    def convert(self, template: str, places: Sequence[int], gives: Sequence[Type]) -> None:
        """Give these parameters new values, of these types."""
        found = gives[0] if len(gives) == 1 else Type(Is.TUPLE, items=tuple(gives))
        op = Conversion(template=template, effect=True, discrete=True, gives=lambda _: found)
        self._steps.append((replace(op, results=len(gives)), places))
        self.converted.update(places)
        for place, known in zip(places, gives, strict=True):
            self.taken[place] = known

    def check(self, template: str, places: Sequence[int]) -> None:
        is_raise = template.startswith("raise ")
        op = External(template=template, effect=True, discrete=True, is_statement=is_raise)
        self._steps.append((op, places))

    def ask_for_tables(self, places: Sequence[int]) -> None:
        """Let `has_tables` say whether any of these arguments is a pandas object."""
        template = " or ".join(f"hasattr(_{i}, 'iloc')" for i in range(len(places)))
        if self.has_tables == Const(False):
            self._steps.append((External(template=template, discrete=True), places))
            self.has_tables = Var("has_tables", pinned=True)

    def before(self, block: Block) -> Block:
        """A graph that takes the converted arguments, as one that takes the caller's."""
        params, nodes = list(block.params), list[Node]()
        for op, places in reversed(self._steps):
            results = tuple(params[place] for place in places) if op.gives else (Var(),)
            results = results if op.effect else (*variables([self.has_tables]),)
            for place in places if op.gives else ():
                params[place] = params[place].twin()
            nodes.append(Apply(op, tuple(params[place] for place in places), results))
        return Block(tuple(params), (*reversed(nodes), *block.nodes), block.results)
