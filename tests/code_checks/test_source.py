"""A fault that the printer or a template puts into a module's text cannot pass."""

import ast
from functools import cache

import pytest
from commands import ROOT
from rendering import read_rule

from vjpgen.code_checks.examine import audited, draft, program_of
from vjpgen.code_checks.matching import FUNCTIONS, matches_in_every_case, matches_on_every_path
from vjpgen.code_checks.running import Loaded
from vjpgen.registry.registry import built_in_rules
from vjpgen.verify.claims import Subject
from vjpgen.verify.verdict import Verdict
from vjpgen.verify.verify import verification

RULE = """
op:
  inputs: {x: ... n, w: n}
  params: {flip: false}
  definition: sum(sin(x) * w, -1) * (-1 if flip else 1)
"""


@cache
def verified():
    return verification(Subject(program_of(read_rule(RULE))))


def rewritten(function, body):
    """The module, with a function that runs more statements before its last."""
    tree = ast.parse(draft(verified().subject.program))
    (node,) = (x for x in ast.walk(tree) if isinstance(x, ast.FunctionDef) and x.name == function)
    node.body[-1:-1] = ast.parse(body).body
    return ast.unparse(tree)


def test_the_text_as_it_is_printed_is_checked_symbolically():
    report = audited(verified(), rewritten("forward", ""))
    assert report.source == "As printed here: forward, vjp, backward and jvp checked symbolically."


@pytest.mark.parametrize("name", ["tanh", "matmul", "softmax", "einsum"])
def test_a_committed_module_matches_its_graph(name):
    subject = Subject(program_of(built_in_rules()[name]))
    module = Loaded((ROOT / "generated" / f"{name}.py").read_text(encoding="utf-8"))
    for function in (x for x in FUNCTIONS if not matches_on_every_path(subject, module, x)):
        assert matches_in_every_case(subject, module, function, verification(subject).runs)


@pytest.mark.parametrize(
    ("function", "body", "message"),
    [
        ("forward", "out = out * 1.000000000000001", "forward gives out"),
        ("vjp", "out = out + 1e-20", "vjp gives out"),
        ("pullback", "dx = -dx if flip and 'x' in wanted else dx", "vjp is wrong in float64: dx"),
        ("backward", "if 'x' not in wanted: dw = 2 * dw", "backward is wrong in float64: dw"),
        ("backward", "if 'w' in wanted and w.shape[0] > 100: dw = 2 * dw", "backward gives dw"),
        (
            "backward",
            "if 'w' in wanted and x.ndim == 4: dw = dw * w",
            "backward is wrong in float64: dw",
        ),
        ("backward", "x *= 2", "changes its argument x"),
        ("pullback", "g *= 2", "changes its argument g"),
        ("pullback", "out[...] = 0", "the module's"),
        ("forward", "out = undefined", "raises NameError"),
        ("forward", "out = np.float32(out)", "forward is wrong in float64"),
        ("jvp", "out_dot = out_dot * 1.000000000000001", "jvp, for the tangents"),
        ("jvp", "out_dot = out_dot + 1", "jvp, for the tangents"),
        ("jvp", "if w.size > 50: out_dot = -out_dot", "jvp, for the tangents"),
        ("jvp", "out = out + 1e-20", "jvp gives out"),
    ],
)
def test_a_fault_in_the_text_is_refuted(function, body, message):
    report = audited(verified(), rewritten(function, body))
    assert report.verdict is Verdict.REFUTED
    assert message in report.detail


@pytest.mark.parametrize("function", ["forward", "jvp"])
def test_a_branch_that_no_call_reaches_does_not_pass(function):
    report = audited(verified(), rewritten(function, "if x.size > 10**9: out = -out"))
    assert report.verdict is Verdict.UNDECIDED
    assert "x.size > 10 ** 9" in report.detail


@pytest.mark.parametrize(
    ("body", "claim"),
    [
        ("out = out + 0", "forward tested in 120-digit arithmetic, on every branch"),
        ("out = np.require(out)", "forward tested in float64, on every branch"),
    ],
)
def test_right_text_that_cannot_be_matched_claims_only_what_was_shown(body, claim):
    report = audited(verified(), rewritten("forward", body))
    assert report.passes
    assert claim in report.source


