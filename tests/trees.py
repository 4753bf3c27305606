"""Slopes of a function whose arguments may be lists, tuples and dicts of arrays."""

import copy

import numpy as np

_STENCIL = {1: 45 / 60, 2: -9 / 60, 3: 1 / 60}


def tree_map(function, *trees):
    first = trees[0]
    if isinstance(first, dict):
        return {key: tree_map(function, *(x[key] for x in trees)) for key in first}
    if isinstance(first, list | tuple):
        items = [tree_map(function, *row) for row in zip(*trees, strict=True)]
        return type(first)(*items) if hasattr(first, "_fields") else type(first)(items)
    return function(*trees)


def flat(tree):
    found = []
    tree_map(lambda x: found.append(np.ravel(x)), tree)
    return np.concatenate([np.zeros(0), *found])


def random_like(rng, tree):
    def draw(x):
        real = rng.uniform(-1, 1, np.shape(x))
        return real + 1j * rng.uniform(-1, 1, np.shape(x)) if np.iscomplexobj(x) else real

    return tree_map(draw, tree)


def slope(function, point, direction, step=1e-4):
    """How function(point), flattened, moves along a direction, by central differences."""

    def at(distance):
        return flat(
            function(tree_map(lambda x, v: x + distance * v, copy.deepcopy(point), direction))
        )

    return sum(weight * (at(k * step) - at(-k * step)) for k, weight in _STENCIL.items()) / step


def smooth_slope(function, point, direction):
    """The slope, or None if a kink or a jump is too near to tell."""
    coarse, fine = (slope(function, point, direction, step) for step in (1e-4, 3e-5))
    return fine if np.allclose(coarse, fine, rtol=1e-7, atol=1e-7) else None
