"""Derived backwards: loops, branches, `where`, and the derivative of a backward."""

import operator

import differences
import mpmath
import numpy as np
import pytest
from differences import draw
from rendering import module_of, read_rule

from vjpgen.errors import UserError
from vjpgen.ir.interpret import Machine
from vjpgen.ir.liveness import prune
from vjpgen.ir.primitives import PRIMITIVES
from vjpgen.registry.registry import built_in_rules
from vjpgen.transforms.adjoint import tangent_graph
from vjpgen.transforms.inline import inline
from vjpgen.transforms.reverse import differentiate

RECURRENCE = """
op:
  inputs: [x, w]
  params: {steps: 3}
  definition: |
    h = x
    for step in %s:
        h = tanh(h * w + x / (step + 1))
    h
"""


@pytest.mark.parametrize("steps", [0, 1, 5])
@pytest.mark.parametrize("items", ["range(steps)", "reversed(range(steps))"])
def test_a_loop_stays_a_loop_and_has_the_complex_step_derivative(items, steps):
    def recurrence(x, w):
        h = x
        for step in eval(items, {"steps": steps}):
            h = np.tanh(h * w + x / (step + 1))
        return h

    module, rng = module_of(RECURRENCE % items), np.random.default_rng(0)
    assert "for step in" in module.source.partition("def vjp")[2]
    x, w, g = draw(rng, (2, 3)), draw(rng, (3,)), draw(rng, (2, 3))
    dx = g * recurrence(x + 1e-30j, w).imag / 1e-30
    dw = np.sum(g * recurrence(x, w + 1e-30j).imag / 1e-30, axis=0)
    out, pullback = module.vjp(x, w, steps)
    np.testing.assert_allclose(out, recurrence(x, w), rtol=1e-14)
    for found in (pullback(g), pullback(g), module.backward(g, x, w, steps)):
        np.testing.assert_allclose(found[0], dx, rtol=1e-12)
        np.testing.assert_allclose(found[1], dw, rtol=1e-12)
    np.testing.assert_allclose(module.backward(g, x, w, steps, wrt="w"), dw, rtol=1e-12)


def test_a_loop_keeps_float32():
    x = np.ones(3, np.float32)
    out, pullback = module_of(RECURRENCE % "range(steps)").vjp(x, x)
    assert {array.dtype for array in (out, *pullback(x))} == {x.dtype}


class OnArrays(Machine):
    """Runs a graph as it is, with neither the optimiser nor the printer."""

    def apply(self, name, args):
        own = {"dtype": np.result_type, "cotangent": lambda g, *_: g, "getitem": operator.getitem}
        if name in own:
            return own[name](*args)
        primitive = PRIMITIVES[name]
        parameters = list(primitive.signature.parameters.values())
        if parameters[-1].kind is parameters[-1].VAR_POSITIONAL:
            return primitive.implementation()(*args[:-1], *args[-1])
        required = sum(x.default is x.empty for x in parameters)
        given = {x.name: arg for x, arg in zip(parameters[required:], args[required:], strict=True)}
        return primitive.implementation()(*args[:required], **given)


def hessian_times(rule, args, g, direction):
    """Differentiate the output's tangent, as a function of the first input."""
    first = tangent_graph(rule)
    second = inline(differentiate(prune(first, first.results[1:]), wrt=[0]))
    others = [np.zeros_like(x) for x in args[1 : len(rule.inputs)]]
    return OnArrays().run(second, [*args, direction, *others, g])[1]


def mp_softmax(x):
    return [mpmath.exp(entry) / sum(map(mpmath.exp, x)) for entry in x]


def mp_recurrence(x):
    h = list(x)
    for step in range(3):
        h = [mpmath.tanh(a / 2 + b / (step + 1)) for a, b in zip(h, x, strict=True)]
    return h


def mp_masked(x):
    return [entry * mpmath.log(entry) if entry > 0 else entry**3 for entry in x]


