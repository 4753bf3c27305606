"""Turns a piece of Python on values into one node, which also knows what the piece means."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ..errors import UserError
from ..ir.external import External, Import
from ..ir.graph import Atom, Var, reads
from ..ir.liveness import prune
from .context import Context
from .merging import Unreachable
from .sharing import Region
from .sorts import IMMUTABLE, Sort
from .spelling import known_text
from .values import Cell, Held, Instance, Keyed, Known, Listed, Spread, Stream, Tupled, Value

# Computes the piece from differentiable operations, given stand-ins for its values.
Meaning = Callable[[Context, list[Value]], Value]


class Piece:
    """Collects the run-time values that a piece of Python mentions."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.cells: list[Cell] = []
        self._contents: list[Held] = []
        self._imports: list[Import] = []
        self._values: list[Value] = []

    def text(self, value: Value) -> str:
        """Source for a value. It becomes the next of those that the meaning is given."""
        value = self._context.call(list, value) if isinstance(value, Stream) else value
        self._values.append(value := self._context.built(value))
        return self._text(value)

    def arguments(self, args: Sequence[Value], keywords: Mapping[str, Value]) -> str:
        texts = [*map(self.text, args)]
        texts += [f"{name}={self.text(value)}" for name, value in keywords.items()]
        return ", ".join(sorted(texts, key=lambda text: text.startswith("**")))

    def library(self, obj: Any) -> str:
        text, imports = known_text(obj)
        self._imports += imports
        return text

    def _text(self, value: Value) -> str:
        content = self._context.content(value)
        if isinstance(value, Known):
            return f"({self.library(value.obj)})"
        if isinstance(value, Spread):
            return "*" * (1 + value.by_name) + self._text(value.items)
        if isinstance(value, Tupled):
            return f"({''.join(self._text(item) + ', ' for item in value.items)})"
        if isinstance(content, Listed):
            return f"[{', '.join(map(self._text, content.items))}]"
        if isinstance(content, Keyed):
            pairs = (f"{self.library(key)}: {self._text(x)}" for key, x in content.items.items())
            return f"{{{', '.join(pairs)}}}"
        if isinstance(value, Instance):
            raise UserError(f"a {value.kind.__name__} cannot be passed here; pass its attributes")
        if not isinstance(value, Cell) or content is None:
            raise UserError("a function of your own can only be called here; write a loop instead")
        self._context.require_no_objects(value)
        self.cells.append(value)
        self._contents.append(replace(content, sort=self._context.sort(content)))
        return f"_{len(self.cells) - 1}"

    def _stand_in(self, value: Value, params: list[Var]) -> Value:
        if isinstance(value, Spread):
            return Spread(self._stand_in(value.items, params), value.by_name)
        if isinstance(value, Tupled):
            return Tupled(tuple(self._stand_in(x, params) for x in value.items), value.fields)
        content = self._context.state.get(value) if isinstance(value, Cell) else None
        if isinstance(content, Listed):
            content = Listed(tuple(self._stand_in(x, params) for x in content.items))
        elif isinstance(content, Keyed):
            content = Keyed({key: self._stand_in(x, params) for key, x in content.items.items()})
        elif content:
            params.append(Var())
            content = Held(params[-1], self._context.sort(content))
        return Cell(content, Region()) if content else value

    def _with_meaning(self, op: External, meaning: Meaning) -> External:
        context, params = self._context.apart(), list[Var]()
        try:
            with context.state.attempt():  # what it assigns to objects outside must not stay
                result = meaning(context, [self._stand_in(x, params) for x in self._values])
                graph = prune(context.builder.block(params, [context.hold(result)]))
            if not context.findings.constants.keys().isdisjoint(
                [*reads(graph.nodes), *graph.results]
            ):
                raise UserError("it reads an array from outside")
            return replace(op, meaning=graph)
        except UserError as error:
            return replace(op, refusal=f"{op.refusal}: {error.message}")
        except Unreachable as raised:
            return replace(op, refusal=f"{op.refusal}: {raised}")

    @property
    def atoms(self) -> list[Atom]:
        return [content.atom for content in self._contents]

    def emit(self, op: External, meaning: Meaning | None = None) -> Atom:
        op = self.operation(op, meaning)
        self._context.gaps += bool(op.refusal) and not (op.discrete or op.meaning)
        return self._context.emit(op, *self.atoms)[0]

    def operation(self, op: External, meaning: Meaning | None) -> External:
        findings, sorts = self._context.findings, (content.sort for content in self._contents)
        known = findings.externals
        key = op.template, op.noun, op.tells_lists, bool(meaning), *sorts, *findings.expanding
        if key not in known:
            op = replace(op, imports=(*op.imports, *self._imports))
            known[key] = self._with_meaning(op, meaning) if meaning else op
        return known[key]

    def shared_region(self) -> Region:
        """The region of a result that may be, view or hold any of the values."""
        region = Region()
        for cell, content in zip(self.cells, self._contents, strict=True):
            if content.sort not in IMMUTABLE:
                region.join(cell.region).join(cell.region.items)
                self._context.note_escape(cell)
        return region


def discrete(context: Context, pattern: str, *values: Value, sort: Sort, **traits: Any) -> Value:
    """Python that has no gradient, with {} in the pattern for each value."""
    piece = Piece(context)
    template = pattern.format(*map(piece.text, values))
    return context.value(piece.emit(External(template=template, discrete=True, **traits)), sort)
