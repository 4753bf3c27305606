"""Neural-network layers, stated entry by entry from the formulas in PyTorch's manual."""

import math
from typing import Any

import numpy as np
import scipy.special


def _each(value: Any, count: int = 2) -> Any:
    return np.broadcast_to(value, count).tolist()


def conv2d(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    if x.ndim == 3:
        return conv2d(x[None], weight, bias, stride, padding, dilation, groups)[0]
    (sy, sx), (dy, dx) = _each(stride), _each(dilation)
    filters, channels, height, width = weight.shape
    reach = dy * (height - 1), dx * (width - 1)
    if padding == "same":
        assert sy == sx == 1
        sides = [(total // 2, total - total // 2) for total in reach]
    else:
        sides = [(side, side) for side in _each(0 if padding == "valid" else padding)]
    assert x.shape[1] == groups * channels and all(x.shape[1:] + weight.shape)
    padded = np.pad(x, [(0, 0), (0, 0), *sides])
    tops, lefts = range(0, padded.shape[2] - reach[0], sy), range(0, padded.shape[3] - reach[1], sx)
    assert tops and lefts
    out = np.zeros((len(x), filters, len(tops), len(lefts)))
    for f, row, column in np.ndindex(out.shape[1:]):
        first = f // (filters // groups) * channels
        rest = padded[:, first : first + channels, tops[row] :: dy, lefts[column] :: dx]
        out[:, f, row, column] = np.sum(rest[..., :height, :width] * weight[f], (1, 2, 3))
    return out if bias is None else out + bias[:, None, None]


def conv1d(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Any:
    sides = padding if isinstance(padding, str) else (0, *_each(padding, 1))
    rows = x[..., None, :], weight[..., None, :]
    return conv2d(*rows, bias, stride, sides, dilation, groups)[..., 0, :]


def conv_transpose2d(
    x: Any,
    weight: Any,
    bias: Any = None,
    stride: Any = 1,
    padding: Any = 0,
    output_padding: Any = 0,
    groups: int = 1,
    dilation: Any = 1,
) -> Any:
    step, side, more, gap = (
        np.array(_each(y)) for y in (stride, padding, output_padding, dilation)
    )
    assert all(more < np.maximum(step, gap)) and all(x.shape[-3:] + weight.shape)
    size = (np.array(x.shape[-2:]) - 1) * step + gap * (np.array(weight.shape[2:]) - 1) + 1
    size += more - 2 * side
    assert all(size > 0)
    filters = weight.shape[1]
    out: Any = np.zeros((*x.shape[:-3], groups * filters, *size))
    for c, row, column, i, j in np.ndindex(*x.shape[-3:], *weight.shape[2:]):
        place, first = step * (row, column) + gap * (i, j) - side, c // (len(weight) // groups)
        if all(place >= 0) and all(place < size):
            own = slice(first * filters, (first + 1) * filters)
            out[..., own, *place] += x[..., c, row, column, None] * weight[c, :, i, j]
    return out if bias is None else out + bias[:, None, None]


def _pooled(x: Any, combine: Any, rows: list[Any], columns: list[Any]) -> Any:
    """`combine` takes the entries of a window that are in the image, and its full area."""

    def one(down: Any, across: Any) -> Any:
        inside = (
            [i for i in y if 0 <= i < n] for y, n in zip((down, across), x.shape[-2:], strict=True)
        )
        return combine(x[..., *np.ix_(*inside)], len(down) * len(across))

    return np.stack([np.stack([one(y, z) for z in columns], -1) for y in rows], -2)


def _pooling_windows(x: Any, kernel: Any, stride: Any, padding: Any, gap: Any, ceil: bool) -> Any:
    for size, taps, step, side, apart in zip(
        x.shape[-2:], *map(_each, (kernel, stride or kernel, padding, gap)), strict=True
    ):
        assert 2 * side <= taps and size
        reach = apart * (taps - 1) + 1
        count = (math.ceil if ceil else math.floor)((size + 2 * side - reach) / step + 1)
        starts = [p * step - side for p in range(count) if p * step - side < size]
        yield [range(start, min(start + reach, size + side), apart) for start in starts]


def max_pool2d(
    x: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    dilation: Any = 1,
    ceil_mode: bool = False,
) -> Any:
    windows = _pooling_windows(x, kernel_size, stride, padding, dilation, ceil_mode)
    return _pooled(x, lambda entries, _: entries.max((-2, -1)) * 1.0, *windows)


def avg_pool2d(
    x: Any,
    kernel_size: Any,
    stride: Any = None,
    padding: Any = 0,
    ceil_mode: bool = False,
    count_include_pad: bool = True,
    divisor_override: Any = None,
) -> Any:
    def mean(entries: Any, area: int) -> Any:
        count = area if count_include_pad else math.prod(entries.shape[-2:])
        return entries.sum((-2, -1)) / (divisor_override or count)

    return _pooled(x, mean, *_pooling_windows(x, kernel_size, stride, padding, 1, ceil_mode))


def adaptive_avg_pool2d(x: Any, output_size: Any) -> Any:
    sizes = zip(x.shape[-2:], _each(output_size), strict=True)
    windows = (
        [range(math.floor(i * old / new), math.ceil((i + 1) * old / new)) for i in range(new)]
        for old, new in ((old, new or old) for old, new in sizes)
    )
    return _pooled(x, lambda entries, _: entries.mean((-2, -1)), *windows)


def _value_between(line: Any, i: int, count: int, spacing: float, mode: str, aligned: Any) -> Any:
    """Entry i of a resampled line."""
    length = len(line)
    if mode == "area":
        return np.mean(line[math.floor(i * length / count) : math.ceil((i + 1) * length / count)])
    if mode.startswith("nearest"):
        return line[min(int((i + 0.5 * (mode != "nearest")) * spacing + 1e-9), length - 1)]
    place = i * (length - 1) / max(count - 1, 1) if aligned else (i + 0.5) * spacing - 0.5
    if mode != "bicubic":
        return line[i] if count == length else np.interp(place, range(length), line)
    t, a = place % 1, -0.75
    before, left, right, after = line.take(math.floor(place) + np.arange(-1, 3), mode="clip")
    # The cubic through the middle two, with slopes taken from their neighbours.
    slopes = -a * (right - before), -a * (after - left)
    bend = (1 - t) * (slopes[0] - right + left) - t * (slopes[1] - right + left)
    return left + t * (right - left) + t * (1 - t) * bend


def interpolate(
    x: Any,
    size: Any = None,
    scale_factor: Any = None,
    mode: str = "nearest",
    align_corners: Any = None,
    recompute_scale_factor: Any = None,
) -> Any:
    rank = x.ndim - 2
    axes = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}
    assert (size is None) != (scale_factor is None) and axes.get(mode, rank) == rank
    assert (align_corners is None or mode in axes) and not (recompute_scale_factor and size)
    for axis, wish in enumerate(_each(size or scale_factor, rank), 2):
        count = wish if size else math.floor(x.shape[axis] * wish)
        spacing = x.shape[axis] / count if size or recompute_scale_factor else 1 / wish
        how = count, spacing, mode, align_corners
        lines = (np.apply_along_axis(_value_between, axis, x, i, *how) for i in range(count))
        x = np.stack(list(lines), axis) * 1.0
    return x


def dropout(x: Any, p: float = 0.5, training: bool = True, rng: Any = None) -> Any:
    assert rng is not None or not training
    kept = np.random.default_rng(rng).random(x.shape) >= p
    return np.where(kept, x / (1 - p), 0) if training else x * 1.0


def _per_channel(x: Any, weight: Any, bias: Any) -> Any:
    scaled = np.moveaxis(x, 1, -1) * (1 if weight is None else weight)
    return np.moveaxis(scaled + (0 if bias is None else bias), -1, 1)


def group_norm(
    x: Any, num_groups: int, weight: Any = None, bias: Any = None, eps: float = 1e-5
) -> Any:
    rows = x.reshape(len(x) * num_groups, -1)
    normed = (rows - rows.mean(1, keepdims=True)) / np.sqrt(rows.var(1, keepdims=True) + eps)
    return _per_channel(normed.reshape(x.shape), weight, bias)


def batch_norm(
    x: Any,
    running_mean: Any,
    running_var: Any,
    weight: Any = None,
    bias: Any = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Any:
    rows = np.moveaxis(x, 1, -1).reshape(-1, x.shape[1])
    mean, var = (rows.mean(0), rows.var(0)) if training else (running_mean, running_var)
    normed = _per_channel(x, 1 / np.sqrt(var + eps), -mean / np.sqrt(var + eps))
    pairs = (running_mean, mean), (running_var, rows.var(0, ddof=1) if training else var)
    running = (new if old is None else old + momentum * (new - old) for old, new in pairs)
    return _per_channel(normed, weight, bias), *running


def rms_norm(x: Any, normalized_shape: Any, weight: Any = None, eps: Any = None) -> Any:
    axes = tuple(range(x.ndim - np.size(normalized_shape), x.ndim))
    squares = np.mean(x**2, axes, keepdims=True) + (2.0**-52 if eps is None else eps)
    return x / np.sqrt(squares) * (1 if weight is None else weight)


def local_response_norm(
    x: Any, size: int, alpha: float = 1e-4, beta: float = 0.75, k: float = 1.0
) -> Any:
    near = (x[:, max(c - size // 2, 0) : c + (size + 1) // 2] for c in range(x.shape[1]))
    return x / (k + alpha / size * np.stack([np.sum(y**2, 1) for y in near], 1)) ** beta


def normalize(x: Any, p: Any = 2.0, dim: Any = 1, eps: float = 1e-12) -> Any:
    return x / np.maximum(np.linalg.vector_norm(x, axis=dim, keepdims=True, ord=p), eps)


def cosine_similarity(x1: Any, x2: Any, dim: Any = 1, eps: float = 1e-8) -> Any:
    x1, x2 = np.broadcast_arrays(x1, x2)
    first, second = (np.maximum(np.linalg.vector_norm(x, axis=dim), eps) for x in (x1, x2))
    return np.sum(x1 * x2, dim) / (first * second)


def glu(x: Any, dim: int = -1) -> Any:
    values, gates = np.split(x, 2, dim)
    return values * scipy.special.expit(gates)


def _step_totals(x: Any, h: Any, weights: tuple[Any, ...], gates: int) -> tuple[Any, Any]:
    """What the input and the state bring to each gate."""
    weight_ih, weight_hh, *biases = weights
    assert x.shape[:-1] == h.shape[:-1] and weight_hh.shape == (gates * h.shape[-1], h.shape[-1])
    totals = x @ weight_ih.T, h @ weight_hh.T
    outer, inner = (y if bias is None else y + bias for y, bias in zip(totals, biases, strict=True))
    return np.split(outer, gates, -1), np.split(inner, gates, -1)


def rnn(
    sequence: Any,
    h: Any,
    weight_ih: Any,
    weight_hh: Any,
    bias_ih: Any = None,
    bias_hh: Any = None,
    nonlinearity: str = "tanh",
) -> Any:
    states = []
    for x in sequence:
        (outer,), (inner,) = _step_totals(x, h, (weight_ih, weight_hh, bias_ih, bias_hh), 1)
        h = np.tanh(outer + inner) if nonlinearity == "tanh" else np.maximum(outer + inner, 0.0)
        states.append(h)
    return np.stack(states), h


def lstm(
    sequence: Any,
    h: Any,
    c: Any,
    weight_ih: Any,
    weight_hh: Any,
    bias_ih: Any = None,
    bias_hh: Any = None,
) -> Any:
    states, sigmoid = [], scipy.special.expit
    for x in sequence:
        i, f, g, o = np.add(*_step_totals(x, h, (weight_ih, weight_hh, bias_ih, bias_hh), 4))
        c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
        h = sigmoid(o) * np.tanh(c)
        states.append(h)
    return np.stack(states), h, c


def gru(
    sequence: Any, h: Any, weight_ih: Any, weight_hh: Any, bias_ih: Any = None, bias_hh: Any = None
) -> Any:
    states = []
    for x in sequence:
        outer, inner = _step_totals(x, h, (weight_ih, weight_hh, bias_ih, bias_hh), 3)
        r, z = scipy.special.expit(np.add(outer[:2], inner[:2]))
        h = (1 - z) * np.tanh(outer[2] + r * inner[2]) + z * h
        states.append(h)
    return np.stack(states), h
