"""Random draws. A derivative that computes the forward again must get the same ones."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..support.arrays import Array
from ..support.params import as_seed

_METHODS = "|".join(x for x in dir(np.random.RandomState) + dir(np.random.Generator) if x[0] != "_")
_DRAW = re.compile(rf"\b(as_seed|rvs)\(|\brandom\.|(?<!\bnp)\.({_METHODS})\(")


def may_draw(source: str) -> bool:
    return bool(_DRAW.search(source))


def is_generator(value: Any) -> bool:
    return isinstance(value, np.random.Generator | np.random.RandomState)


def next_seed(generator: Any) -> Array:
    """The seed that a module would take from it, or from None. In halves, for JAX's 32 bits."""
    is_legacy = isinstance(generator, np.random.RandomState)
    seed = int.from_bytes(generator.bytes(8)) if is_legacy else as_seed("rng", generator)
    return np.array([seed], "<u8").view("<i4")


def as_integer(seed: Array) -> int:
    return int.from_bytes(seed.astype("<i4").tobytes(), "little")


def generator_maker(like: Any) -> Callable[[Array], Any]:
    return lambda seed: type(like)(np.random.PCG64(as_integer(seed)))


def is_repeatable(run: Callable[[], Sequence[Any]], first: Sequence[Any], size: int) -> bool:
    """Masks of a few entries often agree by chance, so a small call is run many times."""
    return all(
        x is y or np.array_equal(x, y, equal_nan=True)
        for _ in range(1 + 64 // max(size, 1))
        for x, y in zip(first, run(), strict=True)
    )
