"""Prints the graphs of a whole function, quoting the user's line above each backward step."""

import ast
import re
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial

from ..errors import Position
from ..ir.graph import UNASSIGNED, Apply, Atom, Block, If, Loop, Node, Var, applications, walk
from ..optimize.facts import Precision
from ..optimize.function_facts import FunctionFacts
from ..optimize.function_simplify import Outlined
from ..optimize.ownership import Ownership
from ..optimize.schedule import Guards
from . import polish
from .expressions import wrapped_string
from .imports import name_nodes
from .naming import describe
from .statements import Printer
from .variables import QUOTE, Wish, assign_names, free_early, parameters_in

_WIDTH = 88
_BOOKKEEPING = ("zeros", "zero_gradient", "reversed", "shape", "dtype", "restore")


def _let_out(node: If) -> Iterator[tuple[Var, Var]]:
    """Each result that only one arm has, with that arm's own value."""
    for arm, other in ((node.then, node.orelse), (node.orelse, node.then)):
        own = {result for inner in arm.nodes for result in inner.results}
        for result, value, absent in zip(node.results, arm.results, other.results, strict=True):
            if absent == UNASSIGNED and isinstance(value, Var) and value in own:
                own.remove(value)
                yield result, value


class Placeholders:
    """A name of its own for each value, until the function is whole and they can be shared."""

    def __init__(self, block: Block, facts: FunctionFacts, constants: Mapping[Var, str]) -> None:
        self.wishes: dict[str, Wish] = {}
        self._facts = facts
        self._names = dict(constants)
        self._producers = {result: node for node in walk(block.nodes) for result in node.results}
        # Freeing a name does nothing for a view, or for what a loop has saved.
        self._held = {
            x for node in applications(block) if node.op.name == "record" for x in node.args
        }
        opening = (x for x in applications(block) if x.op.name in ("getitem", "unpack", "restore"))
        self._held.update(result for node in opening for result in node.results)
        self._same: dict[Var, Var] = {}
        for node in walk(block.nodes):
            if isinstance(node, Loop):
                self._same.update(zip(node.results, node.body.params[1:], strict=True))
            elif isinstance(node, If):
                self._same.update(_let_out(node))

    def fresh(self, wish: Wish, var: Var | None = None) -> str:
        name = f"{wish.name[:12]}__{len(self.wishes)}"
        self.wishes[name] = wish
        if var:
            self._names[var] = name
        return name

    def __getitem__(self, var: Var) -> str:
        other, var = var, self._source(var)
        if var not in self._names:
            named = max(var, other, key=lambda x: (x.pinned, bool(x.name)))
            name = named.name or describe(self._producers.get(var), self._subject)
            small = self._facts[var].precision is Precision.PYTHON or self._facts.dims(var) == ()
            is_flag = name in ("running", "returned", "skipping", "overlap", "index", "g")
            self.fresh(
                Wish(name, named.pinned, is_large=not (small or is_flag or var in self._held)), var
            )
        return self._names[var]

    def _source(self, var: Var) -> Var:
        while var in self._same:
            var = self._same[var]
        return var

    def are_one(self, var: Var, other: Var) -> bool:
        return self._source(var) is self._source(other)

    def _subject(self, var: Var) -> str:
        return var.name or describe(self._producers.get(var), lambda x: x.name)

    def is_named(self, var: Var) -> bool:
        return var.pinned or var in self._names


def _is_tuple(line: str) -> bool:
    return isinstance(ast.parse(line.split(maxsplit=1)[1], mode="eval").body, ast.Tuple)


