"""Whether two versions of a rule are equivalent. Each expected value is worked out by hand."""

import ast

import pytest
from ruamel.yaml import YAML

from vjpgen.code_checks.examine import Outcome, program_of
from vjpgen.registry.portable import from_portable
from vjpgen.review import comparison
from vjpgen.review.comparison import Relation, compare
from vjpgen.review.dossier import Dossier
from vjpgen.verify.verdict import Report, Verdict

RAMP = "inputs: [x]\ndefinition: maximum(x, 0)\nbackward: "
ROWS = "inputs: {x: m n}\ndefinition: "
SCALED = "inputs: [x]\ndefinition: k * x\nparams: "
PAIR = "inputs: {x: n}\noutputs: [a, b]\ndefinition: "


def compared(*versions):
    """A comparison needs no verdict, so none is worked out."""
    rules = (from_portable({"f": YAML(typ="safe").load(text)}, "f") for text in versions)
    return compare(*(Dossier(program_of(x), Outcome(Report(Verdict.UNDECIDED))) for x in rules))


def defined(formula, inputs="x"):
    return f"inputs: [{inputs}]\ndefinition: {formula}"


EQUIVALENT = {
    "algebra": (defined("x * (x + 1)"), defined("x**2 + x")),
    "the same kink": (RAMP + "g * (x > 0)", RAMP + "where(out > 0, g, 0)"),
    "sums": (ROWS + "sum(2 * x, 0)", ROWS + "sum(x.T, 1) + sum(x, 0)"),
    "a renamed input": (defined("x**3"), defined("t * t * t", "t")),
    "a new param": (defined("2 * x"), SCALED + "{k: 2.0}"),
    "a default that nothing reads": tuple(defined("x") + f"\nparams: {{k: {k}}}" for k in (1, 2)),
    "several outputs": (PAIR + "x + x, sum(x)", PAIR + "2 * x, sum(x)"),
    "a narrower domain": (defined("abs(x)"), defined("x") + "\ndomain: x > 0"),
    # They differ only on matrices, which the old one refuses.
    "more ranks": tuple(
        f"inputs: {{x: {shape}}}\ndefinition: sum(x, {axis})"
        for shape, axis in (("n", 0), ("... n", -1))
    ),
}


@pytest.mark.parametrize("name", EQUIVALENT)
def test_equivalent_versions_are_proved_so(name):
    found = compared(*EQUIVALENT[name])
    assert found.relation is Relation.EQUIVALENT, found


# The two versions, what differs, and its old and new value as a function of the input shown.
DIFFERENT = {
    "a kink": (
        RAMP + "g * (x > 0)",
        RAMP + "g * (x >= 0)",
        "dx",
        lambda x: (0, 1 if x == 0 else 0),
    ),
    "a far point": (
        defined("x"),
        defined("where(3 * x == 5000.25, 0, x)"),
        "out",
        lambda x: (x, 0 if x == 1666.75 else x),
    ),
    "a default": (SCALED + "{k: 2.0}", SCALED + "{k: 3.0}", "out", lambda x: (2 * x, 3 * x)),
    "swapped inputs": (
        defined("x - y", "x, y"),
        defined("x - y", "y, x"),
        "out",
        lambda y, x: (y - x, x - y),
    ),
    "a flag that was not read": (
        defined("x") + "\nparams: {twice: false}",
        defined("2 * x if twice else x") + "\nparams: {twice: false}",
        "out",
        lambda x, twice: (x, x * (1 + twice)),
    ),
    "one of the outputs": (
        PAIR + "x, sum(x)",
        PAIR + "x, -sum(x)",
        "out[1]",
        lambda x: (sum(x), -sum(x)),
    ),
}


@pytest.mark.parametrize("name", DIFFERENT)
def test_versions_that_differ_get_an_input_with_both_values(name):
    old, new, what, expected = DIFFERENT[name]
    witness = compared(old, new).witness
    values = expected(**{key: ast.literal_eval(x) for key, x in witness.input.items()})
    assert values[0] != values[1]
    assert (witness.of, float(witness.old), float(witness.new)) == (what, *values)


def test_a_difference_below_the_precision_of_floats_is_shown_with_its_digits():
    witness = compared(defined("x / 3"), defined("x * 0.3333333333333333")).witness
    assert witness.old != witness.new


def test_a_value_that_is_lost_is_a_difference():
    witness = compared(defined("x"), defined("x * x / x")).witness
    assert (witness.input, witness.old, witness.new) == ({"x": "0.0"}, "0.0", "nan")


@pytest.mark.parametrize("name", ["a kink", "a far point", "a flag that was not read"])
def test_the_proof_does_not_rest_on_sampling(name, monkeypatch):
    monkeypatch.setattr(comparison, "find_witness", lambda *_: (None, 0))
    assert compared(*DIFFERENT[name][:2]).relation is Relation.UNDECIDED
    assert compared(*DIFFERENT[name][1::-1]).relation is Relation.UNDECIDED


def test_a_difference_that_no_sample_shows_is_not_called_equivalent():
    found = compared(defined("x"), defined("x + 1e-60"))
    assert found.relation is Relation.UNDECIDED
    assert "were not shown to be equal, but" in found.detail


def test_versions_with_no_call_in_common_are_undecided():
    found = compared(defined("x"), defined("x + y", "x, y"))
    assert (found.relation, found.detail) == (
        Relation.UNDECIDED,
        "only one version takes y, which has no default",
    )
