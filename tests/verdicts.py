"""Verdicts on rules written out in a test."""

from unittest import mock

from rendering import read_rule

from vjpgen.code_checks.examine import examine
from vjpgen.passes.program import build_program
from vjpgen.verify import verify as verifier
from vjpgen.verify.numeric.search import Findings


def report_of(rule):
    """Takes a rule, or the fields of one in YAML's flow style."""
    rule = read_rule(f"op: {{{rule}}}") if isinstance(rule, str) else rule
    return verifier.verify(build_program(rule))


def provers_accept(rule):
    """Whether the provers alone pass a rule, with no sampling to catch what they miss."""
    with mock.patch.object(verifier, "search", return_value=Findings(1, None)):
        return report_of(rule).passes


def outcome_of(rule):
    """With the checks of its module too."""
    rule = read_rule(f"op: {{{rule}}}") if isinstance(rule, str) else rule
    return examine(build_program(rule))