class FunctionPrinter(Printer):
    """`helpers` gains a name for each long backward that is called."""

    longest_expression = 84

    def __init__(
        self,
        block: Block,
        facts: FunctionFacts,
        constants: Mapping[Var, str],
        helpers: dict[Outlined, str],
        pullback_start: int = 0,
        guards: Guards | None = None,
    ) -> None:
        self.names = Placeholders(block, facts, constants)
        self.wanted = self.names.fresh(Wish("wanted", is_large=False))
        self.chosen = self.names.fresh(Wish("chosen", is_large=False)) if guards else self.wanted
        ownership = Ownership(block, facts.is_surely_array, pullback_start)
        super().__init__(block, facts, self.names, ownership, {}, guards, f"{self.chosen}.names")
        self._helpers = helpers
        self._quotes: dict[str, int] = {}
        self.quoting = False
        self._quoted: Position | None = None
        self._to_quote: Position | None = None

    def statements(self, nodes: Sequence[Node], results: Sequence[Atom] = ()) -> list[str]:
        self._quoted = None
        lines = super().statements(nodes, () if self.quoting else results)
        self._quoted = self._to_quote = None
        return lines

    def _reach(self, node: Node) -> None:
        is_step = isinstance(node, Apply) and node.op.name not in _BOOKKEEPING
        position = node.position if isinstance(node, Apply) and is_step else None
        if (
            self.quoting
            and position
            and position.source
            and position != (self._to_quote or self._quoted)
        ):
            self._settle()
            self._to_quote = position

    def _line(self, line: str) -> None:
        if self._to_quote and self._to_quote != self._quoted:
            number = self._quotes.setdefault(self._to_quote.source, len(self._quotes))
            super()._line(f"{QUOTE}{number}")
        self._quoted, self._to_quote = self._to_quote or self._quoted, None
        super()._line(line)

    def _spell(self, node: Apply) -> ast.expr:
        if not isinstance(node.op, Outlined):
            return super()._spell(node)
        if node.op not in self._helpers:
            count = sum(other.noun == node.op.noun for other in self._helpers)
            self._helpers[node.op] = f"_{node.op.noun}" + f"_{count + 1}" * (count > 0)
        return ast.Call(ast.Name(self._helpers[node.op]), [*map(self.value, node.args)], [])

    def finish(
        self, text: str, taken: Collection[str], frees: bool
    ) -> tuple[str, set[str], set[str]]:
        """A function's final text, the globals that it uses, and those that its parameters hide.

        Each of the last is spelt with an underscore after it.
        """
        (function,) = ast.parse(text).body
        assert isinstance(function, ast.FunctionDef)
        wishes = self.names.wishes
        polish.before_naming(function, wishes)
        parameters = {wish.name for wish in wishes.values() if wish.is_parameter}
        nodes = name_nodes(function)
        used = {*(node.id for node in nodes), *(x.arg for x in parameters_in(function))}
        needed = used - wishes.keys()
        # Annotations and defaults are read outside the function.
        header = {
            *name_nodes(function.args),
            *(x for y in function.decorator_list for x in name_nodes(y)),
        }
        outside = [x for x in nodes if x.id in needed and x.id != "_" and x not in header]
        hidden = parameters & {node.id for node in outside}
        for node in outside:
            node.id += "_" * (node.id in hidden)
        wishes = {name: wish for name, wish in wishes.items() if name in used}
        large = assign_names(function, wishes, {*taken, *(node.id for node in outside), "_"})
        polish.after_naming(function)
        free_early(function, large if frees else ())
        lines = map(
            partial(self._final_line, list(self._quotes)), ast.unparse(function).splitlines()
        )
        return "\n".join(lines), needed, hidden

    @staticmethod
    def _final_line(quotes: Sequence[str], line: str) -> str:
        if found := re.fullmatch(rf"( +){QUOTE}(\d+)", line):
            quote = "".join(x if x.isprintable() else " " for x in quotes[int(found[2])])
            quote = re.sub(r"#\s*(noqa|type:|fmt:|ruff:).*", "", quote)  # they would act here too
            starts = f"{found[1]}# ", f"{found[1]}#     "
            return textwrap.fill(
                quote,
                _WIDTH,
                initial_indent=starts[0],
                subsequent_indent=starts[1],
                break_on_hyphens=False,
            )
        if (found := re.fullmatch(r"( +return )\((.*[^,])\)", line)) and _is_tuple(line):
            return found[1] + found[2]
        found = re.fullmatch(r"( +raise \w+)\(('[^'\\]*'|\"[^\"\\]*\")\)", line)
        return (
            f"{found[1]}({wrapped_string(found[2][1:-1])})"
            if found and len(line) > _WIDTH
            else line
        )
