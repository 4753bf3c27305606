"""Calls of every generated module, each with a reference that owes nothing to its rule."""

import importlib
import inspect
import itertools
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import scipy.linalg
import scipy.spatial.distance
import scipy.special
import torch_functions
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
    integers: Callable | None = lambda *arrays: arrays  # the same, for arrays of 1, 2 and 3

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
            for name in ("sum", "mean", "max", "min", "var", "std", "prod"):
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
    for name in ("var", "std"):
        yield Case(name, getattr(np, name), {"a": (2, 4)}, {"axis": 1, "ddof": 1})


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


def _triangles_and_axes():
    for shape, k in [((3, 3), 0), ((2, 2, 4), 1), ((4, 2), -1), ((3,), 0), ((0, 2), 0)]:
        for name in ("tril", "triu"):
            yield Case(name, getattr(np, name), {"m": shape}, {"k": k})
    for shape, axis in [((2, 3), -1), ((2, 3), (3, 0)), ((), 0), ((0, 2), 1)]:
        yield Case("expand_dims", np.expand_dims, {"a": shape}, {"axis": axis})


def _clips():
    for a, bound in [((2, 4), (4,)), ((), ()), ((3,), (2, 1)), ((0, 2), ())]:
        shapes = {"a": a, "a_min": bound, "a_max": bound}
        yield Case("clip", np.clip, shapes, takes_complex=False)
    for name, reference in (("a_min", np.maximum), ("a_max", np.minimum)):
        yield Case("clip", reference, {"a": (2, 4), name: (4,)}, takes_complex=False)
    yield Case("clip", np.copy, {"a": (2,)}, takes_complex=False)


def _products():
    shapes = [(), (3,), (2, 3), (2, 1, 3)]
    for left, right in itertools.product(shapes, [(), (3,), (3, 2), (2, 3, 2)]):
        yield Case("dot", np.dot, {"a": left, "b": right})
    yield Case("dot", np.dot, {"a": (2, 0), "b": (0, 3)})
    for left, right in [((2,), (3,)), ((2, 2), ()), ((0,), (2, 1))]:
        yield Case("outer", np.outer, {"a": left, "b": right})
    yield Case("trace", np.trace, {"a": (3, 3)})
    for params in ({}, {"offset": 1}):
        yield Case("linalg_trace", np.linalg.trace, {"x": (2, 3, 4)}, params)
    for offset, first, second in [(0, 0, 1), (1, 2, 0), (-1, -2, -1), (5, 0, 2)]:
        params = {"offset": offset, "axis1": first, "axis2": second}
        yield Case("trace", np.trace, {"a": (2, 3, 4)}, params)


def dominant(a, *rest):
    """With a diagonal so large that a is regular, and either triangle positive definite."""
    return a + 8 * np.eye(a.shape[-1], dtype=int), *rest


def _factorisations():
    regular = {"prepare": dominant, "integers": dominant}
    for shape in [(3, 3), (2, 2, 2), (1, 1), (0, 0), (0, 2, 2)]:
        for name in ("inv", "det"):
            yield Case(name, getattr(np.linalg, name), {"a": shape}, **regular)
        for upper in (False, True):
            yield Case("cholesky", np.linalg.cholesky, {"a": shape}, {"upper": upper}, **regular)
    for params in ({}, {"lower": True}):
        yield Case("scipy_cholesky", scipy.linalg.cholesky, {"a": (3, 3)}, params, **regular)
    for batch, right in [((), (3,)), ((), (3, 2)), ((3,), (3,)), ((2, 1), (2, 3, 1)), ((), (3, 0))]:
        yield Case("solve", np.linalg.solve, {"a": (*batch, 3, 3), "b": right}, **regular)


def _norms():
    calls = [((2, 3, 2), None, None), ((), None, None), ((2, 3), "fro", None), ((0, 2), None, 0)]
    calls += [((2, 3, 2), "fro", (2, 0)), ((2, 3), None, 1)]
    calls += [
        (x, order, axis) for order in (1, 2, np.inf) for x, axis in [((3,), None), ((2, 3), 0)]
    ]
    for (shape, order, axis), keepdims in itertools.product(calls, (False, True)):
        params = {"ord": order, "axis": axis, "keepdims": keepdims}
        yield Case("norm", np.linalg.norm, {"x": shape}, params)
    for order, axis in itertools.product((1, 2, np.inf), (None, (0, 2), 1)):
        params = {"ord": order, "axis": axis, "keepdims": axis == 1}
        yield Case("vector_norm", np.linalg.vector_norm, {"x": (2, 3, 2)}, params)
    for keepdims in (False, True):
        yield Case("matrix_norm", np.linalg.matrix_norm, {"x": (2, 3, 2)}, {"keepdims": keepdims})
    for left, right in [((3, 2), (4, 2)), ((1, 3), (1, 3)), ((2, 2), (0, 2))]:
        for params in ({}, {"metric": "sqeuclidean"}):
            shapes = {"XA": left, "XB": right}
            yield Case("cdist", scipy.spatial.distance.cdist, shapes, params, (), False)


