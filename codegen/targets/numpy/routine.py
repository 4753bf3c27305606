"""Prints one graph as the body of one Python function, for a module or a compiled function."""

import ast
import builtins
import re
import textwrap
from collections.abc import Collection, Mapping, Sequence
from functools import reduce
from operator import or_

from ...ir.graph import Apply, Atom, Block, Node, Var, applications
from ...ir.inference import Types
from ...ir.primitives import Kind, Primitive
from ...passes.buffers import reusable_buffers
from ...passes.ownership import Ownership
from ...passes.quiet import quiet_steps
from ...passes.schedule import Guards
from . import polish
from .expressions import wrapped_string
from .naming import Claim, Names, Wish
from .statements import Printer
from .syntax import LOUD, QUIET, Note, fill, function, load, name_nodes
from .variables import assign_names, free_early

_WIDTH = 88
_LINTED_WIDTH = 100  # up to which a linter asks for a conditional expression


def _only_checks(node: Node) -> bool:
    op = node.op if isinstance(node, Apply) else None
    return isinstance(op, Primitive) and (op.kind is Kind.STATIC or op.is_routine)


class Routine(Printer):
    """The nodes from `start` on may run again, as a pullback, so they change nothing earlier.
    A backward that runs only once begins at `split`.

    `parameters` and `constants` have the names that the function's header and its file give.
    The `quiet` values are computed without warnings, beside those that are seen to need it.
    """

    def __init__(
        self,
        block: Block,
        types: Types,
        parameters: Mapping[Var, str],
        *,
        constants: Mapping[Var, str] | None = None,
        twins: Mapping[Var, Var] | None = None,
        start: int = 0,
        split: int = 0,
        guards: Guards | None = None,
        overwrite: bool = False,
        quiet: Collection[Var] = (),
    ) -> None:
        self.names = Names(block, types, constants or {}, twins or {})
        self._parameters = [self.parameter(name, var, types) for var, name in parameters.items()]
        self._constants = [*(constants or {}).values()]
        overwrites = reusable_buffers(block, types, start) if overwrite else {}
        steps = {node for node in applications(block) if node.results[0] in quiet}
        forward, backward = block.nodes[: start or split], block.nodes[start or split :]
        for nodes in (forward, backward):
            found = quiet_steps(nodes, by_calls=nodes is forward and not types.weak)
            # A rule is one step of its caller's.
            steps.update(applications(Block((), nodes, ())) if found and types.weak else found)
        # In a backward, a zero may absorb an infinity of the forward's.
        if not types.weak and (masked := {x for x in applications(block) if x.op.name == "times"}):
            steps.update(masked & quiet_steps(block.nodes))
        steps = {node for node in steps if not _only_checks(node)}
        ownership = Ownership(block, types, start or split)
        super().__init__(block, types, self.names, ownership, overwrites, guards, steps)
        self.silence = "Quiet()"
        self.globals: set[str] = set()
        self.hidden: set[str] = set()  # globals that a parameter hides, spelt with an underscore
        self.final: dict[str, str] = {}
        self.loose: list[str] = []  # values that a type checker is to take for anything
        self.gives_array = False

    def parameter(self, name: str, var: Var, types: Types) -> str:
        return self.names.fresh(Wish((name,), Claim.PARAMETER, types[var]), var)

    def both_ways(
        self, forward: Sequence[Node], backward: Sequence[Node], results: Sequence[Atom]
    ) -> list[ast.stmt]:
        body, self.is_backward = self.statements(forward), True
        return body + self.statements(backward, results)

    def returning(self, *results: Atom | ast.expr) -> ast.stmt:
        values = [x if isinstance(x, ast.expr) else self.value(x) for x in results]
        return self.noted(ast.Return(ast.Tuple(values) if len(values) > 1 else values[0]), False)

    def lines(
        self, body: list[ast.stmt], reserved: Collection[str] = (), is_module: bool = False
    ) -> list[str]:
        """The text of these statements. A module's gets what a strict type checker needs."""
        whole, wishes = function("_", self._parameters, body), self.names.wishes
        polish.before_naming(whole, wishes)
        nodes = name_nodes(whole)
        outside = [x for x in nodes if x.id not in wishes and x.id != "_"]
        self.globals = {node.id for node in outside}
        taken = {x.names[0] for x in wishes.values() if x.claim is Claim.PARAMETER}
        self.hidden = set() if is_module else self.globals & taken
        for node in outside:
            node.id += "_" * (node.id in self.hidden)
        self.hidden -= {x.id[:-1] for x in outside if isinstance(x.ctx, ast.Store)}  # no globals
        unusable = {*reserved, *self._constants, *(node.id for node in outside), "_"}
        named = assign_names(whole, nodes, wishes, unusable, set(dir(builtins)), apart=is_module)
        self.final = named.final
        polish.after_naming(whole, named.fixed, returns_early=not is_module)
        if not is_module:
            free_early(whole, named.large, self.notes)
        whole.body = self._silenced(whole.body)
        if is_module:
            polish.as_conditionals(whole)
            last = whole.body[-1]
            # NumPy's stubs often give Any, which a strict checker does not let a function return.
            returned = getattr(last.value, "id", "") if isinstance(last, ast.Return) else ""
            loose = {named.final[x] for x in self.loose if x in named.final}
            polish.annotate(
                whole, named.mixed | loose, {returned: "Array"} if self.gives_array else {}
            )
        whole.body = self._finished(whole.body, 1)
        return [line[4:] for line in ast.unparse(whole).splitlines()[1:] if line]

    def _note(self, statement: ast.stmt) -> Note:
        return self.notes[getattr(statement, "lineno", 0)]

    def _volume_of(self, statement: ast.stmt) -> int:
        inner = [*getattr(statement, "body", ()), *getattr(statement, "orelse", ())]
        if isinstance(statement, ast.FunctionDef):
            return LOUD | QUIET
        return reduce(or_, map(self._volume_of, inner), self._note(statement).volume)

    def _silenced(self, body: list[ast.stmt]) -> list[ast.stmt]:
        """With warnings off from each quiet statement to the last before one that may warn."""
        found: list[ast.stmt] = []
        block, waiting = list[ast.stmt](), list[ast.stmt]()
        for statement in body:
            volume = self._volume_of(statement)
            if volume == QUIET or self._note(statement).volume & QUIET:
                if not block:
                    item = ast.withitem(fill(self.silence))
                    found.append(ast.With([item], block := [], lineno=0))
                    self.globals.add(self.silence.partition("(")[0].partition(".")[0])
                block += [*waiting, statement]
                waiting = []
            elif block and not volume:
                waiting.append(statement)
            else:
                for part in (
                    x for x in ("body", "orelse") if volume & QUIET and hasattr(statement, x)
                ):
                    setattr(statement, part, self._silenced(getattr(statement, part)))
                found += [*waiting, statement]
                block, waiting = [], []
        return found + waiting

    def _finished(self, body: list[ast.stmt], depth: int, quoted: str = "") -> list[ast.stmt]:
        """With the user's lines quoted, and laid out where the unparser would not."""
        found: list[ast.stmt] = []
        for statement in body:
            quote = self._note(statement).quote
            if quote and quote != quoted:
                found += (ast.Expr(load(line)) for line in comment(quote, _WIDTH - 4 * depth))
            quoted = quote or quoted
            for part in (x for x in ("body", "orelse") if hasattr(statement, x)):
                goes_on = isinstance(statement, ast.With | ast.If)
                setattr(
                    statement,
                    part,
                    self._finished(getattr(statement, part), depth + 1, quoted * goes_on),
                )
                if isinstance(statement, ast.With):
                    quoted = self._note(statement.body[-1]).quote
                elif not quote:  # its lines have quotes of their own
                    quoted = ""
            found.append(_laid_out(_as_choice(statement, _LINTED_WIDTH - 4 * depth), depth))
        return found


