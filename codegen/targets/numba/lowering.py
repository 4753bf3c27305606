"""Drafts the statements of a kernel for the nodes of a graph."""

from collections import ChainMap
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from ...ir.constants import NotStatic
from ...ir.external import External, Formula
from ...ir.graph import (
    ENDLESS,
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    reads,
    variables,
)
from ...ir.primitives import Kind, Primitive
from ...passes.simplify import Outlined
from ...transforms.inline import inline
from . import matrices, reductions  # noqa: F401
from .arithmetic import by_entry, step
from .draft import Draft
from .lists import items_of, trips
from .loops import (
    Branch,
    Inexpressible,
    Slot,
    Statement,
)
from .python import Template, truth
from .recurrences import Recurrence
from .table import LOWERINGS
from .values import MISSING, Stack, Tensor, Trips, Value, is_constant, slots_of, tensor
from .variables import form_of, hand_over, is_numeric, is_same, leaves, variable, widest

Scope = ChainMap[Var, Value]
Naming = Callable[[Var], tuple[tuple[str, ...], bool]]  # its names, and whether the author gave one
# What a call with the wrong arguments raises. It is for NumPy's code to raise it.
_MISFITS = (ArithmeticError, LookupError, NotStatic, TypeError, ValueError)
_MOST_UNROLLED = 16


def value_of(scope: Scope, atom: Atom) -> Value:
    return atom.value if isinstance(atom, Const) else scope[atom]


