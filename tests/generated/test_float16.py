"""float16 inputs are computed in float32, and give float16 back."""

import numpy as np
import pytest
import scipy.special
from rightness import module, right

import vjpgen

HUNDREDS = np.full(1000, 100.0, np.float16)
ONES = np.ones((5000, 2), np.float16)  # a running sum in float16 stalls at 2048


@pytest.mark.parametrize("form", [np.asarray, list, lambda x: x.astype(">f2")])
def test_a_mean_whose_sum_is_out_of_range(form):
    mean = module("mean")
    results = mean.forward(form(HUNDREDS)), mean.vjp(form(HUNDREDS))[0]
    for result in (*results, *mean.jvp(HUNDREDS, form(HUNDREDS))):
        assert result == 100
        assert result.dtype == np.float16


def test_sums_do_not_stall():
    right(module("sum").forward(ONES, 0), [5000, 5000])
    right(module("cumsum").forward(ONES, 0)[-1], [5000, 5000])
    right(module("einsum").forward("ij->j", ONES), [5000, 5000])
    right(module("add").backward(ONES, ONES, ONES[0])[1], [5000, 5000])
    right(module("broadcast_to").vjp(ONES[0], ONES.shape)[1](ONES), [5000, 5000])


def test_squares_that_are_out_of_range():
    x = np.array([[300.0, -400.0, 100.0]])
    right(module("layer_norm").forward(x.astype(np.float16), (3,)), x / x.std(), rtol=1e-3)


def test_a_dtype_that_is_asked_for_is_kept():
    total = module("sum").forward(HUNDREDS, dtype=np.float32)
    assert (total, total.dtype) == (1e5, np.float32)
    out, pullback = module("astype").vjp(HUNDREDS, "float32")
    assert (out.dtype, pullback(out).dtype) == (np.float32, np.float16)


def test_views_stay_views_and_one_step_is_numpys():
    for out in (module("reshape").forward(ONES, -1), module("reshape").vjp(ONES, -1)[0]):
        assert np.shares_memory(out, ONES)
    x = np.array([np.inf, 7.0], np.float16)
    right(module("nan_to_num").vjp(x)[0], np.nan_to_num(x))
    right(module("remainder").forward(x[1:], 0.1), x[1:] % 0.1)


def test_lists_tuples_and_named_outputs():
    gradients = module("concatenate").backward(np.ones(2000), [HUNDREDS, HUNDREDS])
    assert [x.dtype for x in gradients] == [np.float16] * 2
    matrix = np.diag([2, 4]).astype(np.float16)
    assert module("slogdet").forward(matrix).logabsdet == np.float16(np.log(8))
    right(module("cho_solve").forward((matrix, True), ONES[0]), [1 / 4, 1 / 16])


def first_probability(x):
    return scipy.special.softmax(x)[0]


def test_a_compiled_softmax_does_not_overflow():
    x = np.array([20, 19, 3], np.float16)
    value, gradient = vjpgen.compile(first_probability).value_and_grad(x)
    np.testing.assert_allclose([value, *gradient], [0.731, 0.197, -0.197, 0], atol=2e-3)