def test_a_shape_that_is_equal_only_by_the_patterns_is_matched_case_by_case():
    found, module = verified(), Loaded(rewritten("forward", "out = out.reshape(x.shape[:-1])"))
    assert not matches_on_every_path(found.subject, module, "forward")
    assert matches_in_every_case(found.subject, module, "forward", found.runs)
    wrong = Loaded(rewritten("forward", "out = out.T"))
    assert not matches_in_every_case(found.subject, wrong, "forward", found.runs)


def test_an_array_that_is_read_after_a_write_to_its_alias_is_not_matched():
    text = rewritten("forward", "alias = out\nalias *= 2")
    assert not matches_on_every_path(verified().subject, Loaded(text), "forward")
    assert audited(verified(), text).verdict is Verdict.REFUTED


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("scipy_cholesky", "left.conj().mT", "left.mT"),
        ("t_cdf", "shapes(x.shape,", "shapes(scale.shape,"),
    ],
)
def test_a_slip_that_few_calls_show_is_found(name, right, wrong):
    found = verification(Subject(program_of(built_in_rules()[name])))
    before, backward = draft(found.subject.program).split("def backward(")
    text = f"{before}def backward({backward.replace(right, wrong, 1)}"
    assert audited(found, text).verdict is Verdict.REFUTED


@pytest.mark.parametrize("slip", ["(2, -1)", "(1, -2)"])
def test_each_choice_is_run_though_several_share_a_branch(slip):
    found = verification(Subject(program_of(built_in_rules()["matrix_norm"])))
    before, jvp = draft(found.subject.program).split("def jvp(")
    assert "ord in (1, -1)" in jvp
    text = f"{before}def jvp({jvp.replace('ord in (1, -1)', f'ord in {slip}')}"
    assert audited(found, text).verdict is Verdict.REFUTED


@pytest.mark.parametrize(
    ("body", "passes"),
    [
        ("if not greatest_entry(x) <= 1e300: out = out + 0", True),
        ("if not greatest_entry(x) <= 1e300: out = out * 1.000000001", False),
    ],
)
def test_the_arm_for_extreme_entries_is_checked_though_no_sample_has_them(body, passes):
    rule = read_rule("op: {inputs: {x: n}, definition: softmax(x)}")
    found = verification(Subject(program_of(rule)))
    text = draft(found.subject.program).replace("    return out\n", f"    {body}\n    return out\n")
    report = audited(found, text)
    assert report.passes if passes else report.verdict is Verdict.REFUTED


def test_a_slip_in_a_tangent_that_shows_only_at_ties_is_refuted():
    rule = read_rule("op: {inputs: {x: n}, definition: max(x)}")
    found = verification(Subject(program_of(rule)))
    before, jvp = draft(found.subject.program).split("def jvp(")
    slip = "    out_dot = out_dot * np.sum(x == out)\n    return out,"
    text = f"{before}def jvp({jvp.replace('    return out,', slip)}"
    assert audited(found, text).verdict is Verdict.REFUTED


def test_a_forward_that_overflows_only_where_an_entry_is_1_is_inaccurate():
    rule = """
op:
  inputs: {x: n}
  definition: sum(x)
  forward: |
    scale = exp(where(max(x) == 1, 1000, 0 * x[0]))
    sum(x * scale) / scale
  backward: g * ones_like(x)
"""
    found = verification(Subject(program_of(read_rule(rule))))
    assert found.report.holds
    assert "out is nan" in audited(found, draft(found.subject.program)).detail


def test_factors_that_are_unpacked_are_followed_on_every_path():
    program = program_of(built_in_rules()["qr"])
    subject, text = Subject(program), draft(program)
    assert matches_on_every_path(subject, Loaded(text), "forward")
    swapped = text.replace("q, r = np.linalg.qr(", "r, q = np.linalg.qr(")
    assert not matches_on_every_path(subject, Loaded(swapped), "forward")
