"""`+=`, calls and other statements do what they do in Python, and raise where they raise."""

import sys

import numpy as np
import pytest
from programs import load
from rightness import WEIGHTS, X3, compiled, original, right

import vjpgen
from vjpgen.frontend.reader import read_function
from vjpgen.ir.graph import applications


def function_of(lines, folder):
    body = "".join(f"    {line}\n" for line in lines.split("; "))
    return load(f"import numpy as np\ndef f(x, b):\n{body}", folder).f


@pytest.mark.parametrize(
    "lines",
    [
        "a = x.astype(np.float32); a += b; return a - b",
        "a = np.ones(3, np.float32); a *= x * b; return a",
        "a = [x.astype(np.float32) for _ in b]; a[1] += b; return a[1]",
        "a = {'w': x.astype(np.float32)}; a['w'] -= b; return a['w']",
        "a = np.array(x[0], np.float32); a += b[0]; return a",
        "a = np.float32(x[0]); a += b; return a",
        "a = np.full(3, 100, np.int8); a += np.arange(3) * 20; return a * x",
        "a = np.arange(3); a[1] += 1.5; return a * x",
    ],
)
def test_an_array_keeps_its_dtype_and_a_number_is_rebound(lines, tmp_path):
    f, b = function_of(lines, tmp_path), np.full(3, 2.0**25 + 0.5)
    model = vjpgen.compile(f)
    for got in (model.forward(X3, b), model.vjp(X3, b)[0]):
        np.testing.assert_array_equal(got, f(X3, b), strict=True)


@pytest.mark.parametrize(
    ("lines", "b", "error"),
    [
        ("a = 2 * x; a += b; return np.sum(a**2)", np.ones((3, 1)), ValueError),
        ("a = 2 * x; a *= b; return np.sum(a**2)", np.ones((1, 3)), ValueError),
        ("a = 2 * x; a[1:] += b; return np.sum(a**2)", np.ones((1, 2)), ValueError),
        ("a = [2 * x]; a[0] += b; return np.sum(a[0])", np.ones((2, 3)), ValueError),
        ("a = np.arange(3); a += x; return np.sum(a)", None, TypeError),
        ("a = np.arange(3); a[:2] /= 2; return np.sum(a * x)", None, TypeError),
        ("b += 1; return np.sum(b * x)", np.ones(3, bool), TypeError),
        ("np.linalg.cholesky(b * x); return np.sum(x)", -np.eye(3), np.linalg.LinAlgError),
        ("x[b]; return np.sum(x)", 3, IndexError),
    ],
)
def test_it_raises_where_the_original_does(lines, b, error, tmp_path):
    f = function_of(lines, tmp_path)
    model = vjpgen.compile(f)
    for run in (f, model.forward, model.grad):
        with pytest.raises(error):
            run(X3, b)


@pytest.mark.parametrize(
    "growth", ["out += [h]", "out.extend((h, h * h))", "out = out + [h]", "out += b"]
)
def test_a_list_that_grows_in_a_loop_is_never_joined_anew(growth, tmp_path):
    lines = f"out = []; for h in x:;     {growth}; return np.sum(np.array(out) ** 3)"
    f = function_of("b = [v * v for v in x]; " + lines, tmp_path)
    right(compiled(f, X3, None), original(f, X3, None))
    assert "append" in (source := vjpgen.compile(f).source) and "[*out" not in source


def test_a_long_chain_of_helpers_is_no_recursion(tmp_path):
    text = "import numpy as np\ndef h0(x):\n    return np.sum(x**2)\n"
    text += "def through(f, x):\n    return f(x)\n"
    for i in range(1, 301):
        call = f"through(h{i - 1}, x)" if i % 3 == 0 else f"h{i - 1}(x)"
        text += f"def h{i}(x):\n    return {call}\n"
    limit = sys.getrecursionlimit()
    right(compiled(load(text, tmp_path).h300, X3), (14.0, 2 * X3))
    assert sys.getrecursionlimit() == limit


@pytest.mark.parametrize(
    "lines",
    [
        "return f(x, b)",
        "return x[0] if b < 2 else f(x, b - 1) + f(x, b - 2)",
        "for i in range(2):;     x = f(x, b) if b else x; return x",
    ],
)
def test_recursion_without_a_known_end_is_refused(lines, tmp_path):
    with pytest.raises(vjpgen.CompileError, match="f calls itself"):
        vjpgen.compile(function_of(lines, tmp_path))


def test_only_what_is_inside_errstate_is_marked_quiet():
    def inverse(x):
        return 1 / x

    def f(x):
        y = np.exp(x)
        with np.errstate(divide="ignore"):
            y = np.log(y) + inverse(x)
            with np.errstate(all="warn"):
                y = np.sin(y)
        return y @ WEIGHTS

    nodes = applications(read_function(f)[0].graph)
    assert {x.position.source for x in nodes if x.position.quiet} == {
        "y = np.log(y) + inverse(x)",
        "return 1 / x",
    }


def test_an_assignment_that_nothing_reads_still_raises():
    def f(a):
        _factor = np.linalg.cholesky(a)
        return np.sum(a)

    model = vjpgen.compile(f)
    np.testing.assert_array_equal(model.grad(np.eye(2)), np.ones((2, 2)))
    with pytest.raises(np.linalg.LinAlgError):
        model.grad(-np.eye(2))


def test_errstate_raises_for_the_steps_of_the_function_alone():
    def f(x):
        with np.errstate(all="raise", under="ignore"):
            return np.sum(np.log(x[0]) + np.exp(-1000 * x[0]) + np.sqrt(x[1]))

    model = vjpgen.compile(f)
    np.testing.assert_array_equal(model.grad(np.array([2.0, 0.0])), [0.5, 0])
    for call in (f, model, model.grad):
        with pytest.raises(FloatingPointError):
            call(np.array([0.0, 1.0]))
