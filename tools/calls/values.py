"""Random arrays. They are exact in float32, so that one true slope serves both precisions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator

from .call import narrowed, widened

Shape = tuple[int, ...]


def _signed(rng: Generator, shape: Shape) -> Any:
    return rng.uniform(0.2, 1.8, shape) * rng.choice([-1, 1], shape)


def _definite(rng: Generator, shape: Shape) -> Any:
    """Symmetric in its last two axes, with a diagonal that dominates."""
    values = _signed(rng, shape)
    if len(shape) < 2 or shape[-1] != shape[-2]:
        return np.abs(values) + 1
    return (values + values.mT) / 4 + np.diag(np.arange(shape[-1]) + shape[-1])


STYLES: dict[str, Callable[[Generator, Shape], Any]] = {
    "signed": _signed,
    "positive": lambda rng, shape: rng.uniform(0.3, 2.5, shape),
    "unit": lambda rng, shape: rng.uniform(0.1, 0.9, shape),
    "large": lambda rng, shape: rng.uniform(2.0, 5.0, shape),
    "rising": lambda rng, shape: (rng.uniform(0.3, 1, shape).cumsum() - 1.5).reshape(shape),
    "definite": _definite,
    # Unlike the last, it tells one triangle from the other.
    "dominant": lambda rng, shape: _definite(rng, shape) + _signed(rng, shape) / 8,
}


def array(rng: Generator, shape: Shape, style: str = "signed", is_complex: bool = False) -> Any:
    values = np.asarray(STYLES[style](rng, shape))
    return widened(narrowed(values + 0.4j * _signed(rng, shape) if is_complex else values))


def like(rng: Generator, x: Any) -> Any:
    """A direction in which x can move."""
    return array(rng, np.shape(x), is_complex=np.iscomplexobj(x))
