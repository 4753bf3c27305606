"""Derivatives by finite differences, which owe nothing to any gradient rule."""

import numpy as np

_STENCIL = {1: 45 / 60, 2: -9 / 60, 3: 1 / 60}  # central, of order six


def draw(rng, shape, dtype=np.float64):
    """Entries of ordinary size, clear of zero."""
    values = rng.uniform(0.3, 1.5, shape) * rng.choice([-1, 1], shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * rng.uniform(0.3, 1.5, shape) * rng.choice([-1, 1], shape)
    return np.asarray(values, dtype)


def widen(x):
    return np.asarray(x, complex if np.iscomplexobj(x) else float)


def slope(function, args, index, g, direction, step=1e-4):
    """The derivative of Re <g, function(*args)> as one argument moves in a direction."""

    def at(distance):
        moved = [*args[:index], args[index] + distance * direction, *args[index + 1 :]]
        return np.asarray(function(*moved))

    change = sum(weight * (at(k * step) - at(-k * step)) for k, weight in _STENCIL.items())
    return np.sum(np.conj(g) * change).real / step


def gradient(function, args, index, g):
    """d/dRe + i d/dIm of that same number, entry by entry, in double precision."""
    args, g = [None if x is None else widen(x) for x in args], widen(g)
    found = np.zeros_like(args[index])
    for place in np.ndindex(found.shape):
        for unit in (1, 1j) if np.iscomplexobj(found) else (1,):
            direction = np.zeros_like(found)
            direction[place] = unit
            found[place] += unit * slope(function, args, index, g, direction)
    return found
