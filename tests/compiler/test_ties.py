"""Derivatives at repeated eigenvalues and singular values are right, or refused by name."""

import numpy as np
import pytest
import scipy.linalg
from rightness import WEIGHTS, X3, module, right, right_or_refused

import vjpgen

TIE = "repeated"
ROTATION = np.linalg.qr(WEIGHTS)[0]
ALONG = WEIGHTS[::-1].T / 4
OFF_DIAGONAL = np.eye(3, k=1)


def rotated(*values):
    return (ROTATION * values) @ ROTATION.T


TIED = [np.eye(3), np.diag([2.0, 2.0, 5.0]), rotated(0.7, 0.7, 1.5), rotated(1, 1, 1)]
NEAR = [rotated(0.7, 0.7 + gap, 1.5) for gap in (1e-14, 1e-12, 1e-9, 1e-6)]
APART = rotated(0.5, 1.25, 2)


def slope(f, x, along, step=1e-3):
    """By differences of the fourth order."""
    near, far = (f(x + k * step * along) - f(x - k * step * along) for k in (1, 2))
    return (8 * near - far) / (12 * step)


def gradient(f, x):
    moves = np.eye(x.size).reshape(x.size, *x.shape)
    return np.reshape([slope(f, x, move) for move in moves], x.shape)


def curvature(f, x, along):
    return slope(lambda y: gradient(f, y), x, along)


def scaled_columns(w, V):
    return (V * np.log(w)) @ V.T


def with_diag(w, V):
    return 0.5 * V @ np.diag(np.exp(w)) @ V.T


def divided(w, V):
    return (V / np.sqrt(w)).dot(V.conj().T)


def scaled_rows(w, V):
    return V @ (np.where(w > 0.1, np.log(w), 0)[:, None] * V.transpose())


def by_einsum(w, V):
    return np.einsum("ij,j,kj->ik", V, np.maximum(w, 0.9) ** 3, V)


def on_a_vector(w, V):
    return V @ (np.log(w) * (V.T @ X3)) + (X3 @ V / w) @ V.T


def on_a_matrix(w, V):
    return V @ ((V.T @ WEIGHTS) / w.reshape(-1, 1))


def from_two_halves(w, V):
    half = V * np.exp(w)[None, :]
    return half @ half.T


def floored(w, V):
    w[w < 0.9] = 0.9
    w += 0.5
    scaled = V.copy()
    scaled /= w
    return scaled @ V.T


def normalised(w, V):
    weights = np.exp(w.mean() - w)
    return (V * (weights / weights.sum())) @ V.T


def in_a_loop(w, V):
    x = X3
    for t in range(1, 4):
        x = V @ (np.cos(t * w) * (V.T @ x))
    return x


def made_by_a_loop(w, V):
    root = w
    for _ in range(3):
        root = (root + w / root) / 2
    return (V * root) @ np.swapaxes(V, -1, -2)


def loss_of(spelling, weights=WEIGHTS):
    def loss(A):
        w, V = np.linalg.eigh((A + A.T) / 2)
        return np.sum(weights * spelling(w, V))

    return loss


SPELLINGS = [scaled_columns, with_diag, divided, scaled_rows, by_einsum, on_a_vector, on_a_matrix]
SPELLINGS += [from_two_halves, floored, normalised, in_a_loop, made_by_a_loop]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_matrix_function_is_right_at_ties_and_near_them(spelling):
    loss = loss_of(spelling)
    model = vjpgen.compile(loss)
    for A in [*TIED, *NEAR, APART]:
        right(model.value_and_grad(A), (loss(A), gradient(loss, A)), rtol=1e-7)
        right(model.jvp(ALONG, A)[1], slope(loss, A, ALONG), rtol=1e-7)


@pytest.mark.parametrize("spelling", [on_a_vector, made_by_a_loop])
def test_the_hvp_of_a_matrix_function(spelling):
    loss = loss_of(spelling)
    model = vjpgen.compile(loss)
    right(model.hvp(ALONG, APART), curvature(loss, APART, ALONG))
    for A in [*TIED, *NEAR[:2]]:
        for along in (ALONG, np.diag(X3)):
            right_or_refused(lambda: model.hvp(along, A), curvature(loss, A, along), TIE)  # noqa: B023


