"""Prints a graph's nodes as statements, folding values that are used once into their user."""

import ast
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from ...ir.calls import Callback
from ...ir.external import External
from ...ir.graph import (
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
from ...ir.inference import Types
from ...ir.primitives import Primitive
from ...ir.types import Holds, Is, Type
from ...passes.memory import Buffers, Memory
from ...passes.ownership import Ownership
from ...passes.quiet import may_warn
from ...passes.schedule import Guards, Need
from ...passes.simplify import Outlined
from .control import are_short, as_test, assignments, branch, conditional
from .dialects import for_a_running_backward, is_cheap, plain_template, quickly, tidied
from .expressions import call, literal, spell, subscript
from .folding import count_reads, needed_on_every_path
from .mutations import as_index, copy_of, mutation, operator_for
from .naming import Names
from .syntax import LOUD, QUIET, Note, assign, fill, fill_statements, load, store

# The most characters of expression that still fit on a line with its indent and target.
_LONGEST_EXPRESSION = 80
_LONGEST_CHOICE = 60  # that still reads well inside another


class _Folded(NamedTuple):
    value: ast.expr
    buffers: Buffers
    volume: int


class Printer:
    """Prints the nodes of one function. A statement's `lineno` is its place in `notes`."""

    def __init__(
        self,
        block: Block,
        types: Types,
        names: Names,
        ownership: Ownership,
        overwrites: Mapping[Apply, Var],
        guards: Guards | None,
        quiet: Collection[Apply],
    ) -> None:
        self._types, self._names, self._ownership = types, names, ownership
        self._overwrites, self._guards, self._quiet = overwrites, guards, quiet
        self._memory = Memory(block, types) if overwrites else None
        self._reads, self._repeated = count_reads(block, types, names)
        self._on_every_path = needed_on_every_path(block, names)
        self._pending: dict[Var, _Folded] = {}
        self._body: list[ast.stmt] = []
        self._need: Need = ()
        self._volume = 0  # of the statement that is being put together
        self._quote = ""
        self._depths: dict[Var, int] = {}  # how many steps a folded value's expression holds
        self._widths: dict[Var, int] = {}
        self._steps: set[Var] = set()  # that belong under a quoted line
        self.notes = [Note()]
        self.helpers: dict[Outlined | Callback, str] = {}
        self.wanted = "wanted"  # the set that guards test
        self.is_backward = self.is_running = False
        self.is_plain = False  # it avoids support code, even where that is quicker
        self._true_names: dict[Var, str] = {}
        for node, target in overwrites.items():
            self._true_names[node.results[0]] = node.results[0].name or self._true_name(target)
        # On 0-d arrays NumPy returns scalars, which `out=` refuses.
        self._scalar_risks: set[Var] = set()
        for node, target in reversed(list(overwrites.items())):
            needs_array = (
                not self._is_augmented(node, target) or node.results[0] in self._scalar_risks
            )
            if needs_array and not types[target].is_(Is.ARRAY):
                self._scalar_risks.add(target)

    def statements(self, nodes: Sequence[Node], results: Sequence[Atom] = ()) -> list[ast.stmt]:
        """Those of `results` that nothing else reads are left to `value`."""
        outer, self._body = self._body, []
        runs = [(need, list(run)) for need, run in groupby(nodes, self._need_of)]
        for index, (need, run) in enumerate(runs):
            if need == self._need:
                self._run(run, results if index == len(runs) - 1 else ())
            else:
                enclosing, self._need = self._need, need
                guarded, self._need = self.statements(run), enclosing
                self._guard(self._body, need, guarded)
        for var in variables(results):  # a caller's statement cannot be made quiet
            if var in self._pending and self._pending[var].volume & QUIET:
                self._define([var], *self._pending.pop(var), fold=False)
        body, self._body = self._body, outer
        return body

    def value(self, atom: Atom) -> ast.expr:
        if isinstance(atom, Const):
            return literal(atom.value)
        if atom in self._pending:
            self._volume |= self._pending[atom].volume
            return self._pending.pop(atom).value
        if atom in self._repeated:
            return self._spell(self._repeated[atom])
        return load(self._names[atom])

    def noted(self, statement: ast.stmt, is_step: bool = True) -> ast.stmt:
        statement.lineno = len(self.notes)
        self.notes.append(Note(self._quote * is_step, self._volume))
        self._volume = 0
        return statement

    def _emit(self, *statements: ast.stmt) -> None:
        volume = self._volume
        for statement in statements:
            self._volume = volume
            self._body.append(self.noted(statement))

    def _spell(self, node: Apply) -> ast.expr:
        args = [self.value(arg) for arg in node.args]
        if not isinstance(node.op, Outlined | Callback):
            return self._in_dialect(node, args) or spell(node, args, self._types)
        if node.op not in self.helpers:
            count = sum(other.noun == node.op.noun for other in self.helpers)
            self.helpers[node.op] = f"_{node.op.noun}" + f"_{count + 1}" * (count > 0)
        helper = load(self.helpers[node.op])
        return helper if isinstance(node.op, Callback) else ast.Call(helper, args, [])

    def _in_dialect(self, node: Apply, args: Sequence[ast.expr]) -> ast.expr | None:
        if self.is_running and self.is_backward:
            return for_a_running_backward(node, args, self._types)
        if self.is_running or self._types.weak:
            return quickly(node, args, self._types)
        template = self._plain(node)
        return tidied(fill(template, *args)) if template and "\n" not in template else None

    def _plain(self, node: Apply) -> str:
        return plain_template(node, self._types) if self.is_plain else ""

    def _need_of(self, node: Node) -> Need:
        return (self._guards.of(node.results) if self._guards else ()) or self._need

    def _guard(self, body: list[ast.stmt], need: Need, guarded: list[ast.stmt]) -> None:
        test = fill(" or ".join(f"{name!r} in _0" for name in need), load(self.wanted))
        last = body[-1] if body else None
        if isinstance(last, ast.If) and not last.orelse and ast.dump(last.test) == ast.dump(test):
            last.body += guarded
        elif guarded:
            body.append(self.noted(ast.If(test, guarded, []), is_step=False))

    def _run(self, nodes: Sequence[Node], results: Sequence[Atom]) -> None:
        """Print nodes that always run together."""
        foldable = set(variables(results))
        for node in nodes:
            if self._repeated.keys().isdisjoint(node.results):
                foldable.update(variables(operands(node)))
        foldable -= {self._overwrites.get(x) for x in nodes if isinstance(x, Apply)}
        for node in nodes:
            result = node.results[0] if node.results else Var()
            # Writing a tuple out in a call saves building it and taking it apart.
            is_tuple = isinstance(node, Apply) and node.op.name == "pack"
            anonymous = is_tuple or not self._names.is_named(result)
            fold = result in foldable and self._reads[result] == 1 and anonymous
            if isinstance(node, If):
                self._if(node, fold)
            elif isinstance(node, Loop):
                self._loop(node)
            elif result not in self._repeated:
                self._apply(node, fold)

    def _reach(self, node: Apply, op: Primitive) -> None:
        """Move to the user's line, and keep apart what may warn and what must not."""
        is_step = op.data_places and not op.unpacks and op.name != "reversed"
        line = node.position.source if node.position and is_step and self.is_backward else ""
        if line and line != self._quote:
            for var in [x for x in self._pending if x in self._steps]:
                self._define([var], *self._pending.pop(var), fold=False)
            self._quote = line
        self._steps.update(node.results if is_step or self._steps.intersection(node.args) else ())
        own = QUIET if node in self._quiet else LOUD * (may_warn(node) and not self._types.weak)
        folded = [x for x in variables(node.args) if x in self._pending]
        if own | sum({self._pending[x].volume for x in folded}) == QUIET | LOUD:
            for var in (x for x in folded if self._pending[x].volume not in (0, own or QUIET)):
                self._define([var], *self._pending.pop(var), fold=False)
        plain = self._plain(node)
        for var in variables(x for i, x in enumerate(node.args) if plain.count(f"_{i}") > 1):
            if var in self._pending and not is_cheap(self._pending[var].value):
                self._define([var], *self._pending.pop(var), fold=False)
        self._shorten(node)
        self._volume = own

    def _apply(self, node: Apply, fold: bool) -> None:
        op, result = node.op, node.results[0]
        assert isinstance(op, Primitive)
        self._reach(node, op)
        if node in self._overwrites:
            return self._overwrite(node, self._overwrites[node])
        if op.changes or self._adds_in_place(node):
            return self._mutate(node)
        if "\n" in (plain := self._plain(node)):
            args = map(subscript if "_[" in plain else as_index, map(self.value, node.args))
            return self._emit(*fill_statements(plain, self._names[result], *args))
        if isinstance(op, External) and op.is_statement:
            error = fill(op.template.removeprefix("raise "), *map(self.value, node.args))
            if isinstance(error, ast.IfExp):  # it raises only then
                return self._emit(ast.If(error.test, [ast.Raise(error.body)], []))
            return self._emit(ast.Raise(error))
        buffers, value = self._buffers_read(node.args), self._spell(node)
        if result in self._ownership.snapshots:
            value = copy_of(value, self._types[result], self.is_backward)
        if op.unpacks:
            return self._emit(assign([*map(self._names.__getitem__, node.results)], value))
        return self._define(node.results, value, buffers, self._volume, fold and not op.has_effect)

    def _adds_in_place(self, node: Apply) -> bool:
        total = node.args[0] if node.args else Const(0)
        is_ours = node in self._ownership.in_place or self._types[total].is_fixed
        is_sum = node.op.name == "accumulate" and self._types[total].is_(Is.NUMERIC)
        return is_sum and is_ours and isinstance(total, Var) and total not in self._pending

    def _handed(self, key: Node | Block, index: int, atom: Atom) -> ast.expr:
        """A value for one that must own its memory, if it does not."""
        value = self.value(atom)
        if (key, index) in self._ownership.copies and not self._types[atom].is_fixed:
            is_there = atom not in self._types.unassigned
            return copy_of(value, self._types[atom] if is_there else Type(), self.is_backward)
        return value

    def _mutate(self, node: Apply) -> None:
        target, *others = (self._handed(node, *pair) for pair in enumerate(node.args))
        volume = self._volume
        self._settle()
        self._volume, names = volume, [self._names[result] for result in node.results]
        self._emit(
            assign(names[0], target), *mutation(node, names, others, self._types, self.is_plain)
        )

    def _shorten(self, node: Apply) -> None:
        """Give the longest folded argument a line of its own, if the node would not fit on one."""
        pending = self._pending
        inner = [x for x in variables(node.args) if x in pending]
        depth = self._depths[node.results[0]] = 1 + sum(self._depths.get(x, 1) for x in inner)
        if depth < 3 or getattr(node.op, "display", None) is ast.Tuple:
            return
        folded = {x: self._widths.get(x) or self._names.width(pending[x].value) for x in inner}
        longest = max(folded, key=folded.__getitem__)
        if (
            isinstance(pending[longest].value, ast.Tuple)
            or 3 * folded[longest] <= _LONGEST_EXPRESSION
        ):
            return
        self._pending = {x: pending[x] for x in inner}
        length = self._names.width(self._spell(node))
        self._pending = pending
        if _LONGEST_EXPRESSION - 8 < length < 3 * folded[longest]:
            self._define([longest], *pending.pop(longest), fold=False)
        else:
            self._widths[node.results[0]] = length

    def _buffers_read(self, atoms: Iterable[Atom]) -> Buffers:
        """The memory that an expression of these reads, through folded values too."""
        memory, pending = self._memory, self._pending
        if memory is None:
            return frozenset()
        found = [pending[x].buffers if x in pending else memory[x] for x in variables(atoms)]
        return frozenset[Var]().union(*found)

    def _define(
        self, results: Sequence[Var], value: ast.expr, buffers: Buffers, volume: int, fold: bool
    ) -> None:
        self._volume = 0 if fold and len(results) == 1 else volume
        if fold and len(results) == 1:
            self._pending[results[0]] = _Folded(value, buffers, volume)
            return
        if results[0] in self._scalar_risks:
            value = fill("np.asarray(_0)", value)
        names = [self._names[result] for result in results]
        self._emit(assign(names if len(names) > 1 else names[0], value))

    def _settle(self, buffers: Buffers | None = None) -> None:
        """Compute now the folded values that read these buffers, or all of them."""
        for var, folded in list(self._pending.items()):
            if buffers is None or not buffers.isdisjoint(folded.buffers):
                self._define([var], *self._pending.pop(var), fold=False)

    def _true_name(self, var: Var) -> str:
        """Its own, or that of the value that it was written over."""
        return self._true_names.get(var, var.name)

    def _is_augmented(self, node: Apply, target: Var) -> bool:
        """Whether `target op= other` says it, and leaves the value under a name that is true."""
        old, new = self._true_name(target), node.results[0].name
        renames = old and new and old != new
        symbol = operator_for(node.op)
        fits = symbol and (node.args[0] is target or isinstance(symbol, ast.Add | ast.Mult))
        return bool(fits) and not renames

    def _overwrite(self, node: Apply, target: Var) -> None:
        args, volume = [self.value(arg) for arg in node.args], self._volume
        self._settle(self._buffers_read([target]))
        self._volume = volume
        name, result = self._names[target], self._names[node.results[0]]
        if getattr(node.op, "out", "") != "out":
            self._emit(assign(result, call(node, args, overwrite=ast.Constant(True))))
        elif self._is_augmented(node, target):
            other, symbol = args[node.args[0] is target], operator_for(node.op)
            assert symbol
            update = ast.AugAssign(store(result), symbol, other)
            vars(update)["written"] = name  # which from here on is only measured
            self._emit(assign(result, load(name)), update)
        else:
            self._emit(assign(result, call(node, args, out=load(name))))

    def _if(self, node: If, fold: bool) -> None:
        buffers = self._buffers_read([node.condition])
        buffers |= self._memory.of(reads([node])) if self._memory else frozenset()
        self._volume = 0
        test, volume = as_test(self.value(node.condition)), self._volume
        if any(x in self._overwrites or x in self._ownership.in_place for x in walk([node])):
            self._settle()
        outer, quote, arms, values = self._pending, self._quote, [], []
        for arm in (node.then, node.orelse):
            self._pending = {}  # what one arm folds must not be computed in the other
            arms.append(self.statements(arm.nodes, arm.results))
            ends, self._volume = enumerate(arm.results), 0
            values.append([None if x == UNASSIGNED else self._handed(arm, i, x) for i, x in ends])
            volume |= self._volume
        self._pending = outer
        first, second = (given[0] if len(given) == 1 else None for given in values)
        if first and second and not any(arms) and are_short(self._names, test, first, second):
            choice = conditional(test, first, second)
            fold = fold and self._names.width(choice) <= _LONGEST_CHOICE
            self._define(node.results, choice, buffers, volume, fold)
            return
        known = self._types[node.condition]
        is_flag = known.is_python and known.dtype.holds == Holds.BOOL
        for body, given, arm in zip(arms, values, (node.then, node.orelse), strict=True):
            if node.condition in arm.results and is_flag:
                given[arm.results.index(node.condition)] = ast.Constant(arm is node.then)
            self._hand_over(body, node.results, given)
        self._volume, self._quote = volume & QUIET, quote
        self._body += (self.noted(x, is_step=False) for x in branch(test, *arms))

    def _hand_over(
        self, body: list[ast.stmt], results: Sequence[Var], values: Sequence[ast.expr | None]
    ) -> None:
        """End a branch by assigning its results, each only if it is wanted."""
        for result, given in zip(results, values, strict=True):
            if given is None and result not in self._on_every_path:
                continue
            value = given or ast.Constant(None)
            if result in self._scalar_risks:
                value = fill("np.asarray(_0)", value)
            need = (self._guards.of([result]) if self._guards else ()) or self._need
            self._volume = 0
            statement = self.noted(assign(self._names[result], value), is_step=False)
            if need == self._need:
                body.append(statement)
            else:
                self._guard(body, need, [statement])

    def _loop(self, node: Loop) -> None:
        item, *carried = node.body.params
        names, self._volume = [self._names[var] for var in carried], 0
        items = self.value(node.items)
        starts = [self._handed(node, i, atom) for i, atom in enumerate(node.initial)]
        volume = self._volume
        self._settle()
        self._volume, self._quote = volume, ""
        self._emit(*map(assign, names, starts))
        guards, self._guards = self._guards, None
        body = self.statements(node.body.nodes, node.body.results)
        self._guards = guards
        ends = [self._handed(node.body, i, atom) for i, atom in enumerate(node.body.results)]
        body += map(self.noted, assignments(dict(zip(names, ends, strict=True))))
        self._volume, self._quote = volume & QUIET, ""
        if node.items == ENDLESS:
            return self._emit(ast.While(load(names[0]), body, []))
        if node.conditional:
            body.append(ast.If(fill("not _0", load(names[0])), [ast.Break(lineno=0)], [], lineno=0))
        return self._emit(ast.For(store(self._names[item]), items, body, []))
