"""Products in which a zero of the cotangent wins over NaN and infinity."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .arrays import Shape
from .contraction import einsum_onto


def _masked(product: Callable[..., Any], slot: int, operands: Sequence[Any]) -> Any:
    """The product, where a zero in the operand at this slot ignores what it multiplies."""
    plain = product(*operands)
    if not np.isnan(plain).any() or any(hasattr(x, "tocsr") for x in operands):
        return plain
    finite = [np.isfinite(x) | (i == slot) for i, x in enumerate(operands)]
    used = [(x != 0 if i == slot else np.ones_like(x, bool)) * 1.0 for i, x in enumerate(operands)]
    sound = product(*used) == product(*map(np.multiply, used, finite))
    return np.where(sound, product(*map(np.where, finite, operands, [0] * len(finite))), plain)


def masked_matmul(x1: Any, x2: Any, slot: int) -> Any:
    return _masked(lambda a, b: a @ b, slot, (x1, x2))


def masked_einsum(subscripts: str, shape: Shape, slot: int, *operands: Any) -> Any:
    return _masked(partial(einsum_onto, subscripts, shape), slot, operands)
