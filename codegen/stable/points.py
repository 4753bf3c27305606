"""The values of a formula's leaves at which its candidates are compared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random

import numpy as np

from ..support.arrays import Array
from .bounds import Bounds
from .expressions import Expr, in_order

_SIZES = [
    *(0.043, 0.11, 0.29, 0.53, 0.83, 0.99, 0.9999, 1.0001, 1.01, 1.3, 2.7, 3.6, 4.7, 5.9, 7.3),
    *(9.1, 12, 15, 19, 27, 39, 55, 80, 95, 105, 280, 750, 3e38),
    *(1.37 * 10.0**k for k in (-2, -3, -4, -5, -6, 3, 4, 5, 6)),
    *(1.37 * 10.0 ** (side * k) for k in (8, 11, 15, 20, 24, 29, 36) for side in (1, -1)),
]
_SWEEP = [0.0, 1.0, -1.0, *_SIZES, *(-x for x in _SIZES)]
_ROUND = (0.0, 1.0, -1.0, 0.5, 2.0, -2.0, 3.0)
_DRAWS, _MILD_POINTS, _BASES = 1200, 96, 2
_WEIGHT_OF_EXTREMES = 0.3


@dataclass(frozen=True)
class Setting:
    """What is known of the leaves: conditions that hold, and the usual values of params."""

    conditions: Sequence[Expr]
    defaults: Mapping[Expr, float]


def _drawn(leaves: Sequence[Expr], defaults: Mapping[Expr, float]) -> Array:
    """Generic points first. Later ones are rich in zeros and ties, and vary the params."""
    random, rows = Random(0), []
    for turn in range(_DRAWS):
        low, high = random.choice([(-2.5, 2.5), (0.3, 2.5), (0.1, 0.9), (-0.9, 0.9), (1.1, 3)])
        row = [random.uniform(*((low, high) if random.random() < 0.8 else (-3, 3))) for _ in leaves]
        if turn < _DRAWS // 3:
            row = [defaults.get(x, value) for x, value in zip(leaves, row, strict=True)]
        elif turn < _DRAWS // 3 + len(_ROUND):
            row = [defaults.get(x, _ROUND[turn - _DRAWS // 3]) for x in leaves]
        elif turn % 3 == 1:
            row = [random.choice(_ROUND) if random.random() < 0.7 else x for x in row]
        elif turn % 3 == 2:
            row = [random.choice(row[: turn % 2 + 1]) for _ in row]
        rows.append(row)
    return np.array(rows)


class Points(Bounds):
    """Mild points of the formula's domain, and from a few of them each leaf over the whole range.

    `bounded` are its parts that were nowhere undefined, even before points were left out.
    """

    def __init__(self, x: Expr, setting: Setting) -> None:
        own = {y for y in (x, *x.below) if y.is_leaf}
        conditions = [y for y in setting.conditions if not own.isdisjoint(y.below)]
        own.update(z for y in conditions for z in y.below if z.is_leaf)
        leaves = in_order(y for y in own if not y.is_constant)

        def bounds(rows: Array) -> Bounds:
            sizes = np.abs(rows)
            mild = ((sizes == 0) | ((sizes > 0.01) & (sizes <= 3)) | usual(rows)).all(1)
            return Bounds(dict(zip(leaves, rows.T, strict=True)), mild)

        def usual(rows: Array) -> Array:
            return np.asarray(rows == np.array([setting.defaults.get(y, 0) for y in leaves], "f4"))

        def admitted(rows: Array) -> Array:
            rows = rows.astype(np.float32).astype(float)
            found = bounds(rows)
            inside = np.all([~found.undefined(x), *(found(y)[0] > 0 for y in conditions)], 0)
            return np.asarray(rows[inside])

        self.leaves = leaves
        self.everywhere = bounds(drawn := _drawn(leaves, setting.defaults))
        generic, special = admitted(drawn[: _DRAWS // 3]), admitted(drawn[_DRAWS // 3 :])
        lines = [generic[: _MILD_POINTS // 4], special[:_MILD_POINTS]]
        bases = (generic if len(generic) else special)[: _BASES if len(leaves) > 1 else 1]
        for base, sweep in zip(bases, (_SWEEP, _SWEEP[::3]), strict=False):
            for place in (i for i, y in enumerate(leaves) if y in x.below or y is x):
                if leaves[place] not in setting.defaults:
                    lines.append(np.tile(base, (len(sweep), 1)))
                    lines[-1][:, place] = sweep
        rows = admitted(np.concatenate(lines))
        super().__init__(dict(zip(leaves, rows.T, strict=True)), bounds(rows).mild)
        sizes = np.where(usual(rows) | (rows == 0), 1, np.abs(rows))
        self.weights = np.where(((sizes > 1e-6) & (sizes < 2e6)).all(1), 1, _WEIGHT_OF_EXTREMES)
