"""`vjpgen.check` on backwards that are written by hand, and `vjpgen.load`."""

import importlib

import numpy as np
import pytest
from commands import ROOT
from scipy.special import expit

import vjpgen

CASES = ROOT / "tests" / "cases" / "rules"
RULES = {**vjpgen.load(CASES / "correct.yaml"), **vjpgen.load(str(CASES / "refuted.yaml"))}


def summed_to(x, like):
    x = np.broadcast_to(x, np.broadcast_shapes(np.shape(x), like.shape))
    x = x.sum(tuple(range(x.ndim - like.ndim)))
    return x.sum(tuple(i for i, n in enumerate(like.shape) if n == 1), keepdims=True)


def pair(first, second):
    return lambda g, a, b: (summed_to(first(g, a, b), a), summed_to(second(g, a, b), b))


def silu(g, x):
    return g * expit(x) * (1 + x * expit(-x))


def normalised(g, x, eps, kept=1):
    out = x / np.sqrt(np.sum(x * x, -1, keepdims=True) + eps)
    spread = np.sqrt(np.sum(x * x, -1, keepdims=True) + eps * kept)
    return (g - out * np.sum(g * out, -1, keepdims=True)) / spread


def clamped(mask):
    return pair(lambda g, a, b: g * b * mask(a), lambda g, a, b: g * np.minimum(a, 7))


def tied(share):
    def gradient(g, a, b):
        return g * np.where(a == b, share, a > b)

    return pair(gradient, lambda g, a, b: gradient(g, b, a))


# A rule, a right backward, a wrong one, and what the failure says.
KERNELS = [
    ("my_silu", silu, lambda g, x: np.where(x > 20, g * x, silu(g, x)), "derivative is"),
    ("wrong_in_far_branch", silu, lambda g, x: np.where(x > 20, g * x, silu(g, x)), "x = "),
    ("my_silu", silu, lambda g, x: silu(g, x) * x / x, "dx is nan"),
    (
        "my_silu",
        silu,
        lambda g, x: g * (1 + np.exp(-x) + x * np.exp(-x)) / (1 + np.exp(-x)) ** 2,
        "tails=False",
    ),
    (
        "expit",
        lambda g, x: g * expit(x) * expit(-x),
        lambda g, x: g * expit(x) * (1 - expit(x)),
        "true value",
    ),
    ("off_by_a_millionth", lambda g, x: g * np.cos(x), lambda g, x: g * np.cos(x) * 1.000001, "dx"),
    ("clamp_mask_lost", clamped(lambda a: a < 7), clamped(lambda a: 1), "derivative is 0.0"),
    (
        "my_product",
        pair(lambda g, a, b: g * np.conj(b), lambda g, a, b: g * np.conj(a)),
        pair(lambda g, a, b: g * b, lambda g, a, b: g * a),
        "part of d",
    ),
    (
        "my_product",
        pair(lambda g, a, b: g * np.conj(b), lambda g, a, b: g * np.conj(a)),
        lambda g, a, b: (g * np.conj(b), g * np.conj(a)),
        "has shape",
    ),
    (
        "right_only_for_matrices",
        lambda g, x: g - g.mean(-1, keepdims=True),
        lambda g, x: g - g.mean(min(x.ndim - 1, 1), keepdims=True),
        "derivative is",
    ),
    ("epsilon_dropped", normalised, lambda g, x, eps: normalised(g, x, eps, 0), "eps = "),
    (
        "my_huber",
        lambda g, r, delta: g * np.clip(r, -delta, delta),
        lambda g, r, delta: g * (r * (abs(r) < delta) + delta * np.sign(r) * (abs(r) > delta)),
        "is 0.0",
    ),
    ("maximum", tied(0.5), tied(1), "dx"),
]


@pytest.mark.parametrize(("name", "right", "wrong", "message"), KERNELS)
def test_it_tells_right_from_wrong(name, right, wrong, message):
    rule = RULES.get(name, name)
    vjpgen.check(rule, right)
    with pytest.raises(AssertionError, match=f"not the backward of {name} .*\nat ") as failure:
        vjpgen.check(rule, wrong)
    assert message in str(failure.value)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", ["sqrt", "where", "layer_norm", "max", "einsum"])
