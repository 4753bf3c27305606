"""What the optimiser removes and reuses, and what it must leave alone."""

import numpy as np
import pytest
from rendering import module_of, read_rule

from vjpgen.errors import UserError
from vjpgen.ir.graph import applications
from vjpgen.passes.buffers import reusable_buffers
from vjpgen.passes.program import build_program, split_at_output
from vjpgen.passes.rule_types import types_of


def rule_text(definition, keys=""):
    return f"op: {{inputs: [x, y], params: {{flag: false}}, {keys} definition: {definition!r}}}"


def operations(block):
    return [node.op.name for node in applications(block)]


def overwriting(definition):
    """The operations of the forward that write into an argument."""
    rule = read_rule(rule_text(definition))
    block = build_program(rule).vjp
    forward, later = split_at_output(block)
    ordered = type(block)(block.params, (*forward, *later), block.results)
    chosen = reusable_buffers(ordered, types_of(rule, block), len(forward))
    return sorted(
        node.op.name for node in applications(type(block)((), forward, ())) if node in chosen
    )


def test_a_common_subexpression_is_computed_once():
    program = build_program(read_rule(rule_text("exp(x) * y + exp(x)")))
    assert operations(program.vjp).count("exp") == 1


def test_small_powers_become_products_and_real_conjugates_vanish():
    found = operations(build_program(read_rule(rule_text("x * y", ""))).vjp)
    assert "conj" not in found
    program = build_program(read_rule(rule_text("x**3 + y")))
    assert "power" not in [node.op.name for node in split_at_output(program.vjp)[0]]


def test_the_stateless_backward_skips_an_output_that_it_does_not_read():
    program = build_program(read_rule(rule_text("sin(x) + y")))
    assert "sin" in operations(program.vjp)
    assert "sin" not in operations(program.stateless)


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("exp(x + y)", ["exp"]),
        ("sin(x + y)", []),  # the pullback reads the sum
        ("exp(x) + exp(y)", []),  # neither need have the shape of the result
        ("exp(transpose(x)) + y", []),  # a view of an argument
        ("exp(x + y) if flag else -(x * y)", ["exp", "negative"]),
    ],
)
def test_only_dead_temporaries_of_the_right_shape_are_overwritten(definition, expected):
    assert overwriting(definition) == expected


def test_both_arms_of_a_branch_may_overwrite_the_same_temporary():
    text = "op:\n  inputs: [x]\n  params: {flag: false}\n  definition: |\n"
    module = module_of(text + "    t = x + 1\n    t * 2 if flag else t - 5\n")
    assert "t *= 2" in module.source
    assert "t -= 5" in module.source
    assert (module.forward(1.0, True), module.forward(1.0, False)) == (4, -3)


def test_a_gradient_through_a_real_part_stays_real():
    module = module_of(rule_text("real(x) * y", "complex: true,"))
    assert module.backward(1.0, 1 + 2j, 3 + 4j) == (3, 1)


def test_equal_gradients_get_separate_memory():
    module = module_of("op: {inputs: {x: n, y: n}, definition: exp(x + y)}")
    dx, dy = module.backward(np.ones(2), np.zeros(2), np.zeros(2))
    np.testing.assert_array_equal([dx, dy], np.ones((2, 2)))
    assert not np.shares_memory(dx, dy)


def test_an_output_that_simplifies_to_an_input_is_still_a_new_array():
    x = np.ones(2)
    assert not np.shares_memory(module_of("op: {inputs: [x], definition: x * 1}").forward(x), x)


@pytest.mark.parametrize("definition", ["(x > 0) + (y > 0)", "(x > 0) * (y > 0) + (x < y)"])
def test_adding_masks_is_refused_since_numpy_would_not_count(definition):
    with pytest.raises(UserError, match="booleans"):
        module_of(rule_text(f"x * ({definition})"))
