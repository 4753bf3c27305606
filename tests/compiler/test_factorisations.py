"""Factorisations of batches, and of matrices that are not square."""

import numpy as np
import pytest
from scipy import linalg

import vjpgen
from vjpgen.generated import qr, svd

draw = np.random.default_rng(0).random
B, BANDS = draw((2, 4, 2)), draw((2, 2, 4)) + np.array([[0], [3]])


@pytest.mark.parametrize(
    ("f", "a"),
    [
        (lambda a: linalg.lu_factor(a)[0], draw((2, 4, 3))),
        (lambda a: linalg.lu(a)[2], draw((2, 4))),
        (lambda a: linalg.lu_solve(linalg.lu_factor(a), B), draw((2, 4, 4))),
        (lambda a: linalg.lu_solve(linalg.lu_factor(a), B[0, :, 0], trans=1), draw((2, 4, 4))),
        (lambda a: linalg.solveh_banded(a, B), BANDS),
        (lambda a: linalg.qr(a)[0], draw((4, 2))),
        (lambda a: np.linalg.qr(a, "complete").Q, draw((2, 5, 2))),
    ],
)
def test_both_modes_match_differences(f, a):
    model, v = vjpgen.compile(f), np.cos(np.arange(a.size)).reshape(a.shape)
    slope = (f(a + 1e-6 * v) - f(a - 1e-6 * v)) / 2e-6
    np.testing.assert_allclose(model.jvp(v, a)[1], slope, 1e-5, 1e-7)
    g = np.sin(np.arange(slope.size)).reshape(slope.shape)
    assert np.sum(model.backward(g, a) * v) == pytest.approx(np.sum(g * slope), 1e-5)


def test_a_cotangent_that_turns_the_spare_columns_is_refused():
    a, g = B[0], np.cos(np.arange(16.0) ** 2).reshape(4, 4)
    with pytest.raises(ValueError, match="only complete a basis"):
        svd.backward((g, None, None), a)
    with pytest.raises(ValueError, match="only complete a basis"):
        qr.backward((g, None), a, "complete")


def test_forward_mode_through_the_spare_columns_of_svd_is_refused():
    a, v = B[0], B[1]
    with pytest.raises(ValueError, match="only complete a basis"):
        vjpgen.compile(lambda a: np.linalg.svd(a)[0]).jvp(v, a)

    def projector(a):
        spare = linalg.svd(a)[0][:, 2:]
        return spare @ spare.T

    def leading(a):
        return np.linalg.svd(a).U[:, :2]

    by_rows = np.tensordot(vjpgen.compile(projector).jacobian(a), v)
    for f, found in ((projector, by_rows), (leading, vjpgen.compile(leading).jvp(v, a)[1])):
        np.testing.assert_allclose(found, (f(a + 1e-6 * v) - f(a - 1e-6 * v)) / 2e-6, 1e-5, 1e-7)
