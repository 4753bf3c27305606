"""Ties in a spectrum, and infinite inputs of the layers."""

import numpy as np
import pytest

import vjpgen
from vjpgen.generated import cho_solve, cross_entropy, gelu, mish, silu, tanh


def root_entry(a):
    w, v = np.linalg.eigh(a)
    return ((v * np.sqrt(w)) @ v.T)[1, 0]


def rebuilt_entry(a):
    u, s, vh = np.linalg.svd(a)
    return ((u * s) @ vh)[1, 0]


def projection(a):
    basis = np.linalg.eigh(a)[1][:, :2]
    return np.sum((basis @ basis.T) * np.arange(9.0).reshape(3, 3))


def leading_vector(a):
    return np.sum(np.linalg.eigh(a)[1][:, 2] ** 2 * np.arange(3.0))


def test_a_gradient_that_a_tie_hides_is_refused():
    with pytest.raises(ValueError, match="repeated or zero singular values"):
        vjpgen.compile(rebuilt_entry).grad(np.diag([2.0, 2.0, 5.0]))


@pytest.mark.parametrize("loss", [root_entry, projection, leading_vector])
def test_a_loss_that_ignores_the_choice_of_basis_has_a_gradient_at_a_tie(loss):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(3, 3)))[0]
    a = (turn * [2.0, 2.0, 5.0]) @ turn.T
    steps = 1e-6 * np.eye(9).reshape(9, 3, 3)
    slopes = [(loss(a + step) - loss(a - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(vjpgen.compile(loss).grad(a).ravel(), slopes, atol=1e-7)


@pytest.mark.parametrize(
    ("op", "options"), [(gelu, {}), (gelu, {"approximate": "tanh"}), (silu, {}), (mish, {})]
)
def test_a_gated_activation_takes_its_limits_at_infinity(op, options):
    out, pullback = op.vjp(np.array([np.inf, -np.inf]), **options)
    assert out.tolist() == [np.inf, 0]
    assert pullback(np.ones(2)).tolist() == [1, 0]


@pytest.mark.parametrize("smoothing", [0.0, 0.25])
def test_an_ignored_row_has_no_gradient_even_if_all_of_it_is_masked(smoothing):
    logits = np.array([[0.0, 0.0], [-np.inf, -np.inf]])
    found = cross_entropy.backward(1.0, logits, [0, -100], label_smoothing=smoothing)
    np.testing.assert_allclose(found, [[smoothing / 2 - 0.5, 0.5 - smoothing / 2], [0, 0]])


def test_a_bare_factor_is_not_unpacked_into_its_rows():
    with pytest.raises(TypeError, match="c_and_lower must be a tuple of 2"):
        cho_solve.forward(np.eye(2), np.ones(2))


def test_a_large_cotangent_of_text_is_refused_by_the_op():
    with pytest.raises(TypeError, match="tanh: the cotangent"):
        tanh.backward(np.full(1 << 18, "1"), np.zeros(1 << 18))
