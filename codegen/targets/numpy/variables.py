"""Gives a function's values their final names, and frees each once it is no longer needed.

Values start with a name each. Two may share one if they are never alive together, so a name that
the user assigns twice is assigned twice here as well.
"""

import ast
import keyword
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

from ...ir.types import Is
from .naming import Claim, Wish
from .syntax import Note, is_guard, name_nodes

# Told of a statement's definitions, and of what is alive after them, as sets of bits.
Visitor = Callable[[ast.stmt, int, int], None]


def parameters_in(function: ast.FunctionDef) -> list[ast.arg]:
    """Its own, and its pullback's."""
    functions = [function, *(x for x in function.body if isinstance(x, ast.FunctionDef))]
    return [x for each in functions for x in ast.walk(each.args) if isinstance(x, ast.arg)]


class _Liveness:
    """With `trusts_guards`, what is computed only if it is wanted is read only then, too."""

    def __init__(self, names: Collection[str], trusts_guards: bool = False) -> None:
        self._trusts_guards = trusts_guards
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
            if isinstance(statement, ast.If) and self._trusts_guards and is_guard(statement):
                live = self.before(statement.body, live, visit)
            elif isinstance(statement, ast.If):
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
    """Values of one name. `definitions` counts the assignments of the one it is named for."""

    wish: Wish
    members: int = 0
    conflicts: int = 0
    names: list[str] = field(default_factory=list)
    definitions: int = 0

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
        case ast.Assign(
            [ast.Name(target)], ast.Call(keywords=[*_, ast.keyword("out", ast.Name(source))])
        ):
            return target, source
    return None


def _groups(function: ast.FunctionDef, wishes: Mapping[str, Wish], is_module: bool) -> list[_Group]:
    """A value shares a group with one that it is a copy of, where the two never differ."""
    flow, copies = _Liveness(wishes, is_module), []
    names = list(wishes)
    groups = {name: _Group(wish, flow.bit[name], names=[name]) for name, wish in wishes.items()}

    def note(statement: ast.stmt, assigned: int, live: int) -> None:
        if (pair := _copy(statement)) and set(pair) <= groups.keys():
            copies.append((*pair, isinstance(getattr(statement, "value", None), ast.Name)))
            live &= ~flow.bit[pair[1]]
        others = live & ~flow.bit.get(getattr(statement, "written", ""), 0) | assigned
        if isinstance(statement, ast.For):  # legal, but it would look like a slip
            others |= flow.summary(statement.iter)[0] | flow.parameters(function)
        while assigned:
            name = names[assigned.bit_length() - 1]
            assigned ^= flow.bit[name]
            groups[name].conflicts |= others & ~flow.bit[name]
            groups[name].definitions += not isinstance(statement, ast.AugAssign)

    note(function, flow.parameters(function), flow.before(function.body, 0, note))
    copies += [(name, x.follows, True) for name, x in wishes.items() if x.follows in groups]
    # Where only one of two can go, a line that merely copies comes before a step in place.
    for target, source, is_bare in sorted(copies, key=lambda x: not x[2]):
        later, earlier = groups[target], groups[source]
        best = max(earlier, later, key=lambda x: (not x.wish.follows, x.wish.claim, x.definitions))
        both_named = (
            later.wish.claim and earlier.wish.claim and later.wish.names[0] != earlier.wish.names[0]
        )
        # The author's own copy of an argument stays, and so does a value that changes its name.
        stays = both_named and (
            not is_bare or (best.wish.claim is Claim.PARAMETER and later.definitions > 1)
        )
        if later is not earlier and not stays and later.fits(earlier):
            wish, definitions = best.wish, best.definitions
            if not (wish.claim or wish.follows or later.wish.follows):
                wish = replace(later.wish, names=(*later.wish.purposes, *later.wish.names))
            small, large = sorted((later, earlier), key=lambda x: len(x.names))
            large.absorb(small)
            large.wish, large.definitions = wish, definitions
            groups.update(dict.fromkeys(small.names, large))
    return list(dict.fromkeys(groups.values()))


class Named(NamedTuple):
    """The final name of each placeholder, and those that always hold certain sorts of value."""

    final: dict[str, str]
    large: set[str]  # arrays, which are worth freeing
    fixed: set[str]  # numbers, which `+=` replaces
    mixed: set[str]  # values that a type checker would not take for one type


def _candidates(
    wish: Wish, final: Mapping[str, str], reserved: Collection[str], numbers: Counter[str]
) -> Iterator[str]:
    yield from (x + final[wish.follows] for x in ("", "saved_") if wish.follows in final)
    first = wish.names[0]
    yield from [f"{first}_"] if first in reserved and wish.claim else ()
    yield from wish.names
    yield from (f"{word}_{name}" for word in ("other", "next", "further") for name in wish.names)
    for number in count(numbers[first] + 5):
        yield f"{first}_{number}"
        numbers[first] += 1