@pytest.mark.parametrize(
    ("rule", "more", "function"),
    [
        ("tanh", [], lambda x: list(map(mpmath.tanh, x))),
        ("softmax", [None], mp_softmax),
        (RECURRENCE % "range(steps)", [np.array(0.5), 3], mp_recurrence),
        ("op: {inputs: [x], definition: 'where(x > 0, x * log(x), x**3)'}", [], mp_masked),
        (
            """op: {inputs: [x], definition: 'einsum("i,j,j->i", x, x, x)'}""",
            [],
            lambda x: [entry * sum(other**2 for other in x) for entry in x],
        ),
    ],
    ids=["tanh", "softmax", "loop", "where", "einsum"],
)
def test_a_backward_differentiates_a_second_time(rule, more, function):
    x, g, direction = np.array([[0.7, -0.4, 1.3], [1.0, -2.0, 0.5], [0.3, 0.0, -1.1]])

    def loss(*x):
        return mpmath.fdot(g.tolist(), function(x))

    units = np.eye(3, dtype=int)
    with mpmath.workdps(40):
        hessian = [[float(mpmath.diff(loss, x, (i + j).tolist())) for i in units] for j in units]
    with np.errstate(invalid="ignore"):
        found = hessian_times(
            built_in_rules().get(rule) or read_rule(rule), [x, *more], g, direction
        )
    np.testing.assert_allclose(found, hessian @ direction, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("where(x > 0, log(x), 0)", [0, 0, 0.25]),
        ("where(x > 0, sqrt(x) * x, x)", [1, 1, 3]),
        ("where(x != 0, 1 / x, 0)", [-1, 0, -1 / 16]),
        ("where(x > 0, 1, exp(1000 * x))", [0, 1000, 0]),
    ],
)
def test_the_side_that_where_rejects_contributes_exactly_zero(definition, expected):
    module = module_of(f"op: {{inputs: [x], definition: '{definition}'}}")
    np.testing.assert_allclose(module.backward(np.ones(3), [-1.0, 0.0, 4.0]), expected, rtol=1e-15)


def test_a_rule_is_differentiated_through_another_rules_named_values():
    module = module_of("""
        gate:
          inputs: [a, b]
          params: {swap: false}
          definition: a * expit(b) if swap else b * expit(a)
          forward: |
            passed, opening = (a, expit(b)) if swap else (b, expit(a))
            passed * opening
          backward: |
            through, across = g * opening, g * out * (1 - opening)
            (through, across) if swap else (across, through)
        op:
          inputs: [x, y]
          params: {swap: false}
          definition: gate(gate(x, y, swap), x, not swap)
    """)
    rng = np.random.default_rng(0)
    x, y, g = draw(rng, (2, 1)), draw(rng, (3,)), draw(rng, (2, 3))
    references = {
        True: lambda x, y: x / (1 + np.exp(-x / (1 + np.exp(-y)))),
        False: lambda x, y: y / (1 + np.exp(-x)) ** 2,
    }
    for swap, reference in references.items():
        for index, found in enumerate(module.vjp(x, y, swap)[1](g)):
            expected = differences.gradient(reference, [x, y], index, g)
            np.testing.assert_allclose(found, expected, rtol=1e-8)


@pytest.mark.parametrize("definition", ["arange(x)", "x * eye(x)"])
def test_an_operation_without_a_rule_is_an_error_and_never_a_zero(definition):
    with pytest.raises(UserError, match="no gradient rule"):
        module_of(f"op: {{inputs: [x], definition: '{definition}'}}")


def test_a_rule_or_its_arguments_may_have_the_names_of_primitives_that_it_does_not_use():
    module = module_of("""
        stack: {inputs: [x], definition: abs(x), backward: "g * where(x < 0, -1, 1)"}
        op:
          inputs: [dot, add_at]
          params: {tangents: 2.0}
          definition: stack(dot) * add_at * tangents
    """)
    assert module.backward(1.0, 0.0, 3.0) == (6, 0)
    assert module.jvp((1.0, None), 0.0, 3.0) == (0, 6)


def test_a_backward_that_cannot_be_transposed_leaves_a_jvp_that_says_so():
    module = module_of("op: {inputs: [x], definition: x, backward: g + sum(arange(g - g))}")
    assert module.backward(2.5, 1.0) == 2.5
    with pytest.raises(NotImplementedError, match="op has no forward mode"):
        module.jvp(1.0, 1.0)
