# draws.py, written by `vjpgen gen`.
"""Random numbers that depend on a seed alone, so that a gradient can draw them again."""

import numpy as np

from .arrays import Array, Shape


def uniform_draws(shape: Shape, seed: int | None) -> Array:
    """Independent numbers from 0 up to 1."""
    if seed is None:
        raise TypeError(
            "rng must be an integer seed here, or `backward` would draw another mask than "
            "`forward` did; `vjp` takes a Generator"
        )
    return np.random.default_rng(seed).random(shape)