def test_a_smooth_function_of_kinked_steps_at_a_tie():
    def symlog(w, V):
        return (V * (np.sign(w) * np.log1p(np.abs(w)))) @ V.T

    model, A = vjpgen.compile(loss_of(symlog)), np.zeros((3, 3))
    right(model.grad(A), (WEIGHTS + WEIGHTS.T) / 2)
    right(model.jvp(ALONG, A)[1], np.sum(WEIGHTS * (ALONG + ALONG.T)) / 2)


def test_a_batch_of_matrix_functions_with_a_parameter():
    def loss(A, p):
        found = np.linalg.eigh(A, UPLO="U")
        V = found.eigenvectors
        return np.sum(WEIGHTS * ((V * found.eigenvalues[..., None, :] ** p) @ V.mT))

    model, p = vjpgen.compile(loss, wrt=("A", "p")), np.array(0.3)
    A = np.stack([*TIED, APART])
    right(model.grad(A, p), (gradient(lambda x: loss(x, p), A), gradient(lambda x: loss(A, x), p)))
    mixed = slope(lambda x: gradient(lambda y: loss(x, y), p), APART, ALONG)
    right(model.hvp((ALONG, 0.0), APART, p)[1], mixed)
    across = slope(lambda y: gradient(lambda x: loss(x, y), APART), p, 1.0)
    right(model.hvp((0 * ALONG, 1.0), APART, p)[0], across)


def test_a_complex_function_of_a_hermitian_matrix():
    def evolved(A):
        w, V = np.linalg.eigh((A + A.T) / 2 + 1j * (A - A.T))
        return np.sum(np.real((WEIGHTS + 1j * ALONG) * ((V * np.exp(-1j * w)) @ V.conj().T)))

    model = vjpgen.compile(evolved)
    for A in (np.eye(3), TIED[2], WEIGHTS):
        right(model.grad(A), gradient(evolved, A))


@pytest.mark.parametrize("small", [1e-9, 1e-20])
def test_small_eigenvalues_that_are_exact_are_no_tie(small):
    found = vjpgen.compile(loss_of(scaled_columns, OFF_DIAGONAL)).grad(
        np.diag([small, 2 * small, 1])
    )
    right(found[0, 1], np.log(2) / small / 2)


def test_a_factor_on_the_wrong_axis_is_no_matrix_function():
    def wrong_axis(w, V):
        return V @ (np.exp(w) * (V.T @ WEIGHTS)) + (V * w[:, None]) @ V.T

    loss = loss_of(wrong_axis)
    model = vjpgen.compile(loss)
    right(model.grad(APART), gradient(loss, APART))
    right(model.jvp(ALONG, APART)[1], slope(loss, APART, ALONG))


def by_outer_products(w, V):
    total = np.zeros((3, 3))
    for i in range(3):
        total += np.log(w[i]) * np.outer(V[:, i], V[:, i])
    return total


def reordered(w, V):
    return (V[:, ::-1] * np.log(w[::-1])) @ V[:, ::-1].T


def by_the_inverse(w, V):
    return np.triu(V @ np.diag(np.log(w)) @ np.linalg.inv(V))


def logarithm_from_two_calls(A):
    S = (A + A.T) / 2
    V = np.linalg.eigh(S)[1]
    return ((V * np.log(np.linalg.eigvalsh(S))) @ V.T)[0, 1]


def logarithm_from_a_branch(A):
    w, V = np.linalg.eigh((A + A.T) / 2) if A[0, 0] > 0 else np.linalg.eigh(-A - A.T)
    return scaled_columns(w, V)[0, 1]


def logarithm_by_svd(A):
    U, s, Vh = np.linalg.svd(A)
    return ((U * np.log(s)) @ Vh)[0, 1]


def logarithm_by_eig(A):
    w, V = np.linalg.eig(A)
    return np.real((V * np.log(w)) @ np.linalg.inv(V))[0, 1]


def subspace(w, V):
    return V[:, :2] @ V[:, :2].T * w[2]


def leading_pair(w, V):
    last = (V / np.sqrt(w))[:, -1]
    return np.outer(last, last)


