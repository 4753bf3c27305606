"""Cases that make one claim are proved once, and no others are taken for each other."""

import pytest
from rendering import read_rule
from verdicts import provers_accept

from vjpgen.passes.program import build_program
from vjpgen.verify.claims import Subject
from vjpgen.verify.verify import verification


def test_a_mean_over_all_axes_is_one_claim_for_every_rank_above_0():
    rule = read_rule("op: {inputs: [x], definition: mean(x * x), backward: 2 * g * x / x.size}")
    found = verification(Subject(build_program(rule)))
    assert len(found.runs) == 5
    assert found.claims <= 2


@pytest.mark.parametrize(
    "fields",
    [
        "definition: mean(x), backward: 'g / x.shape[0]'",
        "definition: mean(x), backward: 'g / x.shape[-1]'",
        "definition: mean(x), backward: 'g / (x.shape[0] * x.shape[1] if x.ndim > 1 else x.size)'",
        "definition: sum(x)**2, backward: '2 * g * sum(x, 0)'",
        "definition: sum(x)**2, backward: '2 * g * sum(x, -1, keepdims=True)'",
        "definition: sum(x) * max(x), backward: 'g * (max(x, 0) + sum(x) * (x == max(x))"
        " / sum(x == max(x)))'",
    ],
)
def test_what_is_right_for_a_vector_alone_is_not_proved(fields):
    assert provers_accept(f"inputs: {{x: n}}, {fields}")
    assert not provers_accept(f"inputs: {{x: ... n}}, {fields}")