def comment(quote: str, width: int) -> list[str]:
    text = "".join(x if x.isprintable() else " " for x in quote)
    text = re.sub(r"#\s*(noqa|type:|fmt:|ruff:).*", "", text)  # they would act here too
    return textwrap.wrap(
        text,
        max(width, 40),
        initial_indent="# ",
        subsequent_indent="#     ",
        break_on_hyphens=False,
    )


def _as_choice(statement: ast.stmt, width: int) -> ast.stmt:
    match statement:
        case ast.If(test, [ast.Assign([name], then)], [ast.Assign([other], orelse)]):
            choice = ast.Assign(
                [name], ast.IfExp(test, then, orelse), lineno=getattr(statement, "lineno", 0)
            )
            is_plain = isinstance(name, ast.Name) and ast.dump(name) == ast.dump(other)
            is_nested = isinstance(then, ast.IfExp) or isinstance(orelse, ast.IfExp)
            if is_plain and not is_nested and len(ast.unparse(choice)) <= width:
                return choice
    return statement


def _laid_out(statement: ast.stmt, depth: int) -> ast.stmt:
    match statement:
        case ast.If(ast.Call(ast.Name(name), [ast.GeneratorExp() as items], [])):
            statement.test = load(name + ast.unparse(items))
        case ast.If(ast.BoolOp(op, [_, _, _, *_] as tests)):  # from the third on, in parentheses
            word = f" {type(op).__name__.lower()} "
            each = (ast.unparse(ast.BoolOp(op, [x])) for x in tests)
            statement.test = load(word.join(each))
        case ast.Return(ast.Tuple([_, _, *_] as items)) | ast.Assign(
            [ast.Tuple()], ast.Tuple([_, _, *_] as items)
        ):
            statement.value = load(", ".join(map(ast.unparse, items)))
        case ast.Raise(ast.Call(args=[ast.Constant(str(text))]) as error):
            if len(repr(text)) > _WIDTH - 4 * (depth + 1):
                error.args = [load(wrapped_string(text))]
    return statement
