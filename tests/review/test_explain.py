"""`vjpgen explain`, and what it says that a pullback keeps."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from commands import vjpgen

from vjpgen.code_checks.examine import Outcome, program_of
from vjpgen.code_checks.running import Loaded
from vjpgen.registry.registry import built_in_rules
from vjpgen.review.dossier import Dossier
from vjpgen.verify.verdict import Report, Verdict

RULES = """
relu:
  summary: My own ramp.
  inputs: [x]
  params: {slope: 2.0}
  domain: slope > 0
  definition: slope * maximum(x, 0)
  backward: g * slope * (out > 0)
  kinks: {x == 0: 0}
wrong: {inputs: [x], definition: 2 * x, backward: g}
"""


@pytest.fixture
def project(here):
    Path("pyproject.toml").write_text('[tool.vjpgen]\nrules = "mine.yaml"\n')
    Path("mine.yaml").write_text(RULES)


def test_a_rule_of_ones_own_comes_before_the_built_in_one(project):
    result = vjpgen("explain", "relu")
    assert result.exit_code == 0
    assert result.stdout.startswith("relu(x, slope=2.0)\nMy own ramp.\n")
    rows = dict(re.findall(r"(?m)^(\w+)  +(.*)", result.stdout))
    assert rows.pop("Proof").startswith("Proved in exact arithmetic, for all sizes")
    assert rows == {
        "Definition": "out = slope * maximum(x, 0)",
        "Backward": "dx = g * slope * (out > 0)",
        "Inputs": "x",
        "Domain": "slope > 0",
        "Kinks": "Where x == 0: dx = 0",
        "Verdict": "proved",
        "Accuracy": "Accurate in float32 and float64.",
        "Saved": "mask",
        "Source": "mine.yaml:2:1",
    }


def test_a_rule_that_fails_shows_why(project):
    result = vjpgen("explain", "wrong")
    assert result.exit_code == 1
    assert "refuted" in result.stdout
    assert "but the derivative is" in result.stdout
    assert "Proved" not in result.stdout


def test_a_built_in_rule_is_found_from_a_project(project):
    assert "out = -x" in vjpgen("explain", "negative").stdout


def test_an_unknown_name_gets_near_ones(project):
    for name, advice in (("wrnog", "'wrong'"), ("softmx", "'softmax' or"), ("?", "`vjpgen list`")):
        result = vjpgen("explain", name)
        assert result.exit_code == 2
        assert advice in result.stderr


@pytest.mark.parametrize("name", ["add", "multiply", "softmax", "divide", "sum", "tanh"])
def test_the_saved_arrays_are_those_in_the_pullbacks_closure(name):
    rule = built_in_rules()[name]
    dossier = Dossier(program_of(rule), Outcome(Report(Verdict.UNDECIDED)))
    axis = {"axis": 1} if "axis" in rule.params else {}
    out, pullback = Loaded(dossier.text)["vjp"](*(np.ones((2, 3)) for _ in rule.inputs), **axis)
    pullback = inspect.getclosurevars(pullback).nonlocals.get("pullback", pullback)  # if wrapped
    cells = inspect.getclosurevars(pullback).nonlocals
    kept = ["out" if x is out else key for key, x in cells.items() if isinstance(x, np.ndarray)]
    assert dossier.saved == sorted(kept)
