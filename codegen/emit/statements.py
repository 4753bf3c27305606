"""Prints a graph's nodes as statements, folding values that are used once into their user."""

import ast
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    applications,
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
from .imports import names_in
from .naming import Naming

# Printed again at each use, which reads better than a name for them.
_CHEAP_ON_FLAGS = ("not", "contains", "equal", "not_equal", "negative")
# The most characters of expression that still fit on a line with its indent and target.
_LONGEST_EXPRESSION = 72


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
        self._repeated = self._find_repeated(block)
        self._pending: dict[Var, tuple[ast.expr, Buffers]] = {}
        self._lines: list[str] = []
        self._need: Need = ()
        self._on_every_path = _needed_on_every_path(block)
        # On 0-d arrays NumPy returns scalars, which `out=` refuses.
        self._scalar_risks: set[Var] = set()
        for node, target in reversed(list(overwrites.items())):
            needs_array = not _is_augmented(node, target) or node.results[0] in self._scalar_risks
            if needs_array and not facts.least_rank(target):
                self._scalar_risks.add(target)
        # What to print for an array's metadata, where the array itself is out of reach.
        self.stand_ins: dict[tuple[str, Atom], ast.expr] = {}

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

    def reprinted(self, atoms: Iterable[Atom]) -> Iterator[Apply]:
        """The nodes that are spelt out again wherever these values are used."""
        for atom in variables(atoms):
            if atom in self._repeated:
                yield self._repeated[atom]
                yield from self.reprinted(self._repeated[atom].args)

    def _find_repeated(self, block: Block) -> dict[Var, Apply]:
        repeated: dict[Var, Apply] = {}
        single_use: set[Atom] = set()
        for node in applications(block):
            result = node.results[0]
            if self._names.is_named(result):
                continue
            on_flags = all(self._facts[arg].precision is Precision.PYTHON for arg in node.args)
            cheap = node.op.name in METADATA or (node.op.name in _CHEAP_ON_FLAGS and on_flags)
            if cheap and single_use.isdisjoint(node.args):
                repeated[result] = node
            elif self._reads[result] == 1:
                single_use.add(result)
        return repeated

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
            if node.results[0] not in self._repeated:
                foldable.update(variables(operands(node)))
        foldable -= {
            self._overwrites[x] for x in nodes if isinstance(x, Apply) and x in self._overwrites
        }
        for node in nodes:
            result = node.results[0]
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
            elif result not in self._repeated:
                self._shorten(node)
                buffers = self._buffers_read(node.args)
                self._define(node.results, self._spell(node), buffers, fold)

    def _shorten(self, node: Apply) -> None:
        """Give the longest folded argument a line of its own, if the node would not fit on one."""
        pending = dict(self._pending)
        length = len(ast.unparse(self._spell(node)))
        self._pending = pending
        folded = {x: len(ast.unparse(pending[x][0])) for x in variables(node.args) if x in pending}
        if length > _LONGEST_EXPRESSION and folded and node.op.name not in ("pack", "chain"):
            longest = max(folded, key=folded.__getitem__)
            if not isinstance(pending[longest][0], ast.Tuple) and 3 * folded[longest] > length:
                self._define([longest], *pending.pop(longest), fold=False)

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
        self._shorten(node)
        args = [self.value(arg) for arg in node.args]
        self._settle(self._memory[target])
        name, result = self._names[target], self._names[node.results[0]]
        if node.op.name in ("tril", "triu"):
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
        buffers = self._buffers_read([node.condition]) | self._memory.of(reads([node]))
        test = self.value(node.condition)
        if any(x in self._overwrites for x in walk([node])):
            self._settle()
        outer = self._pending
        arms, values = [], []
        for arm in (node.then, node.orelse):
            self._pending = {}  # what one arm folds must not be computed in the other
            arms.append(self.statements(arm.nodes, arm.results))
            values.append([None if x == UNASSIGNED else self.value(x) for x in arm.results])
        self._pending = outer
        (first, *more), (second, *_) = values
        if first and second and not more and not any(arms):
            self._define(node.results, _conditional(test, first, second), buffers, fold)
            return
        for lines, given in zip(arms, values, strict=True):
            self._hand_over(lines, node.results, given)
        self._lines += _branch_lines(test, *arms)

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
        updates = {
            self._names[var]: self.value(atom)
            for var, atom in zip(carried, node.body.results, strict=True)
            if atom is not var
        }
        body += _assignments(updates) or ["pass"] * (not body)
        self._lines += [f"for {self._names[item] if self._reads[item] else '_'} in {items}:"]
        self._lines += indent(body)


def _is_augmented(node: Apply, target: Var) -> bool:
    """Whether `target op= other` says it."""
    commutes = node.op.name in ("add", "multiply")
    return node.op.name in OPERATORS and (node.args[0] is target or commutes)


def _branch_lines(test: ast.expr, then: list[str], orelse: list[str]) -> list[str]:
    """The shortest statement that runs one of these."""
    if not then:
        return _branch_lines(negation(test), orelse, []) if orelse else []
    if len(then) == len(orelse) == 1:
        match ast.parse(then[0]).body[0], ast.parse(orelse[0]).body[0]:
            case ast.Assign([ast.Name(name)], first), ast.Assign([ast.Name(other)], second) if (
                name == other
            ):
                return [f"{name} = {ast.unparse(_conditional(test, first, second))}"]
    lines = [f"if {ast.unparse(test)}:", *indent(then)]
    tops = [line for line in orelse if not line.startswith(" ")]
    if (
        tops
        and tops[0].startswith("if ")
        and all(x.startswith(("elif ", "else:")) for x in tops[1:])
    ):
        return [*lines, "el" + orelse[0], *orelse[1:]]
    return [*lines, "else:", *indent(orelse)] if orelse else lines


def _assignments(updates: Mapping[str, ast.expr]) -> list[str]:
    """One after another, unless a new value reads an old one that would be gone by then."""
    names, texts = list(updates), [ast.unparse(value) for value in updates.values()]
    if any(not names_in(ast.parse(x)).isdisjoint(names[:i]) for i, x in enumerate(texts)):
        return [f"{', '.join(names)} = {', '.join(texts)}"]
    return [f"{name} = {text}" for name, text in zip(names, texts, strict=True)]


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
