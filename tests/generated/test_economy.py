"""What a call keeps, allocates and computes."""

import tracemalloc
import weakref

import numpy as np
import pytest

from tools.calls.call import leaves
from tools.calls.trials import search
from vjpgen.generated import (
    einsum,
    layer_norm,
    matmul,
    multiply,
    softmax,
    softmax2d,
    solve_triangular,
)
from vjpgen.registry.registry import built_in_rules

# What each gradient formula reads.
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
NEED_INPUTS_ALONE = """
    abs angle arctan arctan2 arctanh binary_cross_entropy_with_logits clip cos cosh cumsum
    deg2rad det digamma dot einsum elu entr erf erfc expm1 fabs gammaln gelu huber_loss inner
    l1_loss leaky_relu linalg_trace linear log log10 log1p log2 log_expit logaddexp logaddexp2
    logit logsigmoid matmul maximum minimum mish mse_loss multiply ndtr outer positive prod
    rad2deg selu silu sin sinh softplus square tanh vdot vecdot xlog1py xlogy
"""


@pytest.mark.parametrize("op", [*NEEDS, *NEED_INPUTS_ALONE.split()])
def test_a_pullback_keeps_only_the_arrays_that_it_computes_with(op):
    def plainness(trial):
        ranks = [x.ndim for x in leaves(trial.call.inputs)]
        return len(ranks) == len(trial.call.rule.inputs), min(*ranks, 2), -len(trial.call.arguments)

    trials = [x for x in search(built_in_rules()[op]).trials if not x.is_empty]
    trial = max((x for x in trials if not x.call.is_complex), key=plainness)
    call = trial.call.converted(np.copy)
    out, pullback = call.run("vjp")
    watched, inputs = {x: weakref.ref(y) for x, y in call.slots.items()}, set(call.slots)
    if isinstance(out, np.ndarray):
        watched["out"] = weakref.ref(out)
    del call, out
    alive = {name for name, reference in watched.items() if reference() is not None}
    assert alive <= set(NEEDS[op].split() if op in NEEDS else inputs)
    pullback(trial.g)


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
    assert peak_bytes(module.vjp, BIG, param) < 2.4 * BIG.nbytes  # the pullback has its own copy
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
