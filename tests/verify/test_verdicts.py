"""Right rules are proved, and a verdict claims what was shown and no more."""

from pathlib import Path

import pytest
from verdicts import provers_accept, report_of

from vjpgen.registry.registry import load_rules
from vjpgen.verify import verify as verifier
from vjpgen.verify.verdict import Verdict

CASES = Path(__file__).parents[1] / "cases" / "rules"
RIGHT = load_rules([CASES / "correct.yaml", CASES / "varied.yaml"])
WRONG = load_rules([CASES / "refuted.yaml"])


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_rule_is_proved(name):
    report = report_of(RIGHT[name])
    assert report.verdict is Verdict.PROVED, report.detail


@pytest.mark.parametrize("name", WRONG)
def test_a_subtly_wrong_rule_is_refuted(name):
    assert not provers_accept(WRONG[name])
    assert report_of(WRONG[name]).verdict is Verdict.REFUTED


@pytest.mark.parametrize(
    ("name", "prover"), [("my_huber", "scalar"), ("my_rms_norm", "index"), ("slv", "matrix")]
)
def test_the_report_names_its_prover(name, prover):
    assert report_of(RIGHT[name]).prover == prover


def test_a_counterexample_gives_the_input_and_both_values():
    report = report_of("inputs: [x], domain: x == 3, definition: x, forward: x + 1")
    assert report.detail.startswith("at x = 3.0")
    assert report.detail.endswith("out is 4.0, but the definition gives 3.0")


def test_points_that_were_only_sampled_are_said_to_be():
    assert "only sampled" in report_of(RIGHT["l1"]).claim()
    assert "sampled" not in report_of(RIGHT["my_huber"]).claim()
    assert "sampled" not in report_of(RIGHT["my_rms_norm"]).claim()


def test_a_fault_at_such_a_point_is_still_found():
    rule = "inputs: {x: n}, definition: sum(x * abs(x)), backward: 2 * g * x * x / abs(x)"
    report = report_of(rule)
    assert report.verdict is Verdict.REFUTED
    assert "is nan, but the derivative is 0.0" in report.detail


def test_a_derived_backward_is_checked_too_and_the_message_says_whose_it_is():
    # Constant near 0, but the chain rule through two ties gives a quarter.
    report = report_of("inputs: [x], definition: 'maximum(-maximum(x, 0), 0)'")
    assert report.verdict is Verdict.REFUTED
    assert "but the derivative is 0.0. The backward is derived" in report.detail


def test_an_infinite_default_is_said_to_be_only_sampled():
    assert report_of(RIGHT["capped"]).scope.endswith("Infinite values of hi are only sampled")


def test_the_scope_lists_the_ranks_and_axes_covered():
    assert report_of(RIGHT["l2n"]).scope.endswith("0 to 4; as axis, every axis and set of axes")
    assert report_of(RIGHT["sumax"]).scope.endswith("as axis, every axis")


OUT_OF_REACH = 'inputs: {x: n}, definition: "sum(sort(x)[::-1])", backward: "g * ones_like(x)"'


def test_what_no_prover_settles_is_undecided():
    report = report_of(OUT_OF_REACH)
    assert report.verdict is Verdict.UNDECIDED
    assert not report.passes
    assert "tested:" in report.detail


def test_sampling_passes_a_rule_only_if_it_opts_in_and_never_as_proved():
    report = report_of(f"{OUT_OF_REACH}, tested: it reverses an axis")
    assert report.verdict is Verdict.TESTED
    assert report.claim().startswith("Not proved (it reverses an axis)")


def test_a_tested_rule_counts_no_round_of_calls_twice(monkeypatch):
    rounds, search = [], verifier.search

    def recording(subject, cases, wanted):
        findings = search(subject, cases, wanted)
        rounds.extend([(cases, findings)] * (wanted > 1))  # single calls try higher ranks
        return findings

    monkeypatch.setattr(verifier, "search", recording)
    monkeypatch.setattr(verifier, "_early_fault", lambda subject: None)  # never counted
    report = report_of(f"{OUT_OF_REACH}, tested: it reverses an axis")
    ((_, findings),) = rounds  # the rule has one case
    assert report.scope.startswith(f"{findings.admitted} calls")


def test_opting_in_does_not_excuse_a_wrong_rule():
    wrong = OUT_OF_REACH.replace("ones_like(x)", "x")
    assert report_of(f"{wrong}, tested: it reverses an axis").verdict is Verdict.REFUTED


@pytest.mark.parametrize(
    "rule",
    [
        "inputs: [x], domain: x > 1 and x < 0, definition: x, backward: 5 * g",
        "inputs: [x], definition: log(-1 - x * x), backward: 5 * g",
        "inputs: {x: n}, definition: 'sum(x, 3)', backward: 5 * g",
        "inputs: {x: 2, y: 3}, definition: x + y",
    ],
)
def test_a_rule_that_holds_nowhere_is_not_proved(rule):
    assert report_of(rule).verdict is Verdict.UNDECIDED


def test_a_proof_that_runs_out_of_steps_is_undecided():
    report = report_of("inputs: [x, y, z], definition: (x + y + z + 1) ** 900")
    assert report.verdict is Verdict.UNDECIDED
    assert "ran out of steps" in report.detail


def test_a_slope_that_quotients_near_slowly_is_not_refuted():
    rule = (
        "inputs: [x], definition: abs(x) ** 1.125, backward: 1.125 * g * sign(x) * abs(x) ** 0.125"
    )
    assert report_of(rule).passes
