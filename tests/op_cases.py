"""Calls of every generated module, each with a reference that owes nothing to its rule."""

import importlib
import inspect
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy.linalg
import scipy.special
from differences import draw


@dataclass(frozen=True)
class Case:
    """`shapes` maps each differentiable input to its shape; `prepare` moves it into the domain."""

    op: str
    reference: Callable
    shapes: dict
    params: dict = field(default_factory=dict)
    first: tuple = ()
    takes_complex: bool = True
    prepare: Callable = lambda *arrays: arrays

    def __str__(self):
        words = [self.op, *self.shapes.values(), *(f"{k}={v}" for k, v in self.params.items())]
        return "-".join(map(str, words)).replace(" ", "")

    @property
    def module(self):
        return importlib.import_module(f"vjpgen.generated.{self.op}")

    def arrays(self, rng, dtype):
        drawn = [draw(rng, shape, dtype) for shape in self.shapes.values()]
        return [np.asarray(x, dtype) for x in self.prepare(*drawn)]

    def expected(self, *arrays):
        return self.reference(*self.first, *arrays, **self.params)

    def call(self, function, arrays, *g, **wrt):
        """Inputs go by name, except where there can be any number of them."""
        function = getattr(self.module, function)
        if "operands" in inspect.signature(function).parameters:
            return function(*g, *self.first, *arrays, **self.params, **wrt)
        inputs = dict(zip(self.shapes, arrays, strict=True))
        return function(*g, *self.first, **inputs, **self.params, **wrt)


def positive(first, *rest):
    return first if np.iscomplexobj(first) else np.abs(first), *rest


def softmax2d(scores, channels):
    pixels = scores.shape[1] // channels
    out = np.empty_like(scores, np.result_type(scores, 1.0))
    for pixel in range(pixels):
        out[:, pixel::pixels] = scipy.special.softmax(scores[:, pixel::pixels], axis=1)
    return out


def layer_norm(x, weight=1, bias=0, *, normalized_shape, eps=1e-5):
    axes = tuple(range(x.ndim - np.size(normalized_shape), x.ndim))
    spread = np.sqrt(x.var(axes, keepdims=True) + eps)
    return (x - x.mean(axes, keepdims=True)) / spread * weight + bias


def solve_triangular(a, b, **flags):
    """SciPy's solver for each matrix of the batch."""
    if b.ndim == 1:
        return solve_triangular(a, b[:, None], **flags)[..., 0]
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    a, b = np.broadcast_to(a, batch + a.shape[-2:]), np.broadcast_to(b, batch + b.shape[-2:])
    x = np.zeros(b.shape, np.result_type(a, b, 1.0))
    for index in np.ndindex(batch) if b.size else ():
        x[index] = scipy.linalg.solve_triangular(a[index], b[index], **flags)
    return x


def dense(ab, lower, layout):
    """The matrix of these bands, entry by entry from the description of the layouts."""
    *batch, bands, size = ab.shape
    a = np.zeros((*batch, size, size), ab.dtype)
    for row, column in np.ndindex(size, size):
        distance = row - column if lower else column - row
        if 0 <= distance < bands:
            band = distance if lower else bands - 1 - distance
            a[..., row, column] = ab[..., band, column if layout == "lapack" else row]
    return a


def solve_banded_triangular(ab, b, layout="lapack", lower=False, **flags):
    return solve_triangular(dense(ab, lower, layout), b, lower=lower, **flags)


def _elementwise():
    names = "abs conj cos cosh exp expm1 negative sign sin sinh square tanh"
    for shape in [(2, 3), (), (0, 2)]:
        for name in names.split():
            yield Case(name, getattr(np, name), {"x": shape})
        for name in ("log", "log1p", "sqrt"):
            yield Case(name, getattr(np, name), {"x": shape}, prepare=positive)
        for name in ("real", "imag"):
            yield Case(name, getattr(np, name), {"val": shape})
        yield Case("reciprocal", lambda x: np.reciprocal(x * 1.0), {"x": shape})
        yield Case("expit", scipy.special.expit, {"x": shape}, takes_complex=False)
    pairs = [((2, 3), (2, 3)), ((2, 1, 3), (2, 1)), ((), (3,)), ((), ()), ((2, 0), (2, 1))]
    for left, right in pairs:
        shapes = {"x1": left, "x2": right}
        for name in ("add", "subtract", "multiply", "divide", "maximum", "minimum"):
            yield Case(name, getattr(np, name), shapes)
        yield Case("power", np.power, shapes, prepare=positive)
        yield Case("logaddexp", np.logaddexp, shapes, takes_complex=False)
        for condition in (True, np.array([True, False]).reshape(2, 1, 1, 1)):
            yield Case("where", np.where, {"x": left, "y": right}, first=(condition,))


