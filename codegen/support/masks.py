"""A matrix product in which a zero of the cotangent wins over NaN and infinity."""

from typing import Any

import numpy as np


def masked_matmul(x1: Any, x2: Any, slot: int) -> Any:
    """x1 @ x2, where a zero in the operand at this slot ignores the entry that it multiplies."""
    product = x1 @ x2
    other = (x2, x1)[slot]
    if not np.isnan(product).any() or not isinstance(other, np.ndarray):
        return product
    finite = np.isfinite(other)
    cleaned, used = np.where(finite, other, 0), (x1, x2)[slot] != 0
    if slot == 0:
        return np.where(used @ ~finite, product, x1 @ cleaned)
    return np.where(~finite @ used, product, cleaned @ x2)
