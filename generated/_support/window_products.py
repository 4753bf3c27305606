# window_products.py, written by `vjpgen gen`.
"""Matrix products with sliding windows, in blocks, so that the windows never exist all at once.

Images are (n, groups, channels, height, width), filters (groups, filters, channels, *kernel), and
maps, which have an entry for each window, (n, groups, filters, *count).
"""

import math
from functools import lru_cache

import numpy as np

from .arrays import Array, Shape
from .unfolding import FEW_PLACES, add_windows, window_places, window_view
from .window_layout import Steps

_ENTRIES_IN_CACHE = 1 << 17


@lru_cache(maxsize=256)
def _window_blocks(images: int, count: Shape, filters: Shape) -> list[tuple[slice, slice]]:
    """Runs of images and of rows of windows. Each reads all the filters, so none is smaller."""
    groups, maps, channels, height, width = filters
    entries = max(groups * channels * height * width, 1)
    rows = max(max(_ENTRIES_IN_CACHE // entries, maps) // count[1], 1)
    batch = max(rows // count[0], 1)
    return [
        (slice(image, image + batch), slice(row, row + rows))
        for image in range(0, images, batch)
        for row in range(0, count[0], rows)
    ]


def _as_rows(filters: Array) -> Array:
    """One matrix for each group, with a row for each filter."""
    groups, per_group, channels, height, width = filters.shape
    return filters.reshape(groups, per_group, channels * height * width)


def _as_matrices(block: Array) -> Array:
    """One matrix for each group, with a column for each window of each image."""
    columns = block.shape[-3] * block.shape[-2] * block.shape[-1]
    return block.reshape(len(block), block.size // (len(block) * columns), columns)


def _windows_by_group(images: Array, kernel: Shape, count: Shape, steps: Steps) -> Array:
    return window_view(images, kernel, count, steps).transpose(1, 2, 3, 4, 0, 5, 6)


@lru_cache(maxsize=64)
def _column_places(shape: Shape, kernel: Shape, count: Shape, steps: Steps) -> Array | None:
    """For few windows, a matrix of flat places for each image and group: a column for each."""
    if not 0 < math.prod(shape[:3] + kernel + count) <= FEW_PLACES >= math.prod(shape):
        return None
    places = window_places(shape, kernel, count, steps) % (math.prod(shape) + 1)
    return places.reshape(*shape[:2], -1, math.prod(count))


def _gathered(images: Array, places: Array) -> Array:
    padded = np.zeros(images.size + 1, images.dtype)  # the last place is padding
    padded[:-1] = images.ravel()
    return padded.take(places)


def unfold_matmul(images: Array, filters: Array, count: Shape, steps: Steps) -> Array:
    """einsum("gfcij,ngcijyx->ngfyx", filters, unfold(images))."""
    if (places := _column_places(images.shape, filters.shape[3:], count, steps)) is not None:
        product: Array = _as_rows(filters) @ _gathered(images, places)
        return product.reshape(product.shape[:3] + count)
    windows = _windows_by_group(images, filters.shape[3:], count, steps)
    maps = np.empty((len(images), *filters.shape[:2], *count), np.result_type(images, filters))
    by_group, matrices = maps.transpose(1, 2, 0, 3, 4), _as_rows(filters)
    for batch, rows in _window_blocks(len(images), count, filters.shape):
        block = by_group[:, :, batch, rows]
        block[...] = (matrices @ _as_matrices(windows[..., batch, rows, :])).reshape(block.shape)
    return maps


def unfold_outer(images: Array, maps: Array, kernel: Shape, steps: Steps) -> Array:
    """einsum("ngfyx,ngcijyx->gfcij", maps, unfold(images))."""
    if (places := _column_places(images.shape, kernel, maps.shape[3:], steps)) is not None:
        each = maps.reshape(*maps.shape[:3], places.shape[-1]) @ _gathered(images, places).mT
        summed: Array = np.add.reduce(each)
        return summed.reshape(*maps.shape[1:3], images.shape[2], *kernel)
    count, by_group = maps.shape[3:], maps.transpose(1, 2, 0, 3, 4)
    windows = _windows_by_group(images, kernel, count, steps)
    total = np.zeros((*maps.shape[1:3], images.shape[2], *kernel), np.result_type(images, maps))
    matrices = _as_rows(total)
    for batch, rows in _window_blocks(len(images), count, total.shape):
        columns = _as_matrices(windows[..., batch, rows, :])
        # BLAS is quicker with the taller matrix first.
        matrices += (columns @ _as_matrices(by_group[:, :, batch, rows]).mT).mT
    return total


def matmul_fold(maps: Array, filters: Array, size: Shape, steps: Steps) -> Array:
    """fold(einsum("gfcij,ngfyx->ngcijyx", filters, maps))."""
    groups, per_group, channels, *kernel = filters.shape
    shape = (len(maps), groups, channels, *size)
    places = _column_places(shape, filters.shape[3:], maps.shape[3:], steps)
    if places is not None:
        shares = _as_rows(filters).mT @ maps.reshape(*maps.shape[:3], places.shape[-1])
        padded = np.zeros(math.prod(shape) + 1, shares.dtype)
        np.add.at(padded, places.ravel(), shares.ravel())
        return padded[:-1].reshape(shape)
    (stride, before, after, gap), across = steps
    if stride == across[0] == 1 and per_group <= 4 * channels:
        # Gathering is quicker than adding in place, and here the windows can be turned round.
        turned = tuple(
            (1, x[3] * (taps - 1) - x[1], 0, x[3]) for x, taps in zip(steps, kernel, strict=True)
        )
        return unfold_matmul(maps, filters[..., ::-1, ::-1].swapaxes(1, 2), size, turned)
    images = np.zeros(shape, np.result_type(maps, filters))
    by_group, matrices = maps.transpose(1, 2, 0, 3, 4), _as_rows(filters).mT
    for batch, rows in _window_blocks(len(maps), maps.shape[3:], filters.shape):
        block = by_group[:, :, batch, rows]
        columns = _as_matrices(block)
        products = matrices * columns if per_group == 1 else matrices @ columns
        windows = products.reshape(groups, channels, *kernel, *block.shape[2:])
        shifted = (stride, before - rows.start * stride, after, gap), across
        add_windows(images[batch], windows.transpose(4, 0, 1, 2, 3, 5, 6), shifted)
    return images
