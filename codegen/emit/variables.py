"""Gives a function's values their final names, and frees each once it is no longer needed.

Values start with a name each. Two may share one if they are never alive together, so a name that
the user assigns twice is assigned twice here as well.
"""

import ast
import keyword
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field

from .imports import name_nodes

QUOTE = "_quote_"  # a name on a line of its own stands for a comment

# Told of a statement's definitions, and of what is alive after them, as sets of bits.
Visitor = Callable[[ast.stmt, int, int], None]


@dataclass(frozen=True)
class Wish:
    """A pinned name is the user's own. A parameter must have its name."""

    name: str
    pinned: bool = False
    is_parameter: bool = False
    is_large: bool = True


def parameters_in(function: ast.FunctionDef) -> list[ast.arg]:
    """Its own, and its pullback's."""
    functions = [function, *(x for x in function.body if isinstance(x, ast.FunctionDef))]
    return [x for each in functions for x in ast.walk(each.args) if isinstance(x, ast.arg)]


class _Liveness:
    def __init__(self, names: Collection[str]) -> None:
        self.bit = {name: 1 << index for index, name in enumerate(names)}
        self._summaries: dict[ast.AST, tuple[int, int]] = {}

    def summary(self, node: ast.AST) -> tuple[int, int]:
        """What a simple statement or an expression reads, and what it assigns."""
        if node not in self._summaries:
            read = assigned = 0
            for name in name_nodes(node):
                if isinstance(name.ctx, ast.Store):
                    assigned |= self.bit.get(name.id, 0)
                else:
                    read |= self.bit.get(name.id, 0)
            self._summaries[node] = read | assigned * isinstance(node, ast.AugAssign), assigned
        return self._summaries[node]

    def parameters(self, function: ast.FunctionDef) -> int:
        return sum(
            self.bit.get(x.arg, 0) for x in ast.walk(function.args) if isinstance(x, ast.arg)
        )

    def before(self, body: Sequence[ast.stmt], live: int, visit: Visitor | None = None) -> int:
        for statement in reversed(body):
            after, assigned = live, 0
            if isinstance(statement, ast.If):
                arms = (self.before(arm, live, visit) for arm in (statement.body, statement.orelse))
                live = next(arms) | next(arms) | self.summary(statement.test)[0]
            elif isinstance(statement, ast.For):
                assigned = self.summary(statement.target)[1]
                live |= self.before(statement.body, 0) & ~assigned
                after = live | self.before(statement.body, live, visit)
                live |= self.summary(statement.iter)[0]
            elif isinstance(statement, ast.While):
                live |= self.before(statement.body, 0) | self.summary(statement.test)[0]
                self.before(statement.body, after := live, visit)
            elif isinstance(statement, ast.FunctionDef):  # it may run again, so it keeps its own
                read, own = self.summary(statement)
                assigned = self.parameters(statement)
                captured = read & ~own & ~assigned
                after = captured | self.before(statement.body, captured, visit)
                live |= captured
            else:
                read, assigned = self.summary(statement)
                live = live & ~assigned | read
            if visit:
                visit(statement, assigned, after)
        return live


@dataclass(eq=False)
class _Group:
    """Values that have one name."""

    wish: Wish
    members: int = 0
    conflicts: int = 0
    names: list[str] = field(default_factory=list)

    def fits(self, other: "_Group") -> bool:
        return not (self.members & other.conflicts or other.members & self.conflicts)

    def absorb(self, other: "_Group") -> None:
        self.members |= other.members
        self.conflicts |= other.conflicts
        self.names += other.names


def _copy(statement: ast.stmt) -> tuple[str, str] | None:
    match statement:
        case ast.Assign([ast.Name(target)], ast.Name(source)):
            return target, source
    return None


def _groups(function: ast.FunctionDef, wishes: Mapping[str, Wish]) -> list[_Group]:
    """A value shares a group with one that it is a copy of, where the two never differ."""
    flow, copies = _Liveness(wishes), []
    names = list(wishes)
    groups = {name: _Group(wish, flow.bit[name], names=[name]) for name, wish in wishes.items()}

    def note(statement: ast.stmt, assigned: int, live: int) -> None:
        if (pair := _copy(statement)) and set(pair) <= groups.keys():
            copies.append(pair)
            live &= ~flow.bit[pair[1]]
        others = live | assigned
        if isinstance(statement, ast.For):  # legal, but it would look like a slip
            others |= flow.summary(statement.iter)[0] | flow.parameters(function)
        while assigned:
            name = names[assigned.bit_length() - 1]
            assigned ^= flow.bit[name]
            groups[name].conflicts |= others & ~flow.bit[name]

    note(function, flow.parameters(function), flow.before(function.body, 0, note))
    for target, source in copies:
        first, second = sorted(
            (groups[source], groups[target]),
            key=lambda x: (not x.wish.is_parameter, not x.wish.pinned),
        )
        differ = second.wish.pinned and first.wish.name != second.wish.name
        if first is not second and not differ and first.fits(second):
            if not first.wish.pinned:
                first.wish = groups[target].wish
            first, second, wish = *sorted((first, second), key=lambda x: -len(x.names)), first.wish
            first.absorb(second)
            first.wish = wish
            groups.update(dict.fromkeys(second.names, first))
    return list(dict.fromkeys(groups.values()))


