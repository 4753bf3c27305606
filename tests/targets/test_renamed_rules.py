"""What a rule does follows from its formulas, and never from its name."""

import numpy as np
import pytest
from programs import load
from rendering import module_of
from verdicts import report_of

import vjpgen
from vjpgen.generated import relu

X = np.array([-2.0, 0.0, 4.0, -np.inf, np.inf, np.nan])


@pytest.fixture(scope="module")
def copy_of_relu():
    return module_of("""
        op:
          inputs: [input]
          integer: true
          definition: maximum(input, 0)
          backward: {input: g * (out > 0)}
          kinks: {input == 0: 0}
    """)


@pytest.mark.parametrize("seed", [1.0, 0.0, np.inf, np.nan])
def test_a_copy_of_relu_gives_what_relu_gives(copy_of_relu, seed):
    g = np.full_like(X, seed)
    with np.errstate(invalid="ignore"):
        original, copy = (
            [op.forward(X), op.vjp(X)[1](g), op.backward(g, X), *op.jvp(g, X)]
            for op in (relu, copy_of_relu)
        )
    np.testing.assert_array_equal(copy, original)


@pytest.mark.parametrize(
    ("text", "slope"), [("np.sqrt(op.forward(x))", 0.25), ("op.forward(np.log(abs(x)))", 0.25)]
)
def test_what_a_copy_of_relu_discards_adds_nothing(copy_of_relu, text, slope, tmp_path):
    gradients = []
    for op in (relu, copy_of_relu):
        program = load(f"import numpy as np\ndef f(x):\n    return np.sum({text})\n", tmp_path)
        program.op = op
        with np.errstate(all="ignore"):
            gradients.append(vjpgen.compile(program.f).grad(np.array([-0.5, 0.0, 4.0])))
    np.testing.assert_array_equal(gradients, [[0, 0, slope]] * 2)


def test_a_copy_of_stop_gradient_holds_and_its_name_alone_excuses_nothing(tmp_path):
    fields = "inputs: [x], definition: copy(x), backward: zeros_like(x)"
    path = tmp_path / "rules.yaml"
    path.write_text(f"held: {{{fields}, frozen: {{x: 'True'}}}}\nstop_gradient: {{{fields}}}\n")
    rules = vjpgen.load(path)
    assert report_of(rules["held"]).passes
    assert not report_of(rules["stop_gradient"]).passes


@pytest.mark.parametrize("name", ["take", "setitem", "item_of", "power", "flip", "matmul", "pack"])
def test_a_rule_may_have_the_name_of_a_primitive(name):
    op = module_of(f"""
        {name}:
          inputs: [x]
          definition: 1 / (1 + x * x)
          backward: {{x: -2 * g * x * out * out}}
        op:
          inputs: [x]
          definition: {name}(x)
    """)

    def total(x):
        return sum(np.sum(np.where(x > 0, op.forward(x), 0)) for _ in range(len(x)))

    x = np.array([0.5, -1.0, 2.0])
    expected = 3 * np.where(x > 0, -2 * x / (1 + x * x) ** 2, 0)
    np.testing.assert_allclose(vjpgen.compile(total).grad(x), expected)


def test_a_call_that_a_rule_cannot_take_goes_to_the_primitive_of_its_name():
    op = module_of("""
        max: {inputs: [a], definition: 2 * a}
        op: {inputs: {x: n}, definition: "max(x, initial=0)"}
    """)
    assert op.forward([-1.0, -2.0]) == 0
