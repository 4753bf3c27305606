"""A rule that is right in exact arithmetic must be so in floats too, or say where it is not."""

import json
import re
from pathlib import Path

import numpy as np
import pytest
from commands import ROOT, vjpgen
from mpmath import mp
from rendering import run_source
from verdicts import outcome_of

from vjpgen.registry.registry import load_rules
from vjpgen.verify.verdict import Accuracy

CASES = ROOT / "tests" / "cases" / "rules"
CORRECT = load_rules([CASES / "correct.yaml"])
SIGMOID = "inputs: [x], definition: expit(x), backward: g * out * (1 - out)"
TANH = "inputs: [x], definition: tanh(x), backward: g / cosh(x) / cosh(x)"
INACCURATE = [
    SIGMOID,
    "inputs: [x], definition: tanh(x), backward: g * (1 - out**2)",
    "inputs: [x], definition: expm1(x), forward: exp(x) - 1",
    "inputs: [x], definition: 'logaddexp(0, x)', forward: log(1 + exp(x)), backward: g * expit(x)",
    "inputs: [x], params: {on: false}, definition: expm1(x) if on else x,"
    " forward: exp(x) - 1 if on else x",
    "inputs: [x], definition: x, forward: 'where(abs(x - 123.4) < 0.01, (x + 1e15) - 1e15, x)'",
    "inputs: {x: n}, definition: log(sum(exp(x))), forward: logsumexp(x),"
    " backward: g * exp(x) / sum(exp(x))",
    "inputs: {x: 64}, definition: softmax(x), forward: exp(x) / sum(exp(x))",
    "inputs: {x: n}, domain: x > 0, definition: sum(log(x)), forward: log(prod(x))",
    "inputs: {x: n}, definition: 'sum(logaddexp(0, x[8:-8]))',"
    " forward: 'sum(log(1 + exp(x[8:-8])))'",
    "inputs: {x: n}, definition: sum(x), forward: sum(x + 1e12) - 1e12 * x.size, backward: g",
]
ACCURATE = [
    "inputs: [x], definition: x**3 / 3, backward: g * x**2",  # it overflows where its value does
    "inputs: [x], definition: sin(x / 3)",  # ill conditioned for large x
    "inputs: [x], definition: sin(2 * x)",  # and past saving where 2 * x overflows
    "inputs: [x], definition: x * x - 2",  # ill conditioned near its roots
    "inputs: [x], domain: x > 0.1, definition: log(x - 0.1)",
    "inputs: [x], definition: sqrt(x), backward: g / (2 * out)",
    "inputs: {x: n}, definition: x - mean(x)",
    "inputs: {z: n, t: n}, definition: -sum(t * log_softmax(z))",
]


def report_of(rule):
    return outcome_of(rule).report


@pytest.mark.parametrize("rule", [*CORRECT.values(), *ACCURATE], ids=str)
def test_an_accurate_rule_passes(rule):
    report = report_of(rule)
    assert (report.accuracy, report.passes) == (Accuracy.ACCURATE, True), report.detail


@pytest.mark.parametrize("rule", INACCURATE)
def test_an_inaccurate_rule_fails_until_it_has_the_line_that_it_is_given(rule):
    outcome = outcome_of(rule)
    report = outcome.report
    assert (report.holds, report.accuracy) == (True, Accuracy.INACCURATE)
    assert not report.passes
    assert outcome.module is None

    limited = outcome_of(f"{rule}, {report.detail.splitlines()[-1]}")
    assert (limited.report.accuracy, limited.report.passes) == (Accuracy.INACCURATE, True)
    docstring = " ".join(limited.module.text.split('"""')[1].split())
    assert "Accurate in float32 and float64" not in docstring
    for precision, condition in limited.report.limits:
        said = f"Accurate in {precision} only where `{condition}`"
        assert (f"Not accurate in {precision}" if condition == "False" else said) in docstring


@pytest.mark.parametrize("limits", ["x < 100", "{float32: x < 5}", "x > -5"])
def test_a_limit_excuses_only_what_lies_beyond_it(limits):
    assert not report_of(f"{SIGMOID}, limits: {limits}").passes


def test_the_worst_error_is_the_one_that_the_module_makes_there():
    outcome = outcome_of(f"{SIGMOID}, limits: x < 7")
    module = run_source(outcome.module.text.replace("from ._support.", "from vjpgen.support."))
    for worst in outcome.report.worst_errors:
        x = np.array(worst.where.removeprefix("at x = ").partition(",")[0], worst.precision)
        with mp.workdps(50):
            true = 0.75 * mp.diff(mp.sigmoid, float(x))
        error = abs(float(module.backward(0.75, x)) / float(true) - 1)
        assert error > 10 * np.finfo(x.dtype).eps
        assert worst.error == pytest.approx(error, rel=0.05)


