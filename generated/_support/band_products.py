# band_products.py, written by `vjpgen gen`.
"""The product of a matrix stored as bands with a dense one, in O(n K) time."""

import numpy as np

from .arrays import Array
from .banded import Layout, band_places


def banded_matmul(
    ab: Array, x: Array, transposed: bool, lower: bool, layout: Layout, skip_diagonal: bool
) -> Array:
    """a @ x, or a.mT @ x, where ab holds the bands of a."""
    batch = np.broadcast_shapes(ab.shape[:-2], x.shape[:-2])
    product = np.zeros(batch + x.shape[-2:], np.result_type(ab, x))
    places = band_places(ab.shape[-2], ab.shape[-1], lower, layout)
    for band, stored, rows, columns in places[skip_diagonal:]:
        written, read = (columns, rows) if transposed else (rows, columns)
        product[..., written, :] += ab[..., band, stored, None] * x[..., read, :]
    return product