def assign_names(
    function: ast.FunctionDef, wishes: Mapping[str, Wish], reserved: Collection[str]
) -> set[str]:
    """Rename the function's values, and give the names that are worth freeing."""
    taken: dict[str, _Group] = {}
    counts: dict[str, int] = {}
    final, large = {}, set[str]()
    for group in sorted(
        _groups(function, wishes), key=lambda x: (not x.wish.is_parameter, not x.wish.pinned)
    ):
        wish, last = group.wish.name, counts.get(group.wish.name, 1)
        for number in (
            *range(1, min(last, 4)),
            *range(last, last + len(taken) + len(reserved) + 2),
        ):
            name = wish if number == 1 else f"{wish}_{number}"
            usable = group.wish.is_parameter or not (name in reserved or keyword.iskeyword(name))
            if usable and taken.setdefault(name, _Group(group.wish)).fits(group):
                break
        counts[wish] = max(last, number)
        taken[name].absorb(group)
        final.update(dict.fromkeys(group.names, name))
        large.update([name] * all(wishes[x].is_large for x in group.names))
    for node in name_nodes(function):
        node.id = final.get(node.id, node.id)
    for parameter in parameters_in(function):
        parameter.arg = final.get(parameter.arg, parameter.arg)
    return large - {wish.name for wish in wishes.values() if wish.is_parameter}


def _is_quote(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and getattr(statement.value, "id", "").startswith(QUOTE)


def free_early(function: ast.FunctionDef, large: Collection[str]) -> None:
    """Add a `del` after each step for the arrays that nothing reads any more."""
    names = sorted(large)
    flow, alive = _Liveness(names), dict[ast.stmt, int]()
    flow.before(function.body, 0, lambda statement, _, live: alive.update({statement: live}))

    carried = deleted = 0

    def deletion(bits: int) -> list[ast.stmt]:
        found = []
        while bits:
            found.append(ast.Name(names[bits.bit_length() - 1], ast.Del()))
            bits ^= flow.bit[found[-1].id]
        return [ast.Delete([*reversed(found)])] if found else []

    def rewrite(body: list[ast.stmt], bound: int, quoted: bool) -> int:
        """From the names that are certainly bound before these statements to those after."""
        nonlocal carried, deleted
        rewritten, dead = list[ast.stmt](), 0
        for index, statement in enumerate(body):
            compound = isinstance(statement, ast.If | ast.For | ast.While | ast.FunctionDef)
            read, assigned = flow.summary(statement)
            # What is about to end frees its names by itself.
            lasts = index + 3 < len(body) or isinstance(statement, ast.For | ast.While)
            if lasts and (compound or _is_quote(statement) or not quoted):
                dead &= ~assigned if not compound else -1  # assigning frees it just as well
                rewritten += deletion(dead)
                bound, deleted, dead = bound & ~dead, deleted | dead, 0
            rewritten.append(statement)
            if isinstance(statement, ast.If):
                bound = rewrite(statement.body, bound, quoted) & rewrite(
                    statement.orelse, bound, quoted
                )
            elif isinstance(statement, ast.For | ast.While):
                target = flow.summary(statement.target)[1] if isinstance(statement, ast.For) else 0
                # What goes round is replaced on each trip, and so is not freed inside.
                outer, carried = carried, carried | alive[statement] & ~target
                earlier, deleted = deleted, 0
                rewrite(statement.body, target, quoted)
                bound, carried, deleted = bound & ~deleted, outer, deleted | earlier
            elif isinstance(statement, ast.FunctionDef):
                rewrite(statement.body, 0, True)
                continue
            else:
                bound |= assigned
            dead = (dead | read | assigned) & ~alive[statement] & bound & ~carried
        body[:] = rewritten
        return bound

    rewrite(function.body, 0, False)