def test_the_command_fails_on_them_and_says_so_in_json(here):
    result = vjpgen("verify", CASES / "inaccurate.yaml", "--json")
    found = json.loads(result.stdout, parse_constant=pytest.fail)["rules"]
    assert result.exit_code == 1
    assert [(x["verdict"], x["accuracy"]) for x in found] == [("proved", "inaccurate")] * 3
    assert [x["passes"] for x in found] == [True, False, False]  # arcsinh fails only far out
    assert "at x = -90.0" in found[2]["worst_errors"]["float32"]["where"]


def test_a_python_rule_is_given_its_line_in_python(here):
    text = "import numpy as np, vjpgen\n@vjpgen.rule(inputs=['x'], )\n"
    text += "def f(x):\n    return np.expm1(x)\n"
    text += "@f.forward\ndef _(x):\n    return np.exp(x) - 1\n"
    Path("r.py").write_text(text)
    line = vjpgen("gen", "r.py").stderr.splitlines()[1]
    Path("r.py").write_text(text.replace(", )", f", {line})"))
    assert vjpgen("gen", "r.py").exit_code == 0


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("limits: {float16: x < 1}", "'float16' is not float32 or float64"),
        ("limits: y < 1", "unknown name 'y'"),
        ("kinks: {x == 0: 'g, g'}", "one gradient for each of x"),
        ("kinks: {x ==: 0}", "not valid Python"),
    ],
)
def test_a_malformed_limit_or_kink_is_reported_with_its_place(here, key, message):
    Path("r.yaml").write_text(f"op:\n  inputs: [x]\n  definition: x\n  {key}\n")
    result = vjpgen("verify", "r.yaml")
    assert (result.exit_code, result.stderr[:9]) == (2, "r.yaml:4:")
    assert message in result.stderr


def test_a_limit_does_not_hide_a_variance_that_rounds_below_zero():
    x = np.full(3, 11.1, np.float32)
    assert np.mean(x * x) - np.mean(x) ** 2 + 1e-5 < 0
    report = outcome_of(
        "inputs: {x: n}, definition: 'sqrt(mean((x - mean(x))**2) + 1e-5)', "
        "forward: 'sqrt(mean(x * x) - mean(x)**2 + 1e-5)', limits: {float32: 'abs(x) <= 990'}"
    ).report
    assert not report.passes
    assert "out is nan" in report.detail


def test_a_few_lucky_points_are_not_offered_as_a_limit():
    forward = "(x + 1000) * (x - 1000) + 999998"
    report = outcome_of(f"inputs: [x], definition: x * x - 2, forward: '{forward}'").report
    assert 'limits: {float32: "False"' in report.detail


def test_the_most_ordinary_failure_is_cited_first_and_then_one_for_each_bound():
    gelu = "0.5 * x * (1 + tanh(0.7978845608 * (x + 0.044715 * x**3)))"
    detail = outcome_of(f"inputs: [x], definition: {gelu}, forward: {gelu}").report.detail
    cited = [(name, float(x)) for name, x in re.findall(r"in (float\d+), at x = ([^,]+),", detail)]
    assert cited[0][0] == "float32"
    assert -6 < cited[0][1] < -3
    offered = re.findall(r'(float\d+): "([^"]+)"', detail)
    bounds = [(name, bound) for name, limit in offered for bound in limit.split(" and ")]
    assert len(bounds) == len(cited) > 2
    for name, bound in bounds:
        assert any(not eval(bound, {"x": x}) for precision, x in cited if precision == name)


@pytest.mark.parametrize(
    ("rule", "uses"),
    [
        (f"{TANH}, tangent: x_dot * (1 - out**2)", ["jvp in float32", "jvp in float64"]),
        (TANH, []),
        ("inputs: [x], complex: true, definition: log1p(x)", []),
        (
            "inputs: [x], complex: true, definition: log1p(x), backward: g / conj(1 + x), "
            "forward: log(1 + x) if iscomplexobj(x) else log1p(x)",
            ["complex64"],
        ),
        ("inputs: [x], complex: true, definition: x * x", []),
    ],
)
def test_a_loss_by_jvp_or_at_complex_inputs_is_stated(rule, uses):
    outcome = outcome_of(rule)
    assert [x.precision for x in outcome.report.other_losses] == uses
    header = " ".join(outcome.module.text.split())
    assert (f"Inaccurate at some inputs: {', '.join(uses)}" in header) == bool(uses)
