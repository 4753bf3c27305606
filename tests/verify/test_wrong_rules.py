"""Each prover turns wrong rules down by itself, and then a counterexample is found."""

from dataclasses import replace

import pytest
from commands import ROOT
from rendering import read_rule
from verdicts import provers_accept, report_of

from vjpgen.passes.program import build_program
from vjpgen.registry.registry import load_rules
from vjpgen.verify.claims import Subject
from vjpgen.verify.coverage import groups
from vjpgen.verify.numeric.search import search
from vjpgen.verify.verdict import Verdict
from vjpgen.verify.verify import cases_to_sample

# The fields that a right and a wrong rule share, then the right backward, then the wrong one.
SCALAR = [
    ("inputs: [x], definition: x", "g", "g * x / x"),
    ("inputs: [x], definition: x", "g", "g + 0 * log(x)"),
    ("inputs: [x], definition: x * x", "2 * g * x", "where(x == 3, 0, 2 * g * x)"),
    ("inputs: [x], definition: x * x", "2 * g * x", "2 * x"),
    ("inputs: [x], definition: x * x", "2 * g * x", "2 * abs(g) * x"),
    ("inputs: [x], definition: abs(x)", "where(x < 0, -g, g)", "where(x == 0, 2 * g, g * sign(x))"),
    ("inputs: [x], definition: abs(x)", "g * sign(x)", "g * x / abs(x)"),
    ("inputs: [x], definition: sqrt(x ** 4)", "2 * g * x", "2 * g * x ** 3 / out"),
    ("inputs: [x], definition: 'maximum(x, 0) + minimum(x, 0)'", "g", "g * (x != 0)"),
    ("inputs: [x], definition: x * sqrt(x)", "1.5 * g * sqrt(x)", "1.5 * g * out / x"),
    ("inputs: [x], definition: sin(pi * x)", "g * pi * cos(pi * x)", "g * 3.1415926 * cos(pi * x)"),
    ("inputs: [x], params: {a: 1.0}, definition: a * x", "g * a", "g"),
    ("inputs: [x], params: {a: 1.0}, definition: abs(a) * x", "g * abs(a)", "g * a"),
    ("inputs: [x], params: {on: false}, definition: -x if on else x", "-g if on else g", "g"),
    (
        "inputs: [x], params: {p: 2.0}, definition: x ** p, domain: p > 1",
        "g * p * x ** (p - 1)",
        "g * p * abs(x) ** (p - 1)",
    ),
    ("inputs: [x, y], definition: 'maximum(x, y)'", "g * (x >= y), g * (x < y)", "g * (x >= y), g"),
    ("inputs: [x, y], definition: x + y", "g, g", "g, ones_like(y)"),
]
ROWS = "inputs: {x: ... n}, definition:"
INDEX = [
    (f"{ROWS} 'mean(x, -1, keepdims=True)'", "g / x.shape[-1]", "g"),
    (f"{ROWS} 'mean(x, -1, keepdims=True)'", "g / x.shape[-1]", "g / x.shape[0]"),
    (f"{ROWS} 'sum(x, -1)'", "g[..., None]", "g"),
    (f"{ROWS} sum(x)", "g", "g if x.shape[-1] < 100 else 2 * g"),
    (f"{ROWS} sum(x)", "g", "g if x.ndim < 4 else 2 * g"),
    (f"{ROWS} sum(x * x)", "2 * g * x", "2 * g * x * sum(x) / sum(x)"),
    (f"{ROWS} sum(x * x)", "2 * g * x", "where(x == 5, 0, 2 * g * x)"),
    (
        f"{ROWS} 'softmax(x, -1)'",
        "out * (g - sum(g * out, -1, keepdims=True))",
        "out * (g - sum(g * out))",
    ),
    (
        f"{ROWS} 'softmax(x, -1)'",
        "out * (g - sum(g * out, -1, keepdims=True))",
        "g * out * (1 - out)",
    ),
    (f"{ROWS} max(x)", "g * (x == out) / sum(x == out)", "g * (x == out) / x.size"),
    ("inputs: {a: n n, b: n n}, definition: a @ b", "g @ b.T, a.T @ g", "g @ b, a.T @ g"),
    ("inputs: {a: n n}, definition: a.T", "g.T", "g"),
    (
        "inputs: {a: n m}, definition: 'reshape(a.T, -1)'",
        "reshape(g, a.T.shape).T",
        "reshape(g, a.shape)",
    ),
    ("inputs: {a: n n}, definition: \"einsum('ii', a)\"", "g * eye(a.shape[0])", "g"),
    ("inputs: {a: n n}, definition: tril(a)", "tril(g)", "tril(g, -1)"),
    (
        "inputs: {a: n, b: n}, complex: true, definition: a @ b",
        "g * conj(b), g * conj(a)",
        "g * conj(b), g * a",
    ),
    ("inputs: [z], complex: true, definition: conj(z)", "conj(g)", "g"),
    (
        "inputs: [z], complex: true, definition: sqrt(z), domain: z != 0",
        "g / conj(2 * out)",
        "g / (2 * sqrt(conj(z)))",
    ),
]
SYSTEM = "inputs: {a: n n, b: n k}, definition:"
LOWER = f"{SYSTEM} 'solve_triangular(a, b, lower=True)'"
ADJOINT = "solve_triangular(a, g, 'T', True)"
BANDED = "inputs: {a: d n, b: n k}, definition: 'solve_banded_triangular(a, b, lower=True)'"
BANDED_ADJOINT = "solve_banded_triangular(a, g, 'T', True)"
BANDS = f"band_product(-{BANDED_ADJOINT}, out, a.shape[0], True, {{}}), {BANDED_ADJOINT}"
MATRIX = [
    (
        f"{SYSTEM} 'solve(a, b)'",
        "-solve(a.T, g) @ out.T, solve(a.T, g)",
        "-solve(a.T, g) @ out.T, solve(a, g)",
    ),
    (
        f"{SYSTEM} 'solve(a, b)'",
        "-solve(a.T, g) @ out.T, solve(a.T, g)",
        "-out @ solve(a.T, g).T, solve(a.T, g)",
    ),
    (
        f"{SYSTEM} 'solve(a, b)', complex: true",
        "-solve(conj(a.T), g) @ conj(out.T), solve(conj(a.T), g)",
        "-solve(conj(a.T), g) @ out.T, solve(conj(a.T), g)",
    ),
    (LOWER, f"tril(-{ADJOINT} @ out.T), {ADJOINT}", f"-{ADJOINT} @ out.T, {ADJOINT}"),
    (LOWER, f"tril(-{ADJOINT} @ out.T), {ADJOINT}", f"tril(-{ADJOINT} @ out.T, -1), {ADJOINT}"),
    (LOWER, f"tril(-{ADJOINT} @ out.T), {ADJOINT}", f"tril(-{ADJOINT} @ out.T), solve(a.T, g)"),
    (
        LOWER,
        f"tril(-{ADJOINT} @ out.T), {ADJOINT}",
        f"tril(-{ADJOINT} @ out.T), {ADJOINT} + 0 * solve(a, g)",
    ),
    (BANDED, BANDS.format("'lapack', False"), BANDS.format("'tensorflow', False")),
    (BANDED, BANDS.format("'lapack', False"), BANDS.format("'lapack', True")),
]


