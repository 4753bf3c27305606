"""A refutation gives a formula that is right, where one can be derived."""

from pathlib import Path

import numpy as np
import pytest
from commands import vjpgen
from differences import draw, gradient
from rendering import module_of
from verdicts import outcome_of

ROWS = "inputs: {x: ... n}, definition:"


@pytest.mark.parametrize(
    ("fields", "function"),
    [
        ("inputs: [x], definition: x * expit(x)", lambda x: x / (1 + np.exp(-x))),
        (
            "inputs: [x], definition: 'where(x > 0, x * x, sin(x))'",
            lambda x: np.where(x > 0, x * x, np.sin(x)),
        ),
        (f"{ROWS} 'x / sum(x * x, -1, keepdims=True)'", lambda x: x / np.sum(x * x, -1)[:, None]),
        ("inputs: {x: m n}, definition: x @ x.T", lambda x: x @ x.T),
    ],
)
def test_the_formula_given_is_the_gradient(fields, function):
    line = outcome_of(f"{fields}, backward: x * sum(g)").report.correction.splitlines()[-1]
    formula = line.strip().removeprefix("backward: ")
    rng = np.random.default_rng(0)
    x = draw(rng, (2, 3))
    g = draw(rng, function(x).shape)
    found = module_of(f'op: {{{fields}, backward: "{formula}"}}').backward(g, x)
    np.testing.assert_allclose(found, gradient(function, [x], 0, g), rtol=1e-7)


def test_the_line_printed_can_be_pasted_into_the_file(here):
    head = "op:\n  inputs: [a, b]\n  definition: minimum(a, 7) * b\n"
    Path("r.yaml").write_text(head + "  backward: g * b, g * a\n")
    Path("r.yaml").write_text(head + vjpgen("verify", "r.yaml").stdout.splitlines()[1])
    assert vjpgen("verify", "r.yaml").exit_code == 0


def test_a_wrong_forward_is_named():
    report = outcome_of("inputs: [x], definition: sin(x), forward: x").report
    assert report.correction.startswith("Leave out `forward`")


def test_a_derived_formula_that_is_wrong_itself_is_not_given():
    report = outcome_of("inputs: [x], definition: 'maximum(-maximum(x, 0), 0)', backward: g").report
    assert (report.passes, report.correction) == (False, "")
