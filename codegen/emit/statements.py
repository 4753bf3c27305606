"""Prints a graph's nodes as statements, folding values that are used once into their user."""

import ast
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from ..ir.external import External
from ..ir.graph import (
    ENDLESS,
    UNASSIGNED,
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    operands,
    reads,
    variables,
    walk,
)
from ..ir.primitives import MUTATING, OVERWRITING
from ..optimize.facts import Facts
from ..optimize.memory import Buffers, Memory
from ..optimize.ownership import Ownership
from ..optimize.schedule import Guards, Need
from .control import are_short, as_test, assignments, branch_lines, conditional, indent
from .expressions import OPERATORS, call, fill, literal, spell
from .folding import count_reads, needed_on_every_path
from .mutations import copy_of, mutation_line
from .naming import Names


class Printer:
    """Prints the nodes of one function. `wanted` names the set that guards test."""

    # The most characters of expression that still fit on a line with its indent and target.
    longest_expression = 72

    def __init__(
        self,
        block: Block,
        facts: Facts,
        names: Names,
        ownership: Ownership,
        overwrites: Mapping[Apply, Var],
        guards: Guards | None = None,
        wanted: str = "",
    ) -> None:
        self._facts = facts
        self._names = names
        self._ownership = ownership
        self._overwrites = overwrites
        self._guards = guards
        self._wanted = wanted
        self._memory = Memory(block) if overwrites else None
        self._reads, self._repeated = count_reads(block, facts, names)
        self._pending: dict[Var, tuple[ast.expr, Buffers]] = {}
        self._lines: list[str] = []
        self._need: Need = ()
        self._on_every_path = needed_on_every_path(block, names)
        # On 0-d arrays NumPy returns scalars, which `out=` refuses.
        self._scalar_risks: set[Var] = set()
        for node, target in reversed(list(overwrites.items())):
            needs_array = not _is_augmented(node, target) or node.results[0] in self._scalar_risks
            if needs_array and not facts.least_rank(target):
                self._scalar_risks.add(target)
        # What to print for an array's metadata, where the array itself is out of reach.
        self.stand_ins: dict[tuple[str, Atom], ast.expr] = {}
        # The results of branches whose arms give different types.
        self._untyped: set[Var] = set()
        self._assigned: set[Var] = set()

    def statements(self, nodes: Sequence[Node], results: Sequence[Atom] = ()) -> list[str]:
        """Lines for these nodes. Those of `results` that nothing else reads are left to `value`."""
        outer, self._lines = self._lines, []
        runs = [(need, list(run)) for need, run in groupby(nodes, self._need_of)]
        for index, (need, run) in enumerate(runs):
            tail = results if index == len(runs) - 1 and need == self._need else ()
            if need == self._need:
                self._run(run, tail)
            else:
                self._lines += self._guarded(need, run)
        lines, self._lines = self._lines, outer
        return lines

    def value(self, atom: Atom) -> ast.expr:
        if isinstance(atom, Const):
            return literal(atom.value)
        if atom in self._pending:
            return self._pending.pop(atom)[0]
        if atom in self._repeated:
            return self._spell(self._repeated[atom])
        return ast.Name(self._names[atom])

    def text(self, atom: Atom) -> str:
        return ast.unparse(self.value(atom))

    def untyped_names(self) -> set[str]:
        """Those that hold different types on different paths."""
        return {self._names[var] for var in self._untyped & self._assigned}

    def reprinted(self, atoms: Iterable[Atom]) -> Iterator[Apply]:
        """The nodes that are spelt out again wherever these values are used."""
        for atom in variables(atoms):
            if atom in self._repeated:
                yield self._repeated[atom]
                yield from self.reprinted(self._repeated[atom].args)

    def _spell(self, node: Apply) -> ast.expr:
        if node.args and (node.op.name, node.args[0]) in self.stand_ins:
            return self.stand_ins[node.op.name, node.args[0]]
        return spell(node, [self.value(arg) for arg in node.args], self._facts)

    def _need_of(self, node: Node) -> Need:
        return (self._guards.of(node.results) if self._guards else ()) or self._need

    def _guarded(self, need: Need, nodes: Sequence[Node], more: Sequence[str] = ()) -> list[str]:
        outer, self._need = self._need, need
        lines = [*self.statements(nodes), *more]
        self._need = outer
        test = " or ".join(f"{name!r} in {self._wanted}" for name in need)
        return [f"if {test}:", *indent(lines)] if lines else []

    def _run(self, nodes: Sequence[Node], results: Sequence[Atom]) -> None:
        """Print nodes that always run together."""
        foldable = set(variables(results))
        for node in nodes:
            if self._repeated.keys().isdisjoint(node.results):
                foldable.update(variables(operands(node)))
        foldable -= {
            self._overwrites[x] for x in nodes if isinstance(x, Apply) and x in self._overwrites
        }
        for node in nodes:
            self._reach(node)
            result = node.results[0] if node.results else Var()
            # Writing a tuple out in a call saves building it and taking it apart.
            is_tuple = isinstance(node, Apply) and node.op.name == "pack"
            anonymous = is_tuple or not self._names.is_named(result)
            fold = result in foldable and self._reads[result] == 1 and anonymous
            if isinstance(node, If):
                self._if(node, fold)
            elif isinstance(node, Loop):
                self._loop(node)
            elif node in self._overwrites:
                self._overwrite(node, self._overwrites[node])
            elif node.op.name in MUTATING or self._adds_in_place(node):
                self._mutate(node)
            elif result not in self._repeated:
                self._apply(node, fold)

    def _reach(self, node: Node) -> None:
        """Called as each node's turn comes."""

    def _line(self, line: str) -> None:
        self._lines.append(line)

    def _apply(self, node: Apply, fold: bool) -> None:
        op = node.op
        if isinstance(op, External) and op.is_statement:
            keyword, template = op.template.split(" ", 1)
            self._line(f"{keyword} {ast.unparse(fill(template, *map(self.value, node.args)))}")
            return
        self._shorten(node)
        buffers, value = self._buffers_read(node.args), self._spell(node)
        if node.results[0] in self._ownership.snapshots:
            value = copy_of(value, self._facts.is_surely_array(node.results[0]))
        if op.name in ("unpack", "restore"):
            self._line(
                f"{''.join(self._names[x] + ',' for x in node.results)} = {ast.unparse(value)}"
            )
        else:
            self._define(node.results, value, buffers, fold and not op.has_effect)

    def _adds_in_place(self, node: Apply) -> bool:
        return (
            node in self._ownership.in_place
            and self._facts.is_surely_array(node.args[0])
            and node.args[0] not in self._pending
        )

    def _handed(self, key: Node | Block, index: int, atom: Atom) -> ast.expr:
        """A value for one that must own its memory, if it does not."""
        value = self.value(atom)
        if (key, index) in self._ownership.copies and atom not in (UNASSIGNED, Const(None)):
            return copy_of(value, self._facts.is_surely_array(atom))
        return value

    def _mutate(self, node: Apply) -> None:
        self._shorten(node)
        target = ast.unparse(self._handed(node, 0, node.args[0]))
        others = [self.value(arg) for arg in node.args[1:]]
        self._settle()
        names = [self._names[result] for result in node.results]
        if target != names[0]:
            self._line(f"{names[0]} = {target}")
        self._line(mutation_line(node, names, others, self._facts))

    def _shorten(self, node: Apply) -> None:
        """Give the longest folded argument a line of its own, if the node would not fit on one."""
        pending = self._pending
        folded = {x: len(ast.unparse(pending[x][0])) for x in variables(node.args) if x in pending}
        if not folded or node.op.name in ("pack", "chain"):
            return
        longest = max(folded, key=folded.__getitem__)
        if (
            isinstance(pending[longest][0], ast.Tuple)
            or 3 * folded[longest] <= self.longest_expression
        ):
            return
        self._pending = dict(pending)
        length = len(ast.unparse(self._spell(node)))
        self._pending = pending
        if self.longest_expression < length < 3 * folded[longest]:
            self._define([longest], *pending.pop(longest), fold=False)

    def _buffers_read(self, atoms: Iterable[Atom]) -> Buffers:
        """The memory that an expression of these reads, through folded values too."""
        memory = self._memory
        if memory is None:
            return frozenset()
        found = [self._pending[x][1] if x in self._pending else memory[x] for x in variables(atoms)]
        return frozenset[Var]().union(*found)

    def _define(
        self, results: Sequence[Var], value: ast.expr, buffers: Buffers, fold: bool
    ) -> None:
        if fold and len(results) == 1:
            self._pending[results[0]] = value, buffers
            return
        if results[0] in self._scalar_risks:
            value = fill("np.asarray(_0)", value)
        self._assigned.update(results)
        targets = ", ".join(self._names[result] for result in results)
        self._line(f"{targets} = {ast.unparse(value)}")

    def _settle(self, buffers: Buffers | None = None) -> None:
        """Compute now the folded values that read these buffers, or all of them."""
        for var, (value, read) in list(self._pending.items()):
            if buffers is None or not buffers.isdisjoint(read):
                del self._pending[var]
                self._define([var], value, read, fold=False)

    def _overwrite(self, node: Apply, target: Var) -> None:
        self._shorten(node)
        args = [self.value(arg) for arg in node.args]
        self._settle(self._buffers_read([target]))
        name, result = self._names[target], self._names[node.results[0]]
        if node.op.name in OVERWRITING:
            value = call(node, args, overwrite=ast.Constant(True))
            self._lines.append(f"{result} = {ast.unparse(value)}")
        elif _is_augmented(node, target):
            other = args[1] if node.args[0] is target else args[0]
            self._lines.append(f"{name} {OPERATORS[node.op.name]}= {ast.unparse(other)}")
            self._lines += [f"{result} = {name}"] * (result != name)
        else:
            written = ast.unparse(call(node, args, out=ast.Name(name)))
            self._lines.append(written if result == name else f"{result} = {written}")

    def _if(self, node: If, fold: bool) -> None:
        buffers = self._buffers_read([node.condition])
        buffers |= self._memory.of(reads([node])) if self._memory else frozenset()
        test = as_test(self.value(node.condition))
        if any(x in self._overwrites or x in self._ownership.in_place for x in walk([node])):
            self._settle()
        for result, *sources in zip(
            node.results, node.then.results, node.orelse.results, strict=True
        ):
            assigned = [x for x in sources if x != UNASSIGNED or result in self._on_every_path]
            if len({self._facts.python_type(x) for x in assigned}) > 1:
                self._untyped.add(result)
        outer = self._pending
        arms, values = [], []
        for arm in (node.then, node.orelse):
            self._pending = {}  # what one arm folds must not be computed in the other
            arms.append(self.statements(arm.nodes, arm.results))
            ends = enumerate(arm.results)
            values.append([None if x == UNASSIGNED else self._handed(arm, i, x) for i, x in ends])
        self._pending = outer
        first, second = (given[0] if len(given) == 1 else None for given in values)
        if first and second and not any(arms) and are_short(test, first, second):
            self._define(node.results, conditional(test, first, second), buffers, fold)
            return
        for lines, given in zip(arms, values, strict=True):
            self._hand_over(lines, node.results, given)
        self._lines += branch_lines(test, *arms)

    def _hand_over(
        self, lines: list[str], results: Sequence[Var], values: Sequence[ast.expr | None]
    ) -> None:
        """End a branch by assigning its results, each only if it is wanted."""
        for result, given in zip(results, values, strict=True):
            if given is None and result not in self._on_every_path:
                continue
            value = given or ast.Constant(None)
            if result in self._scalar_risks:
                value = fill("np.asarray(_0)", value)
            self._assigned.add(result)
            line = f"{self._names[result]} = {ast.unparse(value)}"
            if line == f"{self._names[result]} = {self._names[result]}":
                continue
            need = (self._guards.of([result]) if self._guards else ()) or self._need
            added = [line] if need == self._need else self._guarded(need, (), [line])
            last_top = next((x for x in reversed(lines) if not x.startswith(" ")), None)
            lines += added[1:] if len(added) > 1 and added[0] == last_top else added

    def _loop(self, node: Loop) -> None:
        item, *carried = node.body.params
        items, starts = self.text(node.items), enumerate(node.initial)
        initial = [ast.unparse(self._handed(node, i, atom)) for i, atom in starts]
        self._settle()
        for var, start in zip(carried, initial, strict=True):
            self._line(f"{self._names[var]}: Any = {start}")
        guards, self._guards = self._guards, None
        body = self.statements(node.body.nodes, node.body.results)
        self._guards = guards
        updates = {
            self._names[var]: self._handed(node.body, i, atom)
            for i, (var, atom) in enumerate(zip(carried, node.body.results, strict=True))
        }
        updates = {name: x for name, x in updates.items() if getattr(x, "id", None) != name}
        body += assignments(updates) or ["pass"] * (not body)
        if node.items == ENDLESS:
            self._line(f"while {self._names[carried[0]]}:")
        else:
            self._line(f"for {self._names[item] if self._reads[item] else '_'} in {items}:")
            body += [f"if not {self._names[carried[0]]}:", "    break"] if node.conditional else []
        self._lines += indent(body)


def _is_augmented(node: Apply, target: Var) -> bool:
    """Whether `target op= other` says it."""
    commutes = node.op.name in ("add", "multiply")
    return node.op.name in OPERATORS and (node.args[0] is target or commutes)
