"""A rule that is copied from a paper passes as it stands, and its module is accurate.

A few run by default. VJPGEN_FUZZ_SEEDS=0:100 runs them all, which takes some minutes.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from commands import ROOT, vjpgen
from mpmath import mp
from rendering import read_rule, run_source
from seeds import seeds
from verdicts import outcome_of

from vjpgen.code_checks import examine
from vjpgen.registry.registry import load_rules
from vjpgen.verify.verdict import Verdict

CASES = ROOT / "tests" / "cases" / "rules"
RULES = load_rules([CASES / "sciences.yaml", CASES / "learning.yaml"])
QUICK = ["rope_halves", "rope_interleaved", "loop_optional", "magic_formula", "logcosh_mean"]
NAMES = list(dict.fromkeys([*QUICK, *RULES]))
AT_SHAPES = "ema_optional", "nt_xent", "rope_even_odd", "rope_two_halves"
ARCSINH = "inputs: [x], definition: arcsinh(x), backward: g / sqrt(x**2 + 1)"


@cache
def outcome(name):
    return outcome_of(RULES[name])


def module(name):
    return run_source(outcome(name).module.text.replace("from ._support.", "from vjpgen.support."))


@pytest.mark.parametrize("name", dict.fromkeys(NAMES[i % len(NAMES)] for i in seeds(len(QUICK))))
def test_it_gets_a_module_as_it_stands(name):
    report = outcome(name).report
    assert outcome(name).module, report.fault()
    assert report.verdict is (Verdict.AT_SHAPES if name in AT_SHAPES else Verdict.PROVED)


@pytest.mark.parametrize(
    ("name", "textbook", "places"),
    [
        ("probit_loglik", lambda z: mp.log((1 + mp.erf(z / mp.sqrt(2))) / 2), (-40, -9, 0, 7)),
        ("pseudo_huber", lambda x: mp.sqrt(1 + x**2) - 1, (1e-9, -3e-4, 2, 1e25)),
        ("softplus_b", lambda x: mp.log(1 + mp.exp(x)), (-50, 0, 800)),
    ],
)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_textbook_formula_gives_accurate_code(name, textbook, places, dtype):
    x = np.array(places, dtype)
    with mp.workdps(500):
        true = [[float(mp.diff(textbook, mp.mpf(float(y)), order)) for y in x] for order in (0, 1)]
    out, pullback = module(name).vjp(x)
    np.testing.assert_allclose([out, pullback(np.ones_like(x))], true, 200 * np.finfo(dtype).eps)


def test_the_end_of_an_inverse_cosine_has_its_one_sided_slope():
    """With no margin the logit is s * c."""
    slopes = module("arcface_def").backward(np.ones(3), [-1.0, 0.3, 1.0], s=3.0, m=0.0)
    np.testing.assert_allclose(slopes, 3.0)


def derived_module(rule):
    found = outcome_of(read_rule(rule))
    assert found.module, found.report.fault()
    return run_source(found.module.text.replace("from ._support.", "from vjpgen.support."))


def test_a_loop_gets_a_valid_slope_at_the_end_of_an_inverse_cosine():
    rule = """
op:
  inputs: {x: t}
  domain: abs(x) <= 1
  definition: |
    total = 0.0
    for i in range(len(x)):
        total = total + arccos(x[i])**2
    total
"""
    np.testing.assert_allclose(derived_module(rule).backward(1.0, [1.0, 0.0]), [-2, -np.pi])


@pytest.mark.parametrize(
    "forward",
    ["sum(arccos(x)**2)", "t = 0\n    for i in range(len(x)): t += arccos(x[i])**2\n    t"],
)
def test_so_does_a_loop_with_a_written_forward(forward):
    rule = f"""
op:
  inputs: {{x: t}}
  domain: abs(x) <= 1
  definition: |
    total = 0.0
    for i in range(len(x)):
        total = total + arccos(x[i])**2
    total
  forward: |
    {forward}
"""
    np.testing.assert_allclose(derived_module(rule).backward(1.0, [1.0, 0.0]), [-2, -np.pi])


@pytest.mark.parametrize(
    ("keys", "size", "z"),
    [
        ("inputs: {z: n}", "norm(z)", [0.6, 0.8]),
        ("inputs: [z], complex: true", "abs(z)", 0.6 + 0.8j),
    ],
)
def test_a_clipped_objective_of_a_length_is_proved(keys, size, z):
    ours = derived_module(f"op: {{{keys}, definition: 'minimum({size}, clip({size}, 0.8, 1.2))'}}")
    z = np.array(z)
    np.testing.assert_allclose([ours.backward(1.0, k * z) for k in (0.5, 1, 2)], [z, z, 0 * z])


def test_a_loop_that_needs_an_optional_input_gets_stable_steps():
    rule = """
op:
  inputs: [x, rate]
  optional: [rate]
  definition: |
    if rate is not None:
        for _ in range(2):
            x = x + log(1 + exp(rate))
    x
"""
    assert derived_module(rule).forward(1.0, 800.0) == 1601


def test_a_complex_rule_gets_a_valid_slope_at_a_root_of_zero():
    ours = derived_module("op: {inputs: {z: n}, complex: true, definition: sum(abs(z)**2)**0.5}")
    np.testing.assert_allclose(ours.backward(1.0, np.array([3, 4j])), [0.6, 0.8j])
    assert abs(ours.backward(1.0, np.zeros(1, complex))) <= 1


def test_a_fault_at_extreme_inputs_alone_becomes_a_limit():
    found = outcome_of(ARCSINH)
    ours = run_source(found.module.text.replace("from ._support.", "from vjpgen.support."))
    for precision, limit in found.report.limits:
        assert f"only where `{limit}`" in " ".join(found.module.text.split())
        edge = np.array(limit.removeprefix("abs(x) <= "), precision)
        assert edge > 1e6
        assert ours.backward(np.ones_like(edge), edge) * edge == pytest.approx(1)
    assert len(found.report.limits) == 2


def test_a_built_in_rule_is_held_to_the_whole_range(monkeypatch):
    monkeypatch.setattr(examine, "_is_users", lambda rule: False)
    assert not outcome_of(ARCSINH).report.passes
    assert not outcome_of("inputs: [x], definition: exp(x) - 1").report.passes


def test_the_formula_that_a_failure_offers_passes():
    rule = "inputs: [x]\n  definition: expit(x)\n"
    failed = outcome_of("inputs: [x], definition: expit(x), backward: g * out * (1 - out)").report
    assert not failed.passes
    pasted = read_rule(f"op:\n  {rule}" + failed.correction.partition("\n")[2])
    assert pasted.formulas.backward
    report = outcome_of(pasted).report
    assert (report.passes, report.limits, report.found) == (True, (), ())


def test_what_was_found_is_shown(here):
    Path("r.yaml").write_text("growth: {inputs: [x], definition: exp(x) - 1}")
    (record,) = json.loads(vjpgen("verify", "r.yaml", "--json").stdout)["rules"]
    assert record["found"]["forward"] == "expm1(x)"
    vjpgen("audit", "r.yaml", "-o", "page.html")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "vjpgen found the forward" in page
    Path("pyproject.toml").write_text('[tool.vjpgen]\nrules = ["r.yaml"]')
    assert "out = expm1(x)" in vjpgen("explain", "growth").stdout