def in_unit_interval(x):
    return (x if np.iscomplexobj(x) else np.abs(x) / 2,)


def above_one(x):
    return (x if np.iscomplexobj(x) else np.abs(x) + 1,)


def second_positive(x, y):
    return x, *positive(y)


def _more_elementwise():
    for shape in [(2, 3), (), (0, 2)]:
        x = {"x": shape}
        for name in ("arctan", "arcsinh", "exp2", "positive"):
            yield Case(name, getattr(np, name), x)
        for name in ("log2", "log10"):
            yield Case(name, getattr(np, name), x, prepare=positive)
        for name in ("tan", "arcsin", "arccos", "arctanh"):
            yield Case(
                name, getattr(np, name), x, prepare=in_unit_interval, integers=lambda x: [0 * x]
            )
        yield Case("arccosh", np.arccosh, x, prepare=above_one, integers=above_one)
        yield from (Case("angle", np.angle, {"z": shape}, {"deg": deg}) for deg in (False, True))
        for name in ("fabs", "deg2rad", "rad2deg", "cbrt"):
            yield Case(name, getattr(np, name), x, takes_complex=False)
        for name in ("erf", "erfc", "ndtr"):
            yield Case(name, getattr(scipy.special, name), x)
        for name in ("log_expit", "gammaln", "digamma"):
            yield Case(name, getattr(scipy.special, name), x, takes_complex=False)
        yield Case("entr", scipy.special.entr, x, takes_complex=False, prepare=positive)
        # No integer is inside its domain.
        yield Case("logit", scipy.special.logit, x, {}, (), False, in_unit_interval, None)
    for left, right in [((2, 3), (2, 3)), ((2, 1, 3), (2, 1)), ((), ()), ((2, 0), (2, 1))]:
        for name in ("hypot", "arctan2", "copysign", "logaddexp2"):
            yield Case(name, getattr(np, name), {"x1": left, "x2": right}, takes_complex=False)
        for name in ("xlogy", "xlog1py"):
            shapes = {"x": left, "y": right}
            yield Case(name, getattr(scipy.special, name), shapes, prepare=second_positive)


def _activations_and_losses():
    def case(name, shapes, **params):
        return Case(name, getattr(torch_functions, name), shapes, params, takes_complex=False)

    names = "relu leaky_relu elu sigmoid logsigmoid softplus silu gelu selu mish"
    for name, shape in itertools.product(names.split(), [(2, 3), (), (0, 2)]):
        yield case(name, {"input": shape})
    yield case("leaky_relu", {"input": (6,)}, negative_slope=-2)
    yield case("elu", {"input": (6,)}, alpha=0.3)
    yield case("softplus", {"input": (6,)}, beta=2.5, threshold=2)
    yield case("gelu", {"input": (6,)}, approximate="tanh")
    for shape in [(2, 3), (3,), (2, 2, 3), (0, 3)]:
        yield case("linear", {"input": shape, "weight": (2, 3), "bias": (2,)})
        yield case("linear", {"input": shape, "weight": (2, 3)})
    for left, right in [((2, 3), (2, 3)), ((3,), (2, 1)), ((), ())]:
        shapes = {"input": left, "target": right}
        for name in ("mse_loss", "l1_loss", "huber_loss", "binary_cross_entropy_with_logits"):
            yield case(name, shapes)
            yield from (case(name, shapes, reduction=x) for x in ("sum", "none"))
        yield case("huber_loss", shapes, delta=0.5)


def _scans_and_inner_products():
    for shape, axis in [((2, 3), None), ((2, 3, 2), -2), ((), None), ((), 0), ((0, 2), 0)]:
        yield Case("cumsum", np.cumsum, {"a": shape}, {"axis": axis})
    yield Case("prod", np.prod, {"a": (0, 2)}, {"axis": 0})
    for left, right in [((3,), (3,)), ((2, 3), (2, 2, 3)), ((), (2, 3)), ((2, 3), ())]:
        yield Case("inner", np.inner, {"a": left, "b": right})
    for left, right in [((3,), (3,)), ((2, 3), (3, 2)), ((), (1,)), ((0,), (0, 2))]:
        yield Case("vdot", np.vdot, {"a": left, "b": right})
    for left, right, axis in [((3,), (3,), -1), ((2, 3), (3,), -1), ((3, 2), (3, 1), 0)]:
        for keepdims in (False, True):
            params = {"axis": axis, "keepdims": keepdims}
            yield Case("vecdot", np.vecdot, {"x1": left, "x2": right}, params)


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
CASES += [*_triangles_and_axes(), *_clips(), *_products(), *_factorisations(), *_norms()]
CASES += [*_more_elementwise(), *_activations_and_losses(), *_scans_and_inner_products()]
