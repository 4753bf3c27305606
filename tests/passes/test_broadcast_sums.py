"""A sum may take the quickest shape only where nothing can tell."""

import numpy as np
import pytest
from rendering import module_of

from vjpgen.support.sums import broadcast_sum

TOTAL = "sum(x, -1, keepdims=True)"
X = np.arange(1.0, 13.0).reshape(3, 4)


@pytest.mark.parametrize(
    "shape", [(), (5,), (3, 4), (2, 3, 4), (2, 3, 70), (90, 80), (0, 3), (1, 1)]
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.complex128, np.int64])
def test_it_broadcasts_to_numpys_sum(shape, dtype):
    x = np.random.default_rng(0).integers(-9, 9, shape).astype(dtype)
    for axis in (None, (), *range(-len(shape), len(shape)), tuple(range(1, len(shape)))):
        got, expected = broadcast_sum(x, axis), np.sum(x, axis, keepdims=True)
        assert got.dtype == expected.dtype
        np.testing.assert_array_equal(np.broadcast_to(got, shape), np.broadcast_to(expected, shape))


def test_an_infinity_stays_in_its_own_row():
    x = np.array([[np.inf, 1.0], [2.0, 3.0]])
    with np.errstate(invalid="ignore"):  # BLAS may multiply it by the zeros that pad a register
        total = broadcast_sum(x, -1)
    np.testing.assert_array_equal(x + total, [[np.inf, np.inf], [7, 8]])


@pytest.mark.parametrize(
    ("formula", "is_used"),
    [
        (f"x / sqrt({TOTAL} + 1)", True),
        (f"{TOTAL} * 2", False),
        (f"x * sum({TOTAL})", False),
        (f"x / {TOTAL} * size({TOTAL})", False),
        (f"sum({TOTAL} * sum(x)) + x", False),
    ],
)
def test_it_is_used_only_where_the_shape_cannot_show(formula, is_used):
    module = module_of(f'op: {{inputs: [x], definition: "{formula}", backward: g}}')
    assert ("broadcast_sum(" in module.source) == is_used
    np.testing.assert_allclose(module.forward(X), eval(formula, vars(np), {"x": X}), strict=True)