class Lowering:
    """With `weak`, as in a rule, any function of Python's numbers gives a Python number."""

    def __init__(self, draft: Draft, naming: Naming, weak: bool = False) -> None:
        self._draft, self._naming, self._weak = draft, naming, weak
        self._is_nested = False  # in the meaning of an external, whose values have no names

    def run(self, nodes: Sequence[Node], scope: Scope, later: Collection[Var]) -> None:
        """`later` has the values that are read after these nodes."""
        live, after = {*later}, dict[Node, frozenset[Var]]()
        for node in reversed(nodes):
            if not isinstance(node, Apply) or getattr(node.op, "changes", False):
                after[node] = frozenset(live)
            live.update(reads([node]))
        for node in nodes:
            if isinstance(node, Apply):
                results = self._apply(node, scope, after.get(node))
            elif isinstance(node, If):
                results = self._branch(node, scope, after[node])
            else:
                results = self._loop(node, scope, after[node])
            scope.update(zip(node.results, results, strict=True))

    def _block(
        self, block: Block, scope: Scope, args: Sequence[Value], later: Collection[Var]
    ) -> list[Value]:
        scope.update(zip(block.params, args, strict=True))
        self.run(block.nodes, scope, {*later, *variables(block.results)})
        return [value_of(scope, x) for x in block.results]

    def _name(self, var: Var) -> None:
        if not self._is_nested:
            self._draft.names, self._draft.is_named = self._naming(var)

    def _apply(self, node: Apply, scope: Scope, later: Collection[Var] | None) -> Sequence[Value]:
        op, draft = node.op, self._draft
        assert isinstance(op, Primitive)
        if node.position and node.position.source and not self._is_nested:
            draft.quote = node.position.source
        args = [value_of(scope, x) for x in node.args]
        self._name(node.results[0])
        try:
            if later is not None:
                args[0] = self._to_change(node, args[0], scope, later)
            found = self._call(op, args)
            if op.results > 1 or op.unpacks:
                return self._named(items_of(draft, found, op.results), node.results)
        except (*_MISFITS, Inexpressible) as error:
            raise _blamed(error, node) from error
        return self._named([found], node.results)

    def _named(self, values: Sequence[Value], results: Sequence[Var]) -> Sequence[Value]:
        """A step with several results leaves them all under the name of the first."""
        for value, var in zip(values, results, strict=True):
            slot = value.whole if isinstance(value, Tensor) else None
            if slot and not (self._is_nested or slot.is_input):
                names, is_named = self._naming(var)
                if (is_named and not slot.is_named) or (len(results) > 1 and not slot.shape):
                    slot.names, slot.is_named = names, is_named
        return values

    def _call(self, op: Primitive, args: Sequence[Value]) -> Value:
        draft = self._draft
        if isinstance(op, External):
            return self._external(op, args)
        if op.exact and not op.is_distinct and is_constant(tuple(args)):
            with suppress(NotStatic):
                return op.exact(*args)
        has_list = any(isinstance(x, tuple | list | Stack | Trips) for x in args)
        # One of NumPy's integers repeats a list, as Python's does.
        strong = (x for x in args if isinstance(x, Tensor) and not x.is_weak)
        has_array = any(x.shape or x.dtype.kind == "f" for x in strong)
        if op.by_entry and op.syntax and has_list and not has_array:
            return self._on_sequences(op, *args)
        if op.name in LOWERINGS:
            draft.require_loop(op.name)
            return LOWERINGS[op.name](draft, *args)
        if op.unpacks:
            return args[0]
        if op.by_entry:
            return by_entry(
                draft, op, args, bool(op.syntax or op.on_flags or op.is_weak or self._weak)
            )
        if op.kind is Kind.STATIC and op.home and is_constant(tuple(args)):
            return op.implementation()(*args)
        raise Inexpressible(op.name)

    def _on_sequences(self, op: Primitive, first: Value, second: Value) -> Value:
        if op.name in ("add", "multiply") and not any(
            isinstance(x, Stack | Trips | Tensor) for x in (first, second)
        ):
            return first + second if op.name == "add" else first * second
        if op.name in ("equal", "not_equal") and type(first) is type(second) is tuple:
            same = len(first) == len(second)
            for pair in zip(first, second, strict=False):
                same = step(self._draft, "logical_and", same, step(self._draft, "equal", *pair))
            return same if op.name == "equal" else step(self._draft, "logical_not", same)
        raise Inexpressible(f"{op.name} of a list")

    def _external(self, op: External, args: Sequence[Value]) -> Value:
        if type(op) not in (External, Formula, Outlined) or op.aside:
            raise Inexpressible(op.noun)
        draft, callee = self._draft, op.callee if type(op) is Outlined else None
        meaning = callee.graph if callee else op.meaning and inline(op.meaning, whole_function=True)
        is_plain = not any(isinstance(x, Stack | Trips) for x in args)
        try:
            if op.template and not callee:
                return Template(self._draft, self._call, op, args).result()
        except (*_MISFITS, Inexpressible):
            if not (meaning and is_plain) or op.effect or op.is_foreign:
                raise
        if meaning is None:
            raise Inexpressible(op.noun)
        outer = self._is_nested, self._weak
        self._is_nested, self._weak = True, True
        own = draft.names, draft.is_named
        draft.names, draft.is_named = (f"{own[0][0]}_part", f"{own[0][0]}_term"), False
        try:
            found = self._block(meaning, ChainMap(), args, meaning.params)
        finally:
            (self._is_nested, self._weak), (draft.names, draft.is_named) = outer, own
        found = [tensor(x).strong() if is_numeric(x) and not callee else x for x in found]
        return found[0] if op.results == 1 else tuple(found)

    def _sharers(self, value: Value, scope: Scope, later: Collection[Var]) -> list[Var]:
        arrays = {x for x in slots_of(value) if x.shape}
        return [x for x in later if x in scope and not arrays.isdisjoint(slots_of(scope[x]))]

    def _is_spare(self, value: Value, others: Value, scope: Scope, later: Collection[Var]) -> bool:
        """Whether a loop or a branch may leave its result in the memory of this value."""
        slot = value.whole if isinstance(value, Tensor) else None
        is_own = slot and slot.shape and not slot.is_input and slot not in {*slots_of(others)}
        return bool(is_own) and not self._sharers(value, scope, later)

    def _to_change(self, node: Apply, value: Value, scope: Scope, later: Collection[Var]) -> Value:
        """The value in memory that nothing else reads any more."""
        draft = self._draft
        if isinstance(value, Stack) and node.args[0] in later:
            raise Inexpressible("a list that is used after it has changed")
        if isinstance(value, tuple | list | dict) or node.op.name in ("append", "split_last"):
            return value
        given, sharers = tensor(value), self._sharers(value, scope, later)
        if not given.shape:
            raise Inexpressible("a change of an array with no axes")
        is_own = (isinstance(value, Stack) or given.whole) and not any(
            x.is_input and x.shape for x in slots_of(given)
        )
        parts = [x for x in scope.maps[0] if x in sharers and isinstance(scope[x], Tensor)]
        if not is_own or len(parts) < len(sharers) or any(scope[x].whole for x in parts):
            return draft.copied(given)
        for column in value.storage.columns if isinstance(value, Stack) else ():
            column.is_list = False
        for var in parts:
            self._name(var)
            scope[var] = draft.copied(scope[var])
        self._name(node.results[-1])
        return value

    def _branch(self, node: If, scope: Scope, later: Collection[Var]) -> list[Value]:
        draft, arms = self._draft, (node.then, node.orelse)
        with _blaming(node):
            test = truth(draft, value_of(scope, node.condition))
        if is_constant(test):
            return self._block(arms[not test], scope.new_child(), (), later)
        bodies, ends, first_serial = list[list[Statement]](), list[list[Value]](), Slot(()).serial
        for arm in arms:
            with draft.region([], branches=1) as body:
                ends.append(self._block(arm, scope.new_child(), (), later))
            bodies.append(body)
        found, moves = [], list[Any]()
        pairs = [*zip(*ends, strict=True)]
        for place, (result, pair) in enumerate(zip(node.results, pairs, strict=True)):
            self._name(result)
            others = [*pairs[:place], *pairs[place + 1 :]]
            spare = (
                x
                for x in pair
                if self._is_spare(x, others, scope, later) and x.whole.serial < first_serial
            )
            with _blaming(node):
                given = zip(pair, (x.results[place] for x in arms), strict=True)
                is_unset = any(x is MISSING and isinstance(atom, Var) for x, atom in given)
                if is_unset and draft.is_named and not self._is_nested:
                    raise Inexpressible(f"`{draft.names[0]}`, which has no value before the loop")
                if form_of(pair[0]) == form_of(pair[1]) and (kept := next(spare, None)):
                    widest(draft, *pair)
                    moves.append((kept, *pair))  # so one arm copies nothing
                    found.append(kept)
                else:
                    found.append(self._joined(pair[0], pair[1], first_serial, moves))
        for place, body in enumerate(bodies):
            with draft.region(body, branches=1):
                hand_over(draft, [x[0] for x in moves], [x[1 + place] for x in moves])
        draft.emit(Branch(test.entry, *bodies))
        return found

    def _joined(self, one: Value, other: Value, first_serial: int, moves: list[Any]) -> Value:
        """Slots from `first_serial` on were made in the arms."""
        draft = self._draft
        if is_same(one, other):
            return one
        given = other if one is MISSING else one if other is MISSING else MISSING
        if given is not MISSING and all(x.serial < first_serial for x in slots_of(given)):
            return given
        if isinstance(given, tuple):
            pairs = ((x, MISSING) if given is one else (MISSING, x) for x in given)
            return type(given)(self._joined(x, y, first_serial, moves) for x, y in pairs)
        model = widest(draft, one, other)
        found = variable(draft, model)
        sizes = [size for target, _ in leaves(found, model) for size in target.shape]
        sizes += [found.start] if isinstance(found, Stack) else []
        if any(x.serial >= first_serial for size in sizes for x in size.slots):
            raise Inexpressible("a size that only one arm of a branch knows")
        moves.append((found, one, other))
        return found

    def _loop(self, node: Loop, scope: Scope, later: Collection[Var]) -> list[Value]:
        draft, items = self._draft, value_of(scope, node.items)
        starts = [value_of(scope, x) for x in node.initial]
        inside = {x for x in reads([replace(node, initial=())]) if x in scope}
        if (
            isinstance(items, tuple | list)
            and len(items) <= _MOST_UNROLLED
            and not node.conditional
        ):
            for item in items:
                starts = self._block(
                    node.body, scope.new_child(), [item, *starts], {*later, *inside}
                )
            return starts
        later = {*later, *inside}

        def is_spare(place: int) -> bool:
            others = [*starts[:place], *starts[place + 1 :]]
            return self._is_spare(starts[place], others, scope, later)

        def trip(item: Value, values: Sequence[Value]) -> tuple[list[Value], Scope]:
            inner = scope.new_child()
            return self._block(node.body, inner, [item, *values], later), inner

        with _blaming(node):
            every = None if node.items == ENDLESS else trips(draft, items)
            return Recurrence(draft, node, every, starts, self._name, is_spare).drafted(trip)


def _blamed(error: Exception, node: Node) -> Inexpressible:
    is_own = isinstance(error, Inexpressible) and error.args
    return Inexpressible(error.args[0] if is_own else "operands of another kind or rank", node)


@contextmanager
def _blaming(node: Node) -> Iterator[None]:
    try:
        yield
    except (*_MISFITS, Inexpressible) as error:
        if isinstance(error, Inexpressible) and error.args[1:]:
            raise
        raise _blamed(error, node) from error
