"""The examples of fits, against closed forms and the values that made their data."""

import numpy as np
import pytest
from scipy.optimize import minimize

import vjpgen
from examples import bundle_adjustment, inverse_problem, topology_optimisation
from examples import pharmacokinetics as drug


def test_the_drugs_estimates_and_errors_are_those_of_the_closed_form():
    measured = drug.samples()

    def loss(logs):
        absorption, clearance, volume = np.exp(logs)
        elimination, t = clearance / volume, drug.HOURS
        gap = (np.exp(-elimination * t) - np.exp(-absorption * t)) / (absorption - elimination)
        return 0.5 * np.sum((np.log(drug.DOSE * absorption * gap / volume / measured) / 0.08) ** 2)

    best, steps = minimize(loss, np.log(drug.TRUTH)).x, 1e-4 * np.eye(3)

    def curvature(a, b):
        return (
            loss(best + a + b) - loss(best + a - b) - loss(best - a + b) + loss(best - a - b)
        ) / 4

    covariance = np.linalg.inv([[curvature(a, b) / 1e-8 for a in steps] for b in steps])
    estimates, errors = drug.fit()
    np.testing.assert_allclose(estimates, np.exp(best), rtol=1e-4)
    np.testing.assert_allclose(errors, np.exp(best) * covariance.diagonal() ** 0.5, rtol=1e-3)


def test_bundle_adjustment_gets_down_to_the_noise():
    assert bundle_adjustment.fit().fun.std() < bundle_adjustment.NOISE


def test_the_beam_gets_stiffer_with_the_same_material():
    design, history = topology_optimisation.optimise(24, 8, 15)
    assert design.mean() == pytest.approx(0.5, abs=1e-3)
    assert history[-1] < 0.35 * history[0]
    # The compliance is homogeneous of degree -3 in the design.
    model, flat = vjpgen.compile(topology_optimisation.compliance), design.ravel()
    value, gradient = model.value_and_grad(flat, *topology_optimisation.beam(24, 8))
    assert gradient @ flat == pytest.approx(-3 * value, rel=1e-5)


def test_the_growth_rate_is_recovered():
    found = inverse_problem.recover(size=16, steps=100)
    np.testing.assert_allclose(found, inverse_problem.true_growth(16), atol=0.02)