@pytest.mark.parametrize(
    ("prover", "fields", "right", "wrong"),
    [
        pytest.param(prover, *row, id=f"{prover}: {row[2]}")
        for prover, rows in (("scalar", SCALAR), ("index", INDEX), ("matrix", MATRIX))
        for row in rows
    ],
)
def test_a_prover_tells_right_from_wrong(prover, fields, right, wrong):
    accepted = report_of(f'{fields}, backward: "{right}"')
    assert accepted.verdict is Verdict.PROVED, accepted.detail
    assert prover in accepted.prover
    assert not provers_accept(f'{fields}, backward: "{wrong}"')
    assert report_of(f'{fields}, backward: "{wrong}"').verdict is Verdict.REFUTED


@pytest.mark.parametrize(
    "rule",
    [
        "inputs: [x], definition: x, forward: exp(log(x)), backward: g",
        "inputs: [x], definition: abs(x), forward: sqrt(x) ** 2, backward: g * sign(x)",
        "inputs: {x: n}, definition: sum(x), forward: x, backward: g",
        "inputs: {x: n}, definition: sum(x), forward: sum(x * x / x), backward: g",
        "inputs: {x: n}, definition: sum(x), backward: g,"
        " forward: 'sum(x) * sum(where(x > 0, 1 / sum(x > 0), 0))'",
        "inputs: {x: m n}, definition: 'sum(x, 0)', backward: g, output_shape: 'x.shape[:1]'",
    ],
)
def test_a_wrong_forward_or_output_shape_is_refuted(rule):
    assert not provers_accept(rule)
    assert report_of(rule).verdict is Verdict.REFUTED


def test_a_fault_too_narrow_for_sampling_is_not_proved():
    wrong = "where((x * 7 > 1000.001) & (x * 7 < 1000.002), 0, g)"
    assert not report_of(f"inputs: [x], definition: x, backward: '{wrong}'").passes


def test_a_wrong_hidden_layer_is_not_proved():
    rule = "inputs: {x: i, w: i h}, definition: sum(tanh(x @ w))"
    slope = "g * (1 - tanh(x @ w){})"
    for power, passes in (("**2", True), ("", False), ("**3", False)):
        backward = f'"w @ ({slope.format(power)}), x[:, None] * {slope.format(power)}"'
        assert provers_accept(f"{rule}, backward: {backward}") == passes