UNREAD = [loss_of(x, OFF_DIAGONAL) for x in (by_outer_products, reordered, by_the_inverse)]
UNREAD += [logarithm_from_two_calls, logarithm_from_a_branch, logarithm_by_svd, logarithm_by_eig]


@pytest.mark.parametrize("loss", UNREAD)
def test_another_spelling_is_right_or_refused(loss):
    model = vjpgen.compile(loss)
    right(model.grad(APART), gradient(loss, APART))
    for A in (np.eye(3), rotated(1, 1, 2), NEAR[1]):
        right_or_refused(lambda: model.grad(A), gradient(loss, A), TIE)  # noqa: B023
        for along in (ALONG, np.diag(X3)):
            right_or_refused(lambda: model.jvp(along, A)[1], slope(loss, A, along), TIE)  # noqa: B023


@pytest.mark.parametrize("A", [TIED[1], TIED[2], NEAR[1]])
def test_a_tie_that_the_loss_does_not_see_is_no_error(A):
    for loss in map(loss_of, (subspace, leading_pair)):
        right((model := vjpgen.compile(loss)).grad(A), gradient(loss, A))
    right(model.jvp(ALONG, A)[1], slope(loss, A, ALONG))


OF_VALUES = [
    lambda A: np.sum(np.linalg.eigvalsh((A + A.T) / 2) ** 2),
    lambda A: np.sum((np.linalg.eigh(A + A.T)[0] - 2) ** 2),
    lambda A: np.sum((np.linalg.svdvals(A) - 1) ** 2),
    lambda A: np.sum(np.log(np.linalg.svd(A)[1])),
    lambda A: np.real(np.sum(np.linalg.eigvals(A) ** 3)),
    lambda A: np.linalg.norm(A, "nuc"),
    lambda A: np.sum(WEIGHTS * np.linalg.pinv(A)),
    lambda A: np.linalg.pinv(A)[0, 1],
    lambda A: np.real(np.sum(WEIGHTS * scipy.linalg.sqrtm(A))),
]


@pytest.mark.parametrize("loss", OF_VALUES)
def test_a_smooth_function_of_tied_values(loss):
    model = vjpgen.compile(loss)
    right(model.hvp(ALONG, APART), curvature(loss, APART, ALONG), atol=1e-6)
    for A in (np.eye(3), TIED[2], NEAR[1]):
        right(model.grad(A), gradient(loss, A))
        right(model.jvp(ALONG, A)[1], slope(loss, A, ALONG))
        for along in (ALONG, OFF_DIAGONAL, np.diag([1.0, -1.0, 0.0])):
            expected = curvature(loss, A, along)
            right_or_refused(lambda: model.hvp(along, A), expected, TIE, atol=1e-6)  # noqa: B023


LARGEST = [
    lambda A: np.linalg.eigvalsh(A)[-1] ** 2,
    lambda A: (np.linalg.eigh(A)[0] ** 2)[-1],
    lambda A: np.linalg.norm(A, 2),
]


@pytest.mark.parametrize("loss", LARGEST)
def test_the_largest_value_has_an_hvp_although_the_others_tie(loss):
    model = vjpgen.compile(loss)
    for A in TIED[1:3]:
        right(model.hvp(ALONG, A), curvature(loss, A, ALONG), atol=1e-6)


@pytest.mark.parametrize("name", ["eigh", "eig", "svd"])
def test_a_module_refuses_the_vectors_of_a_tie(name):
    op, A = module(name), TIED[1]
    out, pullback = op.vjp(A)
    with pytest.raises(ValueError, match=TIE):
        pullback(tuple(WEIGHTS if x.ndim == 2 else None for x in out))
    with pytest.raises(ValueError, match=TIE):
        op.jvp(WEIGHTS, A)


def test_the_eigenvalues_of_a_jordan_block_are_refused():
    with pytest.raises(ValueError, match=TIE):
        module("eigvals").backward(np.ones(2), np.array([[1.0, 1.0], [0.0, 1.0]]))
    with pytest.raises(ValueError, match=TIE):
        module("eigvals").jvp(np.ones((2, 2)), np.array([[1.0, 1.0], [0.0, 1.0]]))
