"""Prints a graph's nodes as statements, folding values that are used once into their user."""

import ast
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from ..ir.graph import (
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
    regions,
    variables,
    walk,
)
from ..optimize.buffers import METADATA
from ..optimize.facts import Facts, Precision
from ..optimize.memory import Buffers, Memory
from ..optimize.schedule import Guards, Need
from .expressions import OPERATORS, call, fill, literal, negation, spell
from .naming import Naming

# Printed again at each use, which reads better than a name for them.
_CHEAP_ON_FLAGS = ("not", "contains", "equal", "not_equal", "negative")


def indent(lines: Iterable[str]) -> list[str]:
    return ["    " + line for line in lines]


class Printer:
    """Prints the nodes of one function. `wanted` names the set that guards test."""

    def __init__(
        self,
        block: Block,
        facts: Facts,
        names: Naming,
        overwrites: Mapping[Apply, Var],
        guards: Guards | None = None,
        wanted: str = "",
    ) -> None:
        self._facts = facts
        self._names = names
        self._overwrites = overwrites
        self._guards = guards
        self._wanted = wanted
        self._memory = Memory(block)
        self._reads = Counter([*reads(block.nodes), *variables(block.results)])
        self._repeated: dict[Var, Apply] = {}
        self._pending: dict[Var, tuple[ast.expr, Buffers]] = {}
        self._lines: list[str] = []
        self._need: Need = ()
        self._on_every_path = _needed_on_every_path(block)
        self._scalar_risks: set[Var] = set()
        for node, target in reversed(overwrites.items()):
            uses_out = not (
                _is_augmented(node, target) and names.is_shared(target, node.results[0])
            )
            if (uses_out or node.results[0] in self._scalar_risks) and not facts.least_rank(target):
                self._scalar_risks.add(target)
        self.saved: dict[tuple[str, Atom], str] = {}  # metadata that the forward has put by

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
            node = self._repeated[atom]
            if (node.op.name, node.args[0]) in self.saved:
                return ast.Name(self.saved[node.op.name, node.args[0]])
            return spell(node, [self.value(arg) for arg in node.args], self._facts)
        return ast.Name(self._names[atom])

    def text(self, atom: Atom) -> str:
        return ast.unparse(self.value(atom))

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
            if not self._is_repeated(node):
                foldable.update(variables(operands(node)))
        foldable -= {
            self._overwrites[x] for x in nodes if isinstance(x, Apply) and x in self._overwrites
        }
        for node in nodes:
            result = node.results[0]
            fold = (
                result in foldable and self._reads[result] == 1 and not self._names.is_named(result)
            )
            if isinstance(node, If):
                self._if(node, fold)
            elif isinstance(node, Loop):
                self._loop(node)
            elif self._is_repeated(node):
                self._repeated[result] = node
            elif node in self._overwrites:
                self._overwrite(node, self._overwrites[node])
            else:
                buffers = self._buffers_read(node.args)
                value = spell(node, [self.value(arg) for arg in node.args], self._facts)
                self._define(node.results, value, buffers, fold)

    def _is_repeated(self, node: Node) -> bool:
        if not isinstance(node, Apply) or self._names.is_named(node.results[0]):
            return False
        on_flags = all(self._facts[arg].precision is Precision.PYTHON for arg in node.args)
        return node.op.name in METADATA or (node.op.name in _CHEAP_ON_FLAGS and on_flags)

    def _buffers_read(self, atoms: Iterable[Atom]) -> Buffers:
        """The memory that an expression of these reads, through folded values too."""
        found = [
            self._pending[x][1] if x in self._pending else self._memory[x] for x in variables(atoms)
        ]
        return frozenset[Var]().union(*found)

    def _define(
        self, results: Sequence[Var], value: ast.expr, buffers: Buffers, fold: bool
    ) -> None:
        if fold and len(results) == 1:
            self._pending[results[0]] = value, buffers
            return
        if results[0] in self._scalar_risks:
            # On 0-d arrays NumPy returns scalars, which cannot be written into.
            value = fill("np.asarray(_0)", value)
        targets = ", ".join(self._names[result] for result in results)
        self._lines.append(f"{targets} = {ast.unparse(value)}")

    def _settle(self, buffers: Buffers | None = None) -> None:
        """Compute now the folded values that read these buffers, or all of them."""
        for var, (value, read) in list(self._pending.items()):
            if buffers is None or not buffers.isdisjoint(read):
                del self._pending[var]
                self._define([var], value, read, fold=False)

    def _overwrite(self, node: Apply, target: Var) -> None:
        args = [self.value(arg) for arg in node.args]
        self._settle(self._memory[target])
        name, result = self._names[target], node.results[0]
        same_name = name == self._names[result]
        if node.op.name in ("tril", "triu"):
            self._define(
                [result], call(node, args, overwrite=ast.Constant(True)), frozenset(), False
            )
        elif _is_augmented(node, target) and same_name:
            other = args[1] if node.args[0] is target else args[0]
            self._lines.append(f"{name} {OPERATORS[node.op.name]}= {ast.unparse(other)}")
        else:
            written = ast.unparse(call(node, args, out=ast.Name(name)))
            self._lines.append(written if same_name else f"{self._names[result]} = {written}")

    def _if(self, node: If, fold: bool) -> None:
        buffers = self._buffers_read([node.condition]) | self._memory.of(reads([node]))
        test = self.value(node.condition)
        if any(x in self._overwrites for x in walk([node])):
            self._settle()
        outer, self._pending = self._pending, {}
        arms = [self.statements(arm.nodes, arm.results) for arm in (node.then, node.orelse)]
        sources = node.then.results[0], node.orelse.results[0]
        if len(node.results) == 1 and not any(arms) and UNASSIGNED not in sources:
            value = _conditional(test, *map(self.value, sources))
            self._pending = outer
            self._define(node.results, value, buffers, fold)
            return
        for lines, arm in zip(arms, (node.then, node.orelse), strict=True):
            self._hand_over(lines, node.results, arm.results)
        self._pending = outer
        then, orelse = arms
        if not then:
            test, then, orelse = negation(test), orelse, []
        self._lines += [f"if {ast.unparse(test)}:", *indent(then)]
        tops = [line for line in orelse if not line.startswith(" ")]
        if (
            tops
            and tops[0].startswith("if ")
            and all(x.startswith(("elif ", "else:")) for x in tops[1:])
        ):
            self._lines += ["el" + orelse[0], *orelse[1:]]
        elif orelse:
            self._lines += ["else:", *indent(orelse)]

    def _hand_over(self, lines: list[str], results: Sequence[Var], sources: Sequence[Atom]) -> None:
        """End a branch by assigning its results, each only if it is wanted."""
        for result, source in zip(results, sources, strict=True):
            if source == UNASSIGNED and result not in self._on_every_path:
                continue
            value = self.value(source)
            if result in self._scalar_risks:
                value = fill("np.asarray(_0)", value)
            line = f"{self._names[result]} = {ast.unparse(value)}"
            if line == f"{self._names[result]} = {self._names[result]}":
                continue
            need = (self._guards.of([result]) if self._guards else ()) or self._need
            added = [line] if need == self._need else self._guarded(need, (), [line])
            last_top = next((x for x in reversed(lines) if not x.startswith(" ")), None)
            lines += added[1:] if len(added) > 1 and added[0] == last_top else added

    def _loop(self, node: Loop) -> None:
        item, *carried = node.body.params
        items, initial = self.text(node.items), [self.text(atom) for atom in node.initial]
        self._settle()
        self._lines += [
            f"{self._names[x]}: Any = {y}" for x, y in zip(carried, initial, strict=True)
        ]
        guards, self._guards = self._guards, None
        body = self.statements(node.body.nodes, node.body.results)
        self._guards = guards
        # All at once, since one's new value may read another's old one.
        values = ", ".join(self.text(atom) for atom in node.body.results)
        body.append(f"{', '.join(self._names[var] for var in carried)} = {values}")
        self._lines += [f"for {self._names[item] if self._reads[item] else '_'} in {items}:"]
        self._lines += indent(body)


def _is_augmented(node: Apply, target: Var) -> bool:
    """Whether `target op= other` says it."""
    commutes = node.op.name in ("add", "multiply")
    return node.op.name in OPERATORS and (node.args[0] is target or commutes)


def _conditional(test: ast.expr, then: ast.expr, orelse: ast.expr) -> ast.expr:
    if ast.dump(test) == ast.dump(orelse):
        return fill("_0 and _1", test, then)
    if ast.dump(test) == ast.dump(then):
        return fill("_0 or _1", test, orelse)
    return fill("_1 if _0 else _2", test, then, orelse)


def _needed_on_every_path(block: Block) -> set[Var]:
    """Values that are passed along unread, and so need a name even where they have no value."""
    passed: list[Atom] = []
    for node in walk(block.nodes):
        if not isinstance(node, Apply) or node.op.name in ("push", "zeros_like"):
            passed += operands(node)
        passed += [atom for region in regions(node) for atom in region.results]
    return set(variables(passed))
