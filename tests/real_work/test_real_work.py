"""The examples, against scikit-learn's hand-written gradients and fits."""

import re
import sys

import numpy as np
import pytest
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.linear_model import HuberRegressor
from sklearn.linear_model._huber import _huber_loss_and_gradient
from sklearn.neighbors import NeighborhoodComponentsAnalysis

import vjpgen
from examples import (
    convolutional_network,
    data_parallel,
    digits_network,
    gaussian_process,
    huber_regression,
    neighbourhood_components,
    recurrent_network,
    transformer_block,
)


def assert_agree(found, expected):
    assert found[0] == pytest.approx(expected[0], rel=1e-9)
    np.testing.assert_allclose(found[1], expected[1], rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("name", ["rbf", "matern"])
def test_gaussian_process(name):
    X, y = gaussian_process.observations()
    assert len(np.unique(X, axis=0)) < len(X)
    shape = kernels.RBF(np.ones(3)) if name == "rbf" else kernels.Matern(np.ones(3), nu=1.5)
    kernel = kernels.ConstantKernel() * shape + kernels.WhiteKernel()
    reference = GaussianProcessRegressor(kernel, alpha=0, optimizer=None).fit(X, y)
    model, rng = vjpgen.compile(gaussian_process.negative_log_likelihood), np.random.default_rng(0)
    for theta in rng.uniform(-1.5, 1.5, (5, 5)):
        value, gradient = reference.log_marginal_likelihood(theta, eval_gradient=True)
        assert_agree(model.value_and_grad(theta, X, y, name), (-value, -gradient))
    fitted = gaussian_process.fit(name)
    assert fitted.success
    assert np.exp(fitted.x[-1]) == pytest.approx(0.01, rel=0.5)  # the noise that was added
    assert fitted.x[3] > fitted.x[1] + 2  # the third feature is irrelevant


def test_neighbourhood_components():
    X, labels = neighbourhood_components.observations()
    reference = NeighborhoodComponentsAnalysis()
    reference.n_iter_ = 1
    model = vjpgen.compile(neighbourhood_components.expected_mistakes)
    for flat in np.random.default_rng(0).normal(0, 0.5, (3, 2 * X.shape[1])):
        value, gradient = reference._loss_grad_lbfgs(flat, X, labels[:, None] == labels, -1.0)
        assert_agree(model.value_and_grad(flat, X, labels), (len(X) + value, gradient))
    assert neighbourhood_components.fit().fun < 3


def test_huber_regression():
    X, y = huber_regression.observations()
    model = vjpgen.compile(huber_regression.huber_objective)
    for p in np.random.default_rng(0).uniform(0.5, 3, (5, 5)):
        expected = _huber_loss_and_gradient(p, X, y, 1.35, 1e-4, np.ones(len(y)))
        assert_agree(model.value_and_grad(p, X, y), expected)
    reference = HuberRegressor().fit(X, y)
    expected = [*reference.coef_, reference.intercept_, reference.scale_]
    np.testing.assert_allclose(huber_regression.fit().x, expected, atol=1e-3)


def test_the_digits_network_reaches_95_per_cent():
    assert digits_network.train() >= 0.95


def test_the_recurrent_network_learns_to_remember():
    assert recurrent_network.train() >= 0.95


@pytest.mark.parametrize("function", [digits_network.loss, recurrent_network.network])
def test_a_networks_file_imports_only_numpy(function):
    imported = re.findall(r"^\s*(?:from|import) (\w+)", vjpgen.compile(function).source, re.M)
    assert set(imported) - sys.stdlib_module_names == {"numpy"}


def test_a_gradient_over_a_cluster_equals_that_of_one_process():
    together, alone = data_parallel.gradients()
    assert together.keys() == alone.keys()
    for name, expected in alone.items():
        np.testing.assert_allclose(together[name], expected, rtol=1e-12, atol=1e-15)


def test_a_convolutional_network_learns_the_digits():
    assert convolutional_network.train() >= 0.95


def test_a_transformer_blocks_gradient_matches_differences():
    params, x, target = transformer_block.problem()
    gradients = vjpgen.compile(transformer_block.loss).grad(params, x, target)
    for name, value in params.items():
        step = 1e-6 * np.random.default_rng(1).standard_normal(value.shape)
        ahead, behind = (
            transformer_block.loss(params | {name: value + y}, x, target) for y in (step, -step)
        )
        assert np.vdot(gradients[name], step) == pytest.approx((ahead - behind) / 2, rel=1e-6)