def test_a_generated_module_passes(name, dtype):
    vjpgen.check(name, importlib.import_module(f"vjpgen.generated.{name}").backward, dtype=dtype)


@vjpgen.rule(inputs=["x"])
def ramp(x):
    return np.maximum(x, 0)


@vjpgen.rule(inputs=["x"])
def scaled_ramp(x, scale=2.0):
    return scale * ramp(x)


def test_a_python_rule_may_use_another_and_takes_any_subgradient():
    for at_zero in (0, 0.3, 1):
        vjpgen.check(scaled_ramp, lambda g, x, scale, h=at_zero: g * scale * np.heaviside(x, h))
    with pytest.raises(AssertionError, match="slopes beside this kink"):
        vjpgen.check(scaled_ramp, lambda g, x, scale: g * scale * np.heaviside(x, 1.5))


def test_the_tails_can_be_left_out():
    vjpgen.check("expit", lambda g, x: g * expit(x) * (1 - expit(x)), tails=False)


def test_a_backward_that_changes_its_arguments_cannot_change_what_is_expected():
    def in_place(g, x):
        x[...] = np.cos(x)
        g *= x
        return g

    vjpgen.check(RULES["off_by_a_millionth"], in_place)


def test_an_exception_is_shown_with_its_input_and_kept_as_the_cause():
    with pytest.raises(AssertionError, match=r"at x = .* it raises ZeroDivisionError") as failure:
        vjpgen.check("exp", lambda g, x: 1 / 0)
    assert isinstance(failure.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("rule", "backward", "error", "message"),
    [
        ("exp", lambda g, x: None, AssertionError, "not an array of numbers"),
        ("add", lambda g, a, b: g, AssertionError, "a gradient for each of x1, x2"),
        ("sofmax", silu, ValueError, "did you mean 'softmax'"),
        (silu, silu, TypeError, "a built-in's name"),
        ("exp", 3, TypeError, "must be callable"),
    ],
)
def test_a_mistake_is_explained(rule, backward, error, message):
    with pytest.raises(error, match=message):
        vjpgen.check(rule, backward)


def centred(g, x, block=None):
    return g - g[..., :block].sum(-1, keepdims=True) / x.shape[-1]


@pytest.mark.parametrize("block", [16, 128, 1024])
def test_a_kernel_that_stops_after_one_block_fails(block):
    with pytest.raises(AssertionError, match="true value is"):
        vjpgen.check(RULES["right_only_for_matrices"], lambda g, x: centred(g, x, block))


def test_a_kernel_may_refuse_strides_but_not_ignore_them():
    def by_memory(g, x):
        return (np.ravel(g, "K") * np.cos(np.ravel(x, "K"))).reshape(x.shape)

    def refusing(g, x):
        assert g.flags.c_contiguous and x.flags.c_contiguous
        return by_memory(g, x)

    vjpgen.check(RULES["off_by_a_millionth"], refusing)
    with pytest.raises(AssertionError, match="in Fortran order"):
        vjpgen.check(RULES["off_by_a_millionth"], by_memory)


@vjpgen.rule(inputs={"x": "n"})
def huber_of_norm(x):
    s = np.sum(x * x)
    return np.where(s <= 2, s, 2 * np.sqrt(2 * s) - 2)


def test_a_boundary_is_met_where_one_entry_alone_would_be_irrational():
    def backward(g, x, inside):
        s = np.sum(x * x)
        return 2 * g * x * (inside(s, 2) + np.where(s > 2, np.sqrt(2 / s), 0))

    vjpgen.check(huber_of_norm, lambda g, x: backward(g, x, np.less_equal))
    with pytest.raises(AssertionError, match=r"is -?0\.0, but the derivative is"):
        vjpgen.check(huber_of_norm, lambda g, x: backward(g, x, np.less))


def test_a_smooth_rule_is_not_said_to_have_a_kink(tmp_path):
    path = tmp_path / "rows.yaml"
    path.write_text("rows: {inputs: {x: n d}, params: {i: {kind: indices}}, definition: 'x[i]'}")

    def loses_repeats(g, x, i):
        dx = np.zeros_like(x)
        dx[i] = g
        return dx

    with pytest.raises(AssertionError, match="but the derivative is"):
        vjpgen.check(vjpgen.load(path)["rows"], loses_repeats)
