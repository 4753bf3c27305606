"""The arguments that a random program is called with."""

import importlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .themes import Theme

# The arguments that get gradients, and the others.
Call = tuple[tuple[Any, ...], tuple[Any, ...]]


def mapped(function: Callable[..., Any], *trees: Any) -> Any:
    first = trees[0]
    if isinstance(first, dict):
        return {key: mapped(function, *(x[key] for x in trees)) for key in first}
    if isinstance(first, list | tuple):
        return type(first)(mapped(function, *row) for row in zip(*trees, strict=True))
    return function(*trees)


def leaves(tree: Any) -> list[Any]:
    found: list[Any] = []
    mapped(found.append, tree)
    return found


def _other_kinds(rng: np.random.Generator, c: Any, D: Any) -> tuple[Any, Any]:
    pd = importlib.import_module("pandas")
    pairs = [
        (c.tolist(), D),
        (tuple(c.tolist()), D),
        (c, D.tolist()),
        (pd.Series(c), D),
        (pd.Series(c, index=[2, 0, 1]), pd.DataFrame(D)),
        (pd.Series([c[0], np.nan, c[2]]), D),
        (c, pd.DataFrame(D)),
        (np.ma.masked_array(c, [False, True, False]), D),
        (c, np.ma.masked_less(D, -0.5)),
        (c, D.view(np.matrix)),
    ]
    return pairs[rng.integers(len(pairs))]


def calls(rng: np.random.Generator, theme: Theme) -> Iterator[Call]:
    def draw(*shape: int) -> Any:
        if theme is Theme.TIES:
            return rng.choice([-1.0, 0.0, 0.0, 0.5, 1.0], shape)
        values = rng.uniform(-1, 1, shape)
        return values.astype(np.float32) if theme is Theme.DTYPES and rng.random() < 0.5 else values

    for n, flag in [(0, True), (2, False), (3, True), (4, False)]:
        p = {"gain": float(draw()), "rows": [draw(3) for _ in range(3)]}
        c, D = np.array([0.3, -0.8, 0.6]), draw(3, 3)
        if theme is Theme.KINDS:
            c, D = _other_kinds(rng, c, D)
        if theme is Theme.DTYPES:
            p["count"] = 2
        k = np.array([2, 0, 3], rng.choice(["int64", "int32", "int8", "uint8"]))
        holes = np.array([0.4, rng.choice([np.nan, np.inf, -np.inf]), -0.9])
        extra = draw(3) if n in (2, 3) else None
        others = c, D, k, np.array([True, False, True]), holes, n, flag, extra
        yield (draw(3), draw(3, 3), p, float(draw())), others
