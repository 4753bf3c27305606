"""Tries a step that switches, and the elementwise steps around it, on numbers.

That tells a kink from a jump, as in a test for convergence, and from a smooth joint, as in Huber's
loss. It only says where to look: what a function does at a tie is found out when it runs.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

import numpy as np

from ..ir.builder import Builder
from ..ir.graph import Apply, Atom, Block, Const, If, Node, Var, applications, operands, variables
from ..ir.liveness import prune
from .activity import data_of
from .definitions import is_indexing, opened, works_entrywise
from .neighbours import Layout
from .settled import FAILURES, computed
from .switches import Print, Switches, compared

_MOST_STEPS, _STEP = 24, 1e-5
# From the values one, two and three steps away, the value, slope and curvature of that side.
_TAYLOR = np.array([[3, -3, 1], [-2.5, 4, -1.5], [1, -2, 1]]) / _STEP ** np.arange(3)[:, None]
_TOLERANCES = np.array([1e-10, 1e-8, 1e-3])


class Corner:
    """`values` are those that a switch bears on, entry by entry, and `ends` those that go on.

    `masks` go on too, but have no gradient.
    """

    def __init__(
        self,
        step: Apply,
        layout: Layout,
        switches: Switches,
        active: Collection[Atom],
        needed: Collection[Atom],
    ) -> None:
        self._step, self._layout, self._print_of = step, layout, switches.print_of
        self._active, self._reached = active, [*step.results]
        for value in self._reached:
            for user in filter(self._follows, layout.users[value]):
                if user and len(self._reached) < _MOST_STEPS:
                    self._reached += (x for x in user.results if x not in self._reached)
        self.values = [x for x in self._reached if x in needed]
        self.ends = [x for x in self.values if any(self._leaves(x, y) for y in layout.users[x])]
        flags = (x for x in self._reached if x not in active)
        self.masks = [x for x in flags if not all(map(self._follows, layout.users[x]))]
        self._spread = 1.0  # of the arbitrary numbers
        self._before = layout.leading_to(step.results[0], self._is_simple, _MOST_STEPS)
        self.leaves: dict[Print, Atom] = {}  # what the steps start from
        self._moving: Print | None = None

    def _is_masked(self, node: Node | None) -> bool:
        """Whether it reads or assigns by a mask that comes from the switch."""
        is_part = isinstance(node, Apply) and (is_indexing(node) or node.op.known_as == "setitem")
        return bool(node and is_part and operands(node)[1] in self._reached)

    def _follows(self, node: Node | None) -> bool:
        return works_entrywise(node) or isinstance(node, If) or self._is_masked(node)

    def _is_simple(self, value: Var) -> bool:
        return works_entrywise(self._layout.producers.get(value))

    def _leaves(self, value: Atom, user: Node | None) -> bool:
        if isinstance(user, Apply) and value not in data_of(user):
            return False
        return user is None or not any(x in self._reached for x in user.results)

    def _at(self, atom: Atom, x: float, known: dict[Atom, Const]) -> Const:
        """Its value if the moving leaf is x, and the others are arbitrary numbers."""
        if isinstance(atom, Const) or atom in known:
            return atom if isinstance(atom, Const) else known[atom]
        node = self._layout.producers.get(atom)
        is_near = atom in self._reached or node in self._before or len(known) < 2 * _MOST_STEPS
        known[atom] = Const(np.nan)
        if isinstance(node, If) and atom in self._reached:
            arm = node.then if self._at(node.condition, x, known).value else node.orelse
            found = self._at(arm.results[node.results.index(atom)], x, known)
        elif isinstance(node, Apply) and self._is_masked(node):
            whole, mask, part = (self._at(y, x, known) for y in (*node.args, Const(0.0))[:3])
            found = whole if bool(mask.value) == is_indexing(node) else part
        elif isinstance(node, Apply) and is_near and works_entrywise(node):
            (found,) = self._run(opened(node), node, x, known)
        else:
            self.leaves.setdefault(key := self._print_of(atom), atom)
            if self._moving is None and atom in self._active:
                self._moving = key
            number = (
                x if key == self._moving else self._spread * (0.37 + [*self.leaves].index(key) / 13)
            )
            found = Const(np.float64(number))
        known[atom] = found
        return found

    def _run(self, graph: Block, node: Apply, x: float, known: dict[Atom, Const]) -> list[Const]:
        results = Builder().copy(graph, [self._at(y, x, known) for y in node.args], computed)
        real = (y if isinstance(y, Const) and np.isrealobj(y.value) else None for y in results)
        return [y or Const(np.nan) for y in real]

    def _tie(self) -> float:
        """Where the moving leaf makes the step switch, by the secant method."""
        body = opened(self._step)
        pairs = (pair for node in applications(body) for pair in compared(node.op, node.args))
        graph = prune(replace(body, results=next(x for x in pairs if any(variables(x)))))

        def gap(x: float) -> np.float64:
            first, second = self._run(graph, self._step, x, {})
            return np.float64(first.value) - np.float64(second.value)

        x, step, now = 0.7, 0.1, gap(0.6)
        for _ in range(12):
            before, now = now, gap(x)
            step = float(now * step / (before - now)) if now else 0.0
            x += step
            if not abs(step) > 1e-13:
                break
        return x if abs(step) < 1e-9 else np.nan

    def is_kink(self, order: int) -> bool:
        """Whether a derivative up to this order jumps. A jump of the value may close when other
        arguments are 0, as that of `where(x > a, x, 0)` does."""
        breaks = self._breaks() if self.values else {}
        if all(breaks.get(x, 0) > order for x in self.ends):
            return False
        if any(0 < x <= order for x in breaks.values()):
            return True
        self._spread, jumping = 0.0, [x for x in self.ends if breaks.get(x) == 0]
        return bool(jumping) and any(map(self._breaks().get, jumping))

    def _breaks(self) -> dict[Atom, int]:
        """The lowest derivative of each value that jumps at the tie, where that can be seen."""
        found: dict[Atom, int] = {}
        with np.errstate(all="ignore"), suppress(StopIteration, *FAILURES):
            points = self._tie() + _STEP * np.array([1, 2, 3, -1, -2, -3])
            seen = [(x, dict[Atom, Const]()) for x in points]
            for value in self.values:
                with suppress(*FAILURES):
                    heights = np.array([self._at(value, *point).value for point in seen], float)
                    ahead, behind = _TAYLOR @ heights[:3], _TAYLOR @ heights[3:] * [1, -1, 1]
                    jumps = abs(ahead - behind) > _TOLERANCES * (1 + np.cumsum(abs(ahead)))
                    if np.isfinite(heights).all() and (self._spread or np.ptp(heights)):
                        found[value] = [*jumps, True].index(True)
        return found
