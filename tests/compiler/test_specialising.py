"""What is known of the arguments shortens the code, and never changes what it gives."""

import re
import tracemalloc

import numpy as np
import pytest
from commands import vjpgen as run
from compiled_checks import assert_passes_ruff
from rightness import X3, original, right

import vjpgen

MODELS = """import numpy as np

def loss(w, X, y):
    z = X @ w
    return np.mean(np.logaddexp(0, -y * z))

def volatility(theta, r):
    omega, alpha, beta = theta
    var = np.var(r)
    nll = 0.0
    for t in range(1, len(r)):
        var = omega + alpha * r[t - 1] ** 2 + beta * var
        nll += 0.5 * (np.log(var) + r[t] ** 2 / var)
    return nll
"""
DATA = np.sin(np.arange(15.0)).reshape(5, 3)
CALLS = {
    "loss": (["w=d", "X=n d", "y=n"], (X3 / 3, DATA, np.sign(DATA[:, 0] - 0.1)), 40, 261),
    "volatility": (["theta=3", "r=n"], (X3 / 9, DATA.ravel()), 70, 294),
}


def loaded(text):
    namespace = {}
    exec(text, namespace)
    return namespace


def written(name, folder, *options):
    (folder / "models.py").write_text(MODELS)
    result = run(
        "compile", f"{folder / 'models.py'}:{name}", "-o", str(folder / "out.py"), *options
    )
    assert result.exit_code == 0, result.output
    return (folder / "out.py").read_text()


@pytest.mark.parametrize("name", CALLS)
def test_a_file_with_shapes_and_one_function_is_short_and_needs_no_support(name, tmp_path):
    patterns, args, most, _ = CALLS[name]
    shapes = [word for pattern in patterns for word in ("--shape", pattern)]
    text = written(name, tmp_path, "--only", "value_and_grad", *shapes)
    assert len(text.splitlines()) <= most
    assert max(map(len, text.splitlines())) <= 88
    assert re.findall(r"^def (\w+)", text, re.M) == ["value_and_grad"]
    assert_passes_ruff(text)
    function = loaded(text)["value_and_grad"]
    right(function(*args), original(loaded(MODELS)[name], *args))
    assert function(*(x.astype(np.float32) for x in args))[1].dtype == np.float32
    with pytest.raises(ValueError, match="needs"):
        function(args[0][:2], *args[1:])
    with pytest.raises(TypeError, match="plain arrays"):
        function(*args[:-1], np.ma.masked_less(args[-1], 0))


@pytest.mark.parametrize("name", CALLS)
def test_a_file_without_shapes_stays_short(name, tmp_path):
    _, args, _, most = CALLS[name]
    text = written(name, tmp_path)
    assert len(text.splitlines()) <= most
    right(loaded(text)["value_and_grad"](*args), original(loaded(MODELS)[name], *args))


def smooth(x, scale):
    return np.sum(np.tanh(x * scale) ** 2)


def test_the_text_depends_on_kinds_ranks_and_dtypes_and_never_on_sizes():
    model = vjpgen.compile(smooth)
    text = model.source_for(X3, 2.0)
    assert text == model.source_for(np.ones(7), 0.5)
    others = model.source, model.source_for(DATA, X3), model.source_for(np.float32(X3), 2.0)
    assert text not in others
    for x in (np.ones(1), np.arange(9.0)):
        right(loaded(text)["value_and_grad"](x, 0.3), original(smooth, x, 0.3))


def test_one_model_takes_arguments_of_any_kinds_in_turn():
    model = vjpgen.compile(smooth)
    for x, scale in [
        (X3, 2.0),
        (DATA, X3),
        (X3, DATA),
        (DATA[:1], DATA),
        (DATA, DATA[:1]),
        (X3, 2),
    ]:
        right(model.value_and_grad(x, scale), original(smooth, x, scale))
    value, gradient = model.value_and_grad(np.float32(X3), 0.25)
    assert value.dtype == gradient.dtype == np.float32


def through_a_transpose(X):
    return sum(np.sum(X.T[:, t] ** 2) for t in range(len(X)))


def through_a_slice_and_a_reshape(X):
    return sum(X[1:][t] @ X.reshape(-1, 2, 32)[t].ravel() for t in range(len(X) - 1))


def taken(X):
    return sum(np.sum(np.take(X, t, axis=0) ** 2) for t in range(len(X)))


def added_at(X):
    bins = np.zeros(X.size)
    for t in range(len(X)):
        np.add.at(bins, np.arange(64) * t, X[t])
    return np.sum(bins**2)


def floored(X):
    s = X[0, 1] * np.ravel(X)
    for t in range(0, len(s), 64):
        s[t] = max(s[t], X[0, 0])
    return np.sum(s**2)


def assigned_through_a_row(X):
    a = X * 1.0
    for t in range(1, len(a)):
        a[t][0] = np.tanh(a[t - 1][0]) * a[t][1]
    return np.sum(a**2)


def stencil(X):
    u = X.copy()
    for _ in range(3):
        u[1:-1] += 0.1 * np.sin(u[2:] - u[:-2])
    return np.sum(u**2)


def through_windows_and_pieces(X):
    total = 0.0
    for t in range(len(X)):
        total += np.lib.stride_tricks.sliding_window_view(X.ravel(), 2)[t].prod()
        total += np.split(X, 2, axis=1)[0][t, 0] * np.broadcast_to(X, (2, *X.shape))[1, t, 0]
    return total


LOOPS = [through_a_transpose, through_a_slice_and_a_reshape, taken, added_at, floored]
LOOPS += [assigned_through_a_row, stencil, through_windows_and_pieces]


@pytest.mark.parametrize("function", LOOPS)
def test_a_loop_over_parts_keeps_no_whole_array_for_each_trip(function):
    rng, model = np.random.default_rng(0), vjpgen.compile(function)
    X, direction = rng.normal(size=(2, 100, 64))
    slope = (function(X + 1e-6 * direction) - function(X - 1e-6 * direction)) / 2e-6
    for gradient in (model.grad, model._module["grad"], lambda X: model.vjp(X)[1](1.0)):
        right(np.vdot(gradient(X), direction), slope, rtol=1e-5)
        tracemalloc.start()
        gradient(X)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak < 15 * X.nbytes


def test_a_python_complex_times_a_float64_is_a_python_complex():
    def spectrum(x):
        return abs(sum(np.exp(-1j * k * x[0]) for k in range(3)))

    right(vjpgen.compile(spectrum).value_and_grad(X3), original(spectrum, X3))
