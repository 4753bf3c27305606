"""What a compiled function promises about its results."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from commands import vjpgen as run_command
from compiled_checks import body, check
from programs import load
from scipy.special import expit

import vjpgen
from vjpgen.generated import add, layer_norm, softmax, solve_triangular

RNG = np.random.default_rng(0)
DATA, LABELS, W = RNG.normal(size=(6, 3)), RNG.choice([-1.0, 1.0], 6), RNG.normal(size=3)


def logistic(w, b, X, y, l2=0.1):
    z = X @ w + b
    return np.mean(np.logaddexp(0, -y * z)) + l2 * np.sum(w**2)


def by_hand(w, b, X, y, l2=0.1):
    dz = -y * expit(-y * (X @ w + b)) / len(y)
    return X.T @ dz + 2 * l2 * w, dz.sum()


MODEL = vjpgen.compile(logistic, wrt=("w", "b"))


@pytest.mark.parametrize("count", [1, 2, 6])
def test_one_compilation_serves_any_sizes(count):
    args = W[:count], 0.5, DATA[:count, :count], LABELS[:count]
    value, gradients = MODEL.value_and_grad(*args, l2=0.3)
    assert value == pytest.approx(logistic(*args, l2=0.3))
    for found, expected in zip(gradients, by_hand(*args, l2=0.3), strict=True):
        np.testing.assert_allclose(found, expected)


def test_wrt_chooses_gradients_and_a_single_name_gives_a_bare_one():
    args, (dw, db) = (W, 0.5, DATA, LABELS), by_hand(W, 0.5, DATA, LABELS)
    np.testing.assert_allclose(vjpgen.compile(logistic).grad(*args), dw)
    np.testing.assert_allclose(vjpgen.compile(logistic, "b").grad(*args), db)
    np.testing.assert_allclose(vjpgen.compile(logistic, ["w"]).grad(*args), [dw])
    np.testing.assert_allclose(MODEL.backward(2.0, *args, wrt="b"), 2 * db)
    np.testing.assert_allclose(MODEL.vjp(*args, wrt=(1, "w"))[1](1.0)[1], dw)


def test_a_gradient_has_its_inputs_dtype():
    singles = [x.astype(np.float32) for x in (W, DATA, LABELS)]
    value, (dw, db) = MODEL.value_and_grad(singles[0], 0.5, *singles[1:])
    assert (value.dtype, dw.dtype, db.dtype) == (np.float32, np.float32, np.float64)
    assert MODEL.grad(singles[0], 0.5, DATA, LABELS)[0].dtype == np.float32
    dw, db = MODEL.grad([1, 0, 2], 1, DATA.tolist(), LABELS)
    assert dw.dtype == db.dtype == np.float64
    np.testing.assert_allclose(dw, by_hand(np.array([1, 0, 2]), 1, DATA, LABELS)[0])


def test_gradients_share_memory_with_nothing():
    g, model = np.ones(3), vjpgen.compile(lambda a, b, c: a + b + c["k"][::-1], ("a", "b", "c"))
    da, db, dc = model.backward(g, W, W, {"k": W})
    arrays = [g, W, da, db, dc["k"]]
    assert not any(np.shares_memory(x, y) for i, x in enumerate(arrays) for y in arrays[:i])
    assert not np.shares_memory(model.jvp((g, None, None), W, W, {"k": W})[1], g)


def test_each_of_several_outputs_has_its_own_cotangent():
    def three(x):
        shared = np.exp(x)
        return shared, shared * x, [np.log(x).sum(), x[0]]

    check(three, W**2)
    model, x = vjpgen.compile(three), np.array([0.0, 1.0])
    with np.errstate(divide="ignore"):  # the output without a cotangent has an infinite slope
        np.testing.assert_allclose(model.backward((None, np.ones(2), None), x), np.exp(x) * (1 + x))


def test_complex_values_get_code_of_their_own():
    z = W + 1j * W[::-1]
    check(lambda z, c: np.sum(np.abs(np.exp(z * c) @ z)), z, z[0])
    check(lambda x, c: np.sum(np.abs(x * c["k"] + 1)), W, {"k": z})
    check(lambda x: np.exp(1j * x).imag * np.conj(x * 2j), W)
    with pytest.raises(TypeError, match="logaddexp"):
        MODEL.grad(z, 0.5, DATA, LABELS)


def test_the_second_derivative_is_right_where_a_cotangent_is_zero():
    assert vjpgen.compile(lambda x: (np.sqrt(x) - 1) ** 2).hvp(1.0, 1.0) == pytest.approx(0.5)
    masked = vjpgen.compile(lambda x: np.where(x > 0, (np.sqrt(x) - 1) ** 2, 0).sum())
    np.testing.assert_allclose(masked.hvp(np.ones(2), np.array([1.0, -1.0])), [0.5, 0])


def overwritten(x):
    y = np.log(x)
    y[x <= 0] = 0
    return y.sum()


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.sum(np.where(x > 0, np.log(x), 0)),
        lambda x: np.sum(np.log(x)[x > 0]),
        lambda x: np.sum(np.maximum(np.log(np.abs(x) * (x > 0)), -9)),
        overwritten,
    ],
)
def test_what_is_discarded_contributes_exactly_zero(function):
    with np.errstate(all="ignore"):
        found = vjpgen.compile(function).grad(np.array([-1.0, 0.0, 4.0]))
    np.testing.assert_array_equal(found, [0, 0, 0.25])


def skipping_gaps(w, X):
    total = 0.0
    for row in X:
        term = np.tanh(row @ w) ** 2
        if not np.isnan(term):
            total += term
    return total


@pytest.mark.parametrize(
    "loss",
    [
        lambda w, X: np.sum(np.where(np.isnan(X).any(1), 0, np.tanh(X @ w) ** 2)),
        lambda w, X: np.sum(np.where(X[:, 1] < 9, np.tanh(np.einsum("ij,j", X, w)) ** 2, 0)),
        lambda w, X: np.sum((np.tanh(X @ w) ** 2)[np.isfinite(X).all(1)]),
        skipping_gaps,
    ],
)
def test_missing_data_that_is_left_out_gives_no_nan(loss):
    t, gaps = np.tanh(DATA @ W), np.vstack([DATA, [1, np.nan, 2]])
    np.testing.assert_allclose(vjpgen.compile(loss).grad(W, gaps), DATA.T @ (2 * t * (1 - t * t)))


def test_an_overflow_that_is_replaced_gives_no_nan():
    def softplus(x):
        y = np.log1p(np.exp(x))
        y[x > 30] = x[x > 30]
        return y.sum()

    with np.errstate(over="ignore"):
        found = vjpgen.compile(softplus).grad(np.array([0.0, 1000.0]))
    np.testing.assert_array_equal(found, [0.5, 1])


def test_shapes_drop_the_tests_of_ranks_and_are_checked():
    shapes = {"w": "d", "b": "", "X": "n d", "y": "n", "l2": ""}
    model = vjpgen.compile(logistic, ("w", "b"), shapes=shapes)
    assert "X.T @ dz" in body(model)
    assert "ndim" not in body(model)
    for found, expected in zip(
        model.grad(W, 0.5, DATA, LABELS), by_hand(W, 0.5, DATA, LABELS), strict=True
    ):
        np.testing.assert_allclose(found, expected)
    with pytest.raises(ValueError, match=r"y has shape \(1,\), but must be \(n\) with n = 6"):
        model.grad(W, 0.5, DATA, LABELS[:1])


def test_generated_modules_may_be_called():
    def network(x, a, axis):
        y = layer_norm.forward(x, x.shape[-1], weight=x[0], eps=0.1)
        return np.sum(solve_triangular.forward(a, softmax.forward(y, axis).T, lower=True) ** 2)

    check(network, DATA, DATA[:3] + 3 * np.eye(3), -1)


@vjpgen.rule(inputs=["x"])
def twice(x):
    return x * 2


def test_a_rule_takes_what_is_a_list_only_at_run_time():
    def loss(x):
        items = list(x) if x[0] > -9 else x
        return np.sum(np.sin(add.forward(items, items)) + twice(items) ** 2)

    value, gradient = vjpgen.compile(loss).value_and_grad(W)
    np.testing.assert_allclose(value, np.sum(np.sin(2 * W) + 4 * W**2))
    np.testing.assert_allclose(gradient, 2 * np.cos(2 * W) + 8 * W)


@vjpgen.rule(inputs=["x"], domain="beta > 0")
def soft_ramp(x, beta=1.0):
    return np.logaddexp(0, beta * x) / beta


@soft_ramp.backward
def _(g, x, beta):
    return g * expit(beta * x)


@vjpgen.rule(inputs=["x"])
def wrong(x):
    return np.sin(x)


@wrong.backward
def _(g, x):
    return -g * np.cos(x)


def test_a_python_rule_may_be_called_once_it_is_proved():
    model = check(lambda x, beta: np.sum(soft_ramp(x, beta) * soft_ramp(x, x[0] ** 2)), W, 2.0)
    with pytest.raises(ValueError, match="needs beta > 0"):
        model.grad(W, -1.0)
    np.testing.assert_allclose(
        pickle.loads(pickle.dumps(model)).hvp(W, W, 2.0), model.hvp(W, W, 2.0)
    )
    with pytest.raises(vjpgen.CompileError, match="wrong: refuted"):
        vjpgen.compile(lambda x: np.sum(wrong(x)))


@vjpgen.rule(inputs={"x": "n"})
def shrunk(x):
    for _ in range(2):
        x = x + np.sum(x**2) ** 0.5
    return x


def test_a_python_rule_with_a_root_in_a_loop_has_a_gradient_at_zero():
    model = check(lambda x: np.sum(shrunk(x) ** 2), W)
    np.testing.assert_array_equal(model.grad(0 * W), 0 * W)


def lifted(x):
    return np.sum((x + np.sqrt(np.sum(x**2))) ** 2)


def lifted_in_turn(x):
    total = x[0]
    for entry in x:
        total = total + entry * np.sqrt(total**2 + entry**2)
    return total - x[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("function", [lifted, lifted_in_turn])
def test_the_slope_that_is_dropped_at_a_root_of_zero_does_not_warn(function):
    model = check(function, W)
    np.testing.assert_array_equal(model.grad(0 * W), 0 * W)
    assert model.jvp(W, 0 * W)[1] == 0
    assert np.isfinite(model.hvp(W, 0 * W)).all()


@vjpgen.rule(inputs=["x"], frozen={"x": "True"})
def held_double(x):
    return 2 * x


@held_double.backward
def _(g, x):
    return np.zeros_like(x)


def test_a_rule_whose_input_is_frozen_keeps_its_value():
    value, gradient = vjpgen.compile(lambda x: np.sum(x * held_double(x))).value_and_grad(W)
    np.testing.assert_allclose([value, *gradient], [2 * W @ W, *(2 * W)])


def test_a_module_of_the_users_may_be_called_without_its_rule_file(tmp_path, monkeypatch):
    rules = tmp_path / "rules.yaml"
    rules.write_text(
        "kink: {inputs: [x], definition: abs(x), backward: 'g * where(x < 0, -1, 1)'}\n"
        "tanh: {inputs: [x], params: {k: 2.0}, definition: kink(x) * k}\n"
    )
    assert run_command("gen", str(rules), "-o", str(tmp_path / "own_ops")).exit_code == 0
    rules.unlink()
    monkeypatch.syspath_prepend(tmp_path)
    source = "from own_ops import tanh\ndef f(x):\n    return tanh.forward(x, k=3).sum()\n"
    model = vjpgen.compile(load(source, tmp_path).f)
    np.testing.assert_array_equal(model.grad(np.array([-1.0, 0.0])), [-3, 3])


def test_a_pickle_runs_with_numpy_alone_and_can_still_build_more():
    script = """if True:
        import pickle, sys
        grad, model, args = pickle.load(sys.stdin.buffer)
        first = grad(*args)
        assert not {"sympy", "black", "jinja2", "scipy"} & set(sys.modules)
        pickle.dump((first, model.hvp(args[:2], *args)), sys.stdout.buffer)
    """
    args = W, 0.5, DATA, LABELS
    sent = pickle.dumps((MODEL.grad, MODEL, args))
    done = subprocess.run(
        [sys.executable, "-c", script], input=sent, capture_output=True, check=True
    )
    first, second = pickle.loads(done.stdout)
    np.testing.assert_array_equal(first[0], MODEL.grad(*args)[0])
    np.testing.assert_array_equal(second[0], MODEL.hvp(args[:2], *args)[0])
    assert pickle.loads(pickle.dumps(softmax.vjp)) is softmax.vjp


def test_threads_may_share_a_compiled_function():
    model = vjpgen.compile(logistic)

    def both(scale):
        args = W * scale, 0.5, DATA, LABELS
        return model.jvp(W, *args)[1], model.grad(*args), by_hand(*args)[0]

    with ThreadPoolExecutor(8) as pool:
        for tangent, found, expected in pool.map(both, np.linspace(0, 1, 400)):
            np.testing.assert_allclose(found, expected)
            assert tangent == pytest.approx(expected @ W)


@pytest.mark.parametrize("shapes", [{"a": "n", "b": "n"}, {"a": "2"}])
def test_declared_sizes_are_checked_where_numpy_would_broadcast(shapes):
    def inner(a, b):
        return np.sum(a * b)

    model = vjpgen.compile(inner, shapes=shapes)
    assert model.grad(np.ones(2), np.arange(2.0)).tolist() == [0, 1]
    with pytest.raises(ValueError, match="has shape"):
        model.grad(np.ones(1), np.ones(3))
