"""Large arrays, which run in blocks, against the textbook's formulas on the whole array."""

import tracemalloc

import numpy as np
import pytest
import scipy.special
from rendering import module_of

from vjpgen.generated import clip, embedding, gelu, layer_norm, multiply, softmax, tanh

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("shape", [(300, 700), (3, 100_001), (70_000, 3), (1, 2, 90_000)])
@pytest.mark.parametrize("axis", [0, -1, None, (0, 1)])
@pytest.mark.parametrize("order", "CF")
def test_rows_stay_whole(shape, axis, order):
    x, g = np.array(RNG.standard_normal((2, *shape)), order=order)
    expected = scipy.special.softmax(x, axis)
    dx = expected * (g - (g * expected).sum(axis, keepdims=True))
    out, pullback = softmax.vjp(x, axis)
    np.testing.assert_allclose([out, softmax.forward(x, axis)], [expected] * 2)
    np.testing.assert_allclose([pullback(g), softmax.backward(g, x, axis)], [dx] * 2, atol=1e-14)


@pytest.mark.parametrize("other", [(700,), (300, 1), (), (2, 1, 1), (300, 700)])
def test_a_broadcast_input_gets_the_sum_over_blocks_in_its_own_dtype(other):
    x, w = RNG.standard_normal((300, 700)), RNG.standard_normal(other).astype(np.float32)
    g = RNG.standard_normal(np.broadcast_shapes(x.shape, other))
    dx, dw = multiply.vjp(x, w)[1](g)
    np.testing.assert_allclose(dx, (g * w).reshape(-1, *x.shape).sum(0))
    direction = RNG.standard_normal(other)
    assert dw.shape == other and dw.dtype == np.float32
    assert np.vdot(dw, direction) == pytest.approx(np.sum(g * x * direction), rel=1e-4)
    np.testing.assert_array_equal(multiply.backward(g, x, w, wrt="x2"), dw)


def test_a_wrong_cotangent_names_the_whole_shapes():
    x = RNG.standard_normal((300, 700))
    with pytest.raises(ValueError, match=r"tanh: .*\(700,\).*\(300, 700\)"):
        tanh.vjp(x)[1](x[0])


def test_an_input_that_is_left_out_has_no_slot():
    x = RNG.standard_normal(200_000)
    dx, dhigh = clip.vjp(x, None, 0.5)[1](np.ones_like(x))
    np.testing.assert_array_equal(dx, x < 0.5)
    assert dhigh == np.count_nonzero(x > 0.5)


@pytest.mark.parametrize(
    "definition", ["x * exp(x) / x.shape[0]", "x * exp(x) / sum(x * x)", "cumsum(x, 0) * exp(x)"]
)
def test_a_rule_that_sees_other_rows_or_their_count_has_no_blocks(definition):
    assert "Blocks" not in module_of(f"op: {{inputs: [x], definition: '{definition}'}}").source


@pytest.mark.parametrize(
    "vjp", [tanh.vjp, lambda x: gelu.vjp(x, "tanh"), lambda x: layer_norm.vjp(x, 1000, x[0], x[1])]
)
def test_temporaries_are_of_one_block(vjp):
    x = RNG.standard_normal((4000, 1000))
    tracemalloc.start()
    out, pullback = vjp(x)
    pullback(out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3.25 * x.nbytes  # the output, the gradient, and one array for the pullback


@pytest.mark.parametrize("op", [tanh, gelu, softmax])
def test_a_pullback_outlives_its_arrays(op):
    x, g = RNG.standard_normal((2, 300, 700))
    params = [-1] if op is softmax else []
    expected = [op.backward(*rows, *params) for rows in zip(g, x, strict=True)]
    out, pullback = op.vjp(x, *params)
    x[...] = out[...] = 0
    np.testing.assert_allclose([pullback(g), pullback(g)], [expected] * 2, atol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_many_look_ups_add_up_by_row(dtype):
    rows, g = RNG.integers(40, size=(50, 100)), RNG.integers(9, size=(50, 100, 32)).astype(dtype)
    gradient = embedding.backward(g, rows, np.zeros((50, 32), dtype))
    assert gradient.dtype == dtype
    np.testing.assert_array_equal(gradient, [g[rows == row].sum(0) for row in range(50)])