def assign_names(
    function: ast.FunctionDef,
    nodes: Sequence[ast.Name],
    wishes: Mapping[str, Wish],
    reserved: Collection[str],
    builtins: Collection[str],
    apart: bool,
) -> Named:
    """Rename the values at all its `nodes`. With `apart`, only those of one sort share a name."""
    used = {*(x.id for x in nodes), *(x.arg for x in parameters_in(function))}
    wishes = {name: wish for name, wish in wishes.items() if name in used}
    # In a function, what a rule calls `x` has nothing to do with the user's `x`.
    users = {x.names[0] for x in wishes.values() if x.claim >= Claim.PINNED and not apart}
    for name, wish in wishes.items():
        if wish.claim is Claim.NAMED and wish.names[0] in users and wish.names[2:]:
            wishes[name] = replace(wish, names=wish.names[2:], claim=Claim.DESCRIBED)
    taken: dict[str, _Group] = {}
    final, numbers = dict[str, str](), Counter[str]()
    for group in sorted(
        _groups(function, wishes, apart),
        key=lambda x: (x.wish.claim < Claim.PARAMETER, bool(x.wish.follows), -x.wish.claim),
    ):
        wish = group.wish
        for name in _candidates(wish, final, reserved, numbers):
            is_free = not (
                name in reserved
                or keyword.iskeyword(name)
                or (name in builtins and wish.claim < Claim.PINNED)
            )
            holder = taken.get(name)
            # What is only described never takes over a name that the author gave.
            is_fit = not holder or (
                holder.fits(group) and (wish.claim or wish.follows or not holder.wish.claim)
            )
            if wish.claim is Claim.PARAMETER or (
                is_free
                and is_fit
                and not (apart and holder and holder.wish.sort != wish.sort and not wish.claim)
            ):
                break
        taken.setdefault(name, _Group(wish)).absorb(group)
        final.update(dict.fromkeys(group.names, name))
    for node in nodes:
        node.id = final.get(node.id, node.id)
    for parameter in parameters_in(function):
        parameter.arg = final.get(parameter.arg, parameter.arg)
    found = Named(final, set(), set(), set())
    for name, group in taken.items():
        own = [wishes[x] for x in group.names]
        is_parameter = group.wish.claim is Claim.PARAMETER
        if all(x.known.may_be(Is.ARRAY) and x.known.rank != 0 and not x.is_held for x in own):
            found.large.update([name] * (not is_parameter))
        found.fixed.update([name] * all(x.known.is_(Is.NUMBER | Is.SCALAR) for x in own))
        is_mixed = len({x.sort for x in own}) > 1 or not all(
            x.known.is_(Is.NUMPY) or x.known.is_python for x in own
        )
        found.mixed.update([name] * (is_mixed and not is_parameter))
    return found


def free_early(function: ast.FunctionDef, large: Collection[str], notes: Sequence[Note]) -> None:
    """Add a `del` after each step for the arrays that nothing reads any more.

    A loop's next trip replaces them anyway.
    """
    names = sorted(large)
    flow, alive = _Liveness(names), dict[ast.stmt, int]()
    flow.before(function.body, 0, lambda statement, _, live: alive.update({statement: live}))

    def deletion(bits: int) -> list[ast.stmt]:
        found = []
        while bits:
            found.append(ast.Name(names[bits.bit_length() - 1], ast.Del()))
            bits ^= flow.bit[found[-1].id]
        return [ast.Delete([*reversed(found)])] if found else []

    def rewrite(body: list[ast.stmt], bound: int) -> int:
        """From the names that are certainly bound before these statements to those after."""
        rewritten, dead, quote = list[ast.stmt](), 0, ""
        for index, statement in enumerate(body):
            compound = isinstance(statement, ast.If | ast.For | ast.While | ast.FunctionDef)
            read, assigned = flow.summary(statement)
            # What is about to end frees its names by itself.
            lasts = index + 4 < len(body) or isinstance(statement, ast.For | ast.While)
            same_line, quote = quote, notes[getattr(statement, "lineno", 0)].quote
            if lasts and (compound or not quote or quote != same_line):
                dead &= ~assigned if not compound else -1  # assigning frees it just as well
                rewritten += deletion(dead)
                bound, dead = bound & ~dead, 0
            rewritten.append(statement)
            if isinstance(statement, ast.If):
                bound = rewrite(statement.body, bound) & rewrite(statement.orelse, bound)
            elif isinstance(statement, ast.FunctionDef):
                rewrite(statement.body, 0)
                continue
            elif not compound:
                bound |= assigned
            dead = (dead | read | assigned) & ~alive[statement] & bound
        body[:] = rewritten
        return bound

    rewrite(function.body, 0)