@pytest.mark.parametrize(
    "rule",
    [
        # At an infinite default
        "inputs: [x], params: {hi: inf}, definition: 'minimum(x, hi)',"
        " forward: (x + hi - abs(x - hi)) / 2",
        "inputs: [x], params: {lo: -inf, hi: inf}, domain: lo < hi, definition: 'clip(x, lo, hi)',"
        " backward: g * (abs(x - (lo + hi) / 2) < (hi - lo) / 2)",
        # For some orders of the axes
        "inputs: [x], params: {axis: {default: [0, 1], kind: axis}}, domain: len(axis) > 0,"
        " definition: 'sum(x, axis)',"
        ' backward: "h = g\\nfor a in axis:\\n  h = expand_dims(h, a)\\nh"',
        # From rank 2, which the formula learns by a loop or by a test
        "inputs: [x], definition: x,"
        ' backward: "k = 0\\nfor s in x.shape:\\n  k = k + 1\\ng * (k < 2)"',
        "inputs: [x], definition: x, backward: g if x.shape else 2 * g",
        # Beyond a slice
        "inputs: {x: n}, definition: 'sum(x[:6] ** 2)', backward: 2 * g * x, tested: it slices",
        # At a kink inside a sum
        "inputs: [x], definition: sum(abs(x)), backward: 'g * where(x == 0, 100, sign(x))'",
        # Where every entry is masked by the largest float
        "inputs: {x: n}, params: {keep: {kind: mask}}, tested: it masks, backward: 0 * x,"
        " definition: 'sum(where(keep, 0 * x, 0))', forward: '0 / sum(where(keep,"
        " exp(x - max(where(keep, x, -finfo(x.dtype).max))), 0))'",
        # At a singular matrix whose inverse is computed, though not used
        "inputs: {a: m m}, params: {n: {kind: integer, samples: [0, 1]}}, tested: it inverts,"
        " domain: n >= 0, definition: a, backward: g, forward: 'where(n < 0, inv(a), a)'",
        # In a tail, by 1e-218
        "inputs: {x: n}, definition: 'sum(logaddexp(0, x))',"
        " backward: 'g * where(x > 500, 1, expit(x))'",
        # For a string that the definition does not name
        "inputs: [x], params: {mode: a}, definition: x if mode == 'a' else -x, backward: g",
    ],
)
def test_a_fault_at_the_edge_of_a_scope_is_refuted(rule):
    assert report_of(rule).verdict is Verdict.REFUTED


def test_sampling_holds_the_stateless_backward_against_the_pullback():
    fields = "inputs: [x], definition: sin(x), tested: never, backward: g * cos(x)"
    right, wrong = (build_program(read_rule(f"op: {{{fields}{x}}}")) for x in ("", " * 1.00001"))
    subject = Subject(replace(right, stateless=wrong.stateless))
    fault = search(subject, cases_to_sample(groups(subject)), 4).fault
    assert "in the stateless backward, dx is" in fault


def test_sampling_tests_every_entry_of_a_gradient():
    wrong = "backward: 'g * (1 + 1e-20 * (arange(50) == 17))'"
    subject = Subject(
        build_program(read_rule(f"op: {{inputs: {{x: 50}}, definition: x, {wrong}}}"))
    )
    assert "dx[17]" in search(subject, cases_to_sample(groups(subject)), 1).fault


BEYOND_SCOPE = load_rules([ROOT / "tests/cases/rules/beyond-scope.yaml"])


@pytest.mark.parametrize("name", BEYOND_SCOPE)
def test_a_fault_past_the_usual_ranks_counts_and_widths_is_refuted(name):
    assert report_of(BEYOND_SCOPE[name]).verdict is Verdict.REFUTED


def squares(factor):
    return (
        "inputs: {x: ... n}, definition: 'sum(x * x, -1)', "
        f"backward: '({factor}) * x * g[..., None]'"
    )


def test_the_proof_covers_the_far_side_of_a_test_of_the_rank():
    report = report_of(squares("1 + 1.0 * x.ndim / x.ndim if x.ndim > 10 else 2"))
    assert report.passes
    assert "proved for calls with rank 5 to 12" in report.scope
    assert not provers_accept(squares("3 if x.ndim > 40 else 2"))


def test_a_subgradient_at_every_width_passes_and_the_scope_gives_the_widest():
    report = report_of(
        "inputs: {x: n}, definition: sqrt(sum((x - 3)**2)), "
        "backward: 'g * where(out == 0, 1 / sqrt(len(x)), (x - 3) / where(out == 0, 1, out))'"
    )
    assert report.passes
    assert report.scope.endswith("only sampled, on axes of up to 5000 entries")
