"""What a call keeps, allocates and computes."""

import tracemalloc
import weakref

import numpy as np
import pytest
from op_cases import CASES

from vjpgen.generated import (
    einsum,
    layer_norm,
    matmul,
    multiply,
    softmax,
    softmax2d,
    solve_triangular,
)

# What each gradient formula reads. An op that is not listed needs its inputs and not its output.
NEEDS = {
    **dict.fromkeys(
        ["add", "subtract", "negative", "conj", "real", "imag", "where", "sum", "mean"], ""
    ),
    **dict.fromkeys(["reshape", "transpose", "matrix_transpose", "broadcast_to", "logsumexp"], ""),
    **dict.fromkeys(["exp", "reciprocal", "softmax", "log_softmax", "softmax2d"], "out"),
    **dict.fromkeys(["sqrt", "sign", "expit"], "x out"),
    "divide": "x2 out",
    "power": "x1 x2 out",
    **dict.fromkeys(["max", "min"], "a out"),
    **dict.fromkeys(["tril", "triu", "expand_dims", "trace", "var"], ""),
    **dict.fromkeys(["inv", "cholesky", "scipy_cholesky", "std"], "out"),
    **dict.fromkeys(["exp2", "cbrt", "relu"], "out"),
    **dict.fromkeys(["tan", "arcsin", "arccos", "arcsinh", "arccosh"], "x out"),
    "hypot": "x1 x2 out",
    "copysign": "x1 out",
    "sigmoid": "input out",
    "solve": "a out",
    **dict.fromkeys(["norm", "vector_norm", "matrix_norm"], "x out"),
    "cdist": "XA XB out",
    "layer_norm": "weight",
    "solve_triangular": "a out",
    "solve_banded_triangular": "ab out",
}
FIRST_CASES = {case.op: case for case in reversed(CASES)}
FIRST_CASES["layer_norm"] = next(x for x in CASES if x.op == "layer_norm" and len(x.shapes) == 3)
FIRST_CASES["logsumexp"] = next(x for x in CASES if x.op == "logsumexp" and len(x.shapes) == 2)


@pytest.mark.parametrize("case", FIRST_CASES.values(), ids=lambda case: case.op)
def test_a_pullback_keeps_only_the_arrays_that_it_computes_with(case):
    arrays = [x.copy() for x in case.arrays(np.random.default_rng(0), "float64")]
    out, pullback = case.call("vjp", arrays)
    g = np.ones(out.shape)
    watched = dict(zip(case.shapes, map(weakref.ref, arrays), strict=True))
    if isinstance(out, np.ndarray):
        watched["out"] = weakref.ref(out)
    del arrays, out
    alive = {name for name, reference in watched.items() if reference() is not None}
    assert alive <= set(NEEDS[case.op].split() if case.op in NEEDS else case.shapes)
    pullback(g)


def peak_bytes(function, *args, **params):
    function(*args, **params)  # plans and masks are cached on first use
    tracemalloc.start()
    try:
        function(*args, **params)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


BIG = np.ones((600, 600))
ROW = np.ones(600)


@pytest.mark.parametrize(
    ("module", "args", "wrt"),
    [
        (solve_triangular, (BIG.T + 600 * np.eye(600), ROW), "b"),
        (matmul, (BIG, ROW[:, None]), "x2"),
        (einsum, ("ij,j->i", BIG, ROW), 1),
        (layer_norm, (BIG, 600, ROW, ROW), "bias"),
    ],
)
def test_no_large_gradient_is_computed_for_an_input_outside_wrt(module, args, wrt):
    out, some = module.vjp(*args, wrt=wrt)
    g = np.ones_like(out)
    assert peak_bytes(module.vjp(*args)[1], g) >= BIG.nbytes
    assert peak_bytes(some, g) < BIG.nbytes / 4
    assert peak_bytes(module.backward, g, *args, wrt=wrt) < BIG.nbytes / 4


def test_an_unwanted_product_is_not_evaluated():
    with np.errstate(over="raise"):
        assert multiply.backward(1e200, 1e200, 2.0, wrt="x1") == 2e200
        with pytest.raises(FloatingPointError):
            multiply.backward(1e200, 1e200, 2.0)


@pytest.mark.parametrize(("module", "param"), [(softmax, -1), (softmax2d, 20)])
def test_softmax_works_in_place_and_makes_no_transposed_copy(module, param):
    assert peak_bytes(module.vjp, BIG, param) < 1.3 * BIG.nbytes
    out, pullback = module.vjp(BIG, param)
    assert out.flags.c_contiguous
    assert peak_bytes(pullback, BIG) < 2.3 * BIG.nbytes


@pytest.mark.parametrize("lower", [False, True])
def test_the_triangle_is_masked_in_place(lower):
    _, pullback = solve_triangular.vjp(np.eye(600), ROW, lower=lower)
    assert peak_bytes(pullback, ROW) < 1.3 * BIG.nbytes


def test_a_chain_is_contracted_without_its_large_intermediate():
    thin = np.ones((600, 4))
    g = np.ones((600, 4))
    assert peak_bytes(einsum.backward, g, "ij,kj,kl->il", thin, thin, thin) < BIG.nbytes / 4
