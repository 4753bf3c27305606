"""The mutation tool makes every kind of slip, and its judge can fail."""

import ast

import pytest
from commands import ROOT

from vjpgen.code_checks.running import Loaded
from vjpgen.verify.verdict import Report, Verdict


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from tools.mutate import mutants

    return mutants


def test_every_kind_of_slip_is_made(tool):
    formula = ast.parse("sum(tril(conj(a).mT) * g, axis) - 2 / b").body
    made = {(x.kind, ast.unparse(x.statements[0])) for x in tool.edits(formula, ["a", "b"])}
    assert made >= {
        ("sign", "sum(tril(conj(a).mT) * g, axis) + 2 / b"),
        ("constant", "sum(tril(conj(a).mT) * g, axis) - 3 / b"),
        ("dropped term", "sum(tril(conj(a).mT) * g, axis)"),
        ("swapped operand", "sum(tril(conj(a).mT) * g, axis) - b / 2"),
        ("wrong axis", "sum(tril(conj(a).mT) * g, -1) - 2 / b"),
        ("missing conjugate", "sum(tril(a.mT) * g, axis) - 2 / b"),
        ("missing transpose", "sum(tril(conj(a)) * g, axis) - 2 / b"),
        ("missing mask", "sum(conj(a).mT * g, axis) - 2 / b"),
    }


def test_a_verifier_that_passes_everything_is_found_out(tool, monkeypatch):
    original = tool.Original("maximum")
    found = [x for x in original.mutants() if x.key != tool.SOURCE][:8]
    assert {original.fate(x)[0] for x in found} == {tool.Fate.REFUTED}
    assert original.judge
    passing = Report(Verdict.PROVED)
    monkeypatch.setattr(
        tool.verify, "verification", lambda x, **_: tool.verify.Verification(x, passing)
    )
    monkeypatch.setattr(tool.examine, "audited", lambda found, text: passing)
    assert {original.fate(x)[0] for x in found} == {tool.Fate.WRONG}


def test_the_judge_passes_a_right_module(tool):
    text = (ROOT / "generated" / "maximum.py").read_text(encoding="utf-8")
    assert tool.Original("maximum").judge.fault(Loaded(text.replace("g / 2", "0.5 * g"))) is None


def test_the_judge_tells_a_slight_error_from_rounding(tool):
    text = (ROOT / "generated" / "sin.py").read_text(encoding="utf-8")
    judge, check = tool.Original("sin").judge, "_OP.cotangent(g, "
    assert judge.fault(Loaded(text.replace(check, "_OP.cotangent(g * 1.000000001, ")))
    assert not judge.fault(Loaded(text.replace(check, "_OP.cotangent(g * (1e8 + 1) - g * 1e8, ")))


def test_a_run_goes_on_from_its_results_but_tries_a_wrong_survivor_again(tool, tmp_path):
    from tools.mutate.results import results_of

    first = results_of("negative", None, 0, tmp_path)
    (file,) = tmp_path.iterdir()
    text = file.read_text()
    file.write_text(text.replace('"refuted"', '"undecided"'))
    assert tool.Fate.UNDECIDED in {x.fate for x in results_of("negative", None, 0, tmp_path)}
    file.write_text(text.replace('"refuted"', '"passed, but WRONG"'))
    assert results_of("negative", None, 0, tmp_path) == first
