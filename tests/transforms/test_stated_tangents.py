"""A rule's own `tangent` is its forward mode, once it has been held against the backward."""

from textwrap import dedent

import numpy as np
import pytest
from rendering import module_of, read_rule
from verdicts import outcome_of

from vjpgen.errors import UserError
from vjpgen.verify.verdict import Verdict

SCALED_SINE = """
op:
  inputs: [x, scale]
  optional: [scale]
  definition: sin(x) if scale is None else sin(x) * scale
  backward:
    x: g * cos(x) if scale is None else g * cos(x) * scale
    scale: g * sin(x)
  tangent: |
    turned = x_dot * {slope}(x)
    turned if scale is None else turned * scale + scale_dot * sin(x)
"""


def test_it_is_what_jvp_runs():
    op, x = module_of(SCALED_SINE.format(slope="cos")), np.array([0.5, 2.0])
    assert "turned" in op.source
    np.testing.assert_allclose(op.jvp(x, x)[1], x * np.cos(x))
    np.testing.assert_allclose(op.jvp((x, 2.0), x, 3.0)[1], 3 * x * np.cos(x) + 2 * np.sin(x))


def test_a_wrong_one_is_refuted_and_blamed():
    assert outcome_of(read_rule(SCALED_SINE.format(slope="cos"))).report.passes
    report = outcome_of(read_rule(SCALED_SINE.format(slope="sin"))).report
    assert report.verdict is Verdict.REFUTED
    assert "correct `tangent`" in report.detail


def test_it_must_follow_the_backward_at_a_tie():
    rule = """
    op:
      inputs: [x]
      definition: maximum(x, 0)
      backward: where(x > 0, g, 0)
      tangent: where(x {} 0, x_dot, 0)
    """
    reports = [outcome_of(read_rule(dedent(rule).format(x))).report for x in (">", ">=")]
    assert [x.verdict for x in reports] == [Verdict.PROVED, Verdict.REFUTED]
    assert "correct `tangent`" in reports[1].detail


def test_it_must_follow_the_backward_at_a_singular_matrix():
    rule = """
    op:
      inputs: {x: m n}
      definition: sum(svdvals(x))
      backward: |
        u, s, vh = svd(x, False)
        g * (u @ vh)
      tangent: |
        u, s, vh = svd(x, False)
        sum(x_dot * (where(negligible(s), 0, u) @ vh))
    """
    assert "correct `tangent`" in outcome_of(read_rule(dedent(rule))).report.detail


def test_it_needs_a_backward_to_be_held_against():
    with pytest.raises(UserError, match="`tangent` is for a rule with a `backward`"):
        read_rule("op: {inputs: [x], definition: sin(x), tangent: x_dot * cos(x)}")