def _reductions():
    for shape, axis in [((2, 3), None), ((2, 3), -1), ((2, 3, 2), (0, 2)), ((), None), ((0, 2), 1)]:
        for keepdims in (False, True):
            params = {"axis": axis, "keepdims": keepdims}
            for name in ("sum", "mean", "max"):
                yield Case(name, getattr(np, name), {"a": shape}, params)
            if shape and 0 not in shape:
                yield Case(
                    "logsumexp",
                    lambda a, b, **params: scipy.special.logsumexp(a, b=b, **params),
                    {"a": shape, "b": shape[-1:]},
                    params,
                    takes_complex=False,
                    prepare=lambda a, b: (a, np.abs(b)),
                )
            if shape or not keepdims:  # SciPy would make a 0-d array 1-d, unlike NumPy's reductions
                yield Case("logsumexp", scipy.special.logsumexp, {"a": shape}, params, (), False)
        for name in ("softmax", "log_softmax"):
            yield Case(name, getattr(scipy.special, name), {"x": shape}, {"axis": axis}, (), False)
    yield Case("sum", np.sum, {"a": (0, 2)}, {"axis": 0})


def _shapes():
    for shape, target in [((2, 3), (3, -1)), ((2, 3), 6), ((), (1, 1)), ((1,), ()), ((0, 2), (0,))]:
        yield Case(
            "reshape", lambda a, shape: np.reshape(a, shape), {"a": shape}, {"shape": target}
        )
    for shape, axes in [((2, 3, 4), None), ((2, 3, 4), (1, -1, 0)), ((), None), ((0, 2), [1, 0])]:
        yield Case("transpose", np.transpose, {"a": shape}, {"axes": axes})
    for shape in [(2, 3), (2, 3, 2), (0, 2)]:
        yield Case("matrix_transpose", np.matrix_transpose, {"x": shape})
    for shape, target in [((3, 1), (2, 3, 2)), ((), ()), ((2,), (2,)), ((1,), (0,))]:
        yield Case("broadcast_to", np.broadcast_to, {"array": shape}, {"shape": target})


def _networks():
    for shape, channels in [((2, 12), 3), ((1, 4), 4), ((2, 3), 1), ((0, 6), 2), ((2, 0), 2)]:
        yield Case("softmax2d", softmax2d, {"scores": shape}, {"channels": channels}, (), False)
    for shape, tail in [((2, 4), (4,)), ((2, 2, 3), (2, 3)), ((4,), (4,)), ((0, 3), (3,))]:
        shapes = {"input": shape, "weight": tail, "bias": tail}
        for count in (1, 2, 3):
            some = dict(list(shapes.items())[:count])
            yield Case("layer_norm", layer_norm, some, {"normalized_shape": tail}, (), False)
    yield Case(
        "layer_norm",
        lambda x, bias, **params: layer_norm(x, 1, bias, **params),
        {"input": (2, 4), "bias": (4,)},
        {"normalized_shape": 4, "eps": 0.1},
        takes_complex=False,
    )


def _linear_algebra():
    pairs = [((2, 3), (3, 2)), ((3,), (3,)), ((3,), (2, 3, 2)), ((2, 2, 3), (3,))]
    pairs += [((2, 2, 3), (3, 2)), ((2, 1, 2, 3), (1, 2, 3, 1)), ((2, 0), (0, 3))]
    for left, right in pairs:
        yield Case("matmul", np.matmul, {"x1": left, "x2": right})
    equations = {
        "ij,jk->ik": [(2, 3), (3, 2)],
        "ij->ji": [(2, 3)],
        "ii": [(3, 3)],
        "...i,ij,j": [(2, 3), (3, 2), (1,)],
        ",": [(), ()],
        "ij,j->i": [(2, 0), (0,)],
    }
    for subscripts, shapes in equations.items():
        names = {f"operands[{slot}]": shape for slot, shape in enumerate(shapes)}
        yield Case("einsum", np.einsum, names, first=(subscripts,))
    for batch, right in [((), (3,)), ((), (3, 2)), ((2,), (3,)), ((2, 1), (2, 3, 1)), ((), (3, 0))]:
        flags = {"lower": len(right) == 1, "trans": "NTC"[len(batch)]}
        yield Case("solve_triangular", solve_triangular, {"a": (*batch, 3, 3), "b": right}, flags)
        shapes = {"ab": (*batch, 2, 3), "b": right}
        yield Case("solve_banded_triangular", solve_banded_triangular, shapes, flags)


CASES = [*_elementwise(), *_reductions(), *_shapes(), *_networks(), *_linear_algebra()]
