"""Plots show where a function varies, and join only what is continuous."""

import numpy as np
import pytest
from scipy import stats

from vjpgen.code_checks.examine import Outcome, program_of
from vjpgen.registry.portable import from_portable
from vjpgen.registry.registry import built_in_rules
from vjpgen.review.curves import curves_of
from vjpgen.review.dossier import Dossier
from vjpgen.review.plots import charts
from vjpgen.verify.verdict import Report, Verdict


def curves(name=None, **keys):
    rule = built_in_rules()[name] if name else from_portable({"f": {"inputs": ["x"], **keys}}, "f")
    return curves_of(Dossier(program_of(rule), Outcome(Report(Verdict.PROVED))))


def test_curves_keep_to_the_domain():
    along_x, along_y = curves(inputs=["x", "y"], definition="y * log(x)", domain="x < 3")
    x = np.where((along_x.x > 0) & (along_x.x < 3), along_x.x, np.nan)
    np.testing.assert_allclose(along_x.value, along_x.fixed["y"] * np.log(x))
    np.testing.assert_allclose(along_x.slope, along_x.fixed["y"] / x)
    np.testing.assert_allclose(along_y.slope, np.log(along_y.fixed["x"]))


def test_the_error_shows_a_cancellation():
    (found,) = curves(definition="exp(x) - 1")
    x = found.wide_x.astype(np.float32)[np.abs(found.wide_x) < 1e-3]
    true = np.expm1(x.astype(float))
    errors = found.errors["float32"][np.abs(found.wide_x) < 1e-3]
    np.testing.assert_allclose(errors, np.abs((np.exp(x) - 1) / true - 1), rtol=1e-3, atol=2e-7)
    assert errors.max() > 0.01


@pytest.mark.parametrize(
    ("definition", "strokes"),
    [
        ("abs(x)", (1, 3)),  # the slope at the kink is a dot
        ("floor(x + 0.3)", (9, 1)),
        ("sin(3 * x) + where(x > 0.3, 0.2, 0)", (2, 1)),
        ("tanh(40 * x) + x", (1, 1)),
        ("1 / x", (2, 2)),
    ],
)
def test_a_line_breaks_at_a_jump_and_nowhere_else(definition, strokes):
    value, slope, _ = charts(*curves(definition=definition))
    assert (value.paths["value"].count("M"), slope.paths["slope"].count("M")) == strokes


@pytest.mark.parametrize(
    ("name", "function", "inputs"),
    [("beta_pdf", stats.beta.pdf, "x a b loc scale"), ("norm_cdf", stats.norm.cdf, "x loc scale")],
)
def test_the_other_arguments_are_fixed_where_the_function_varies(name, function, inputs):
    found = curves(name)
    assert [x.input for x in found] == inputs.split()
    for along in found:
        drawn = np.isfinite(along.value)
        expected = function(**along.fixed, **{along.input: along.x[drawn]})
        np.testing.assert_allclose(along.value[drawn], expected, rtol=1e-9)
        assert len(np.unique(expected.round(3))) > len(along.x) / 2
        assert (along.errors["float32"] > 0).sum() > 10


@pytest.mark.parametrize(
    ("definition", "points"),
    [("clip(x, 0, 6)", [0, 6]), ("maximum(x - 30, 0)", [30]), ("sqrt(x - 200)", [201])],
)
def test_the_range_holds_what_there_is_to_see(definition, points):
    (found,) = curves(definition=definition)
    assert found.x[0] < min(points) <= max(points) < found.x[-1]


def test_an_input_that_changes_nothing_has_no_plot():
    assert [x.input for x in curves(inputs=["x", "y"], definition="x + zeros_like(y)")] == ["x"]
