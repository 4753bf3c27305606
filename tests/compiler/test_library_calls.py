"""A library's call in a compiled function gives what the library gives, and raises as it does."""

import math

import numpy as np
import pytest
import scipy.linalg
import scipy.special
import scipy.stats
from compiled_checks import body
from programs import load
from rightness import WEIGHTS, X3, compiled, original, right

import vjpgen
from vjpgen.generated import layer_norm, multiply, stack

HEAD = """
import math
import numpy as np
import scipy.linalg
import scipy.special
import scipy.stats

def function(x, y=None):
"""
KEEP = np.array([True, False, True])
BYTES = np.array([20, 100, 200], np.uint8)


def function_of(text, folder):
    *lines, last = text.split("; ")
    return load(HEAD + "".join(f"    {x}\n" for x in (*lines, f"return {last}")), folder).function


@pytest.mark.parametrize(
    ("text", "x", "y"),
    [
        ("m = np.zeros(3); np.mean(np.outer(x, x), axis=1, out=m, where=y); m @ x", X3, KEEP),
        ("m = np.ones(3); np.cumsum(x, 0, None, m); np.sin(x, m, where=y); m @ x", X3, KEEP),
        ("np.sum(np.c_[x, 2 * x][0, -1] ** 2)", np.arange(6.0).reshape(1, 2, 3), None),
        ("np.concatenate(x.T) @ np.arange(9.0)", WEIGHTS, None),
        ("x.flatten('F') @ np.arange(9.0) + x.ravel(order='F')[1]", WEIGHTS, None),
        ("np.sum(math.prod([x, x + 1], start=2))", X3, None),
        ("max(x[0], y) * min(y, x[1], key=lambda v: v != v) + min(x[2], y)", X3, math.nan),
        ("max([x[0], y, x[1]]) + min(x[:0], default=x[2])", X3, math.nan),
        ("max([(x[0], 1), (x[1], 0)])[0] + sorted(x, key=lambda v: -v)[0] ** 2", X3, None),
        ("np.sum(np.interp(x * 30, y, y[::-1]))", X3, BYTES),
        ("x[np.r_[tuple(slice(i, i + 1) for i in range(y))]] @ x[1:] + min(*x)", X3, 2),
        ("np.tile(x, y) @ np.arange(6.0)", X3, 2),
        ("scipy.linalg.cho_solve((x, False), y['b'])[0]", WEIGHTS, {"b": [1, 2, 3]}),
        ("np.sum(y**x)", X3 / 2, BYTES),
        ("np.sum(x ** y + scipy.special.xlogy(x, -(y + 1)))", X3, np.int8([-128, -3, -2])),
        ("np.sum(np.power(y, x))", X3, BYTES.astype(np.float16)),
        ("np.einsum('i,j,j->', x, y, y) + np.average(y, weights=x)", X3, BYTES),
        ("np.sum(x ** y['p']) + np.sum(np.outer(y['p'], x))", X3, {"p": [1, 2, 3]}),
        ("t = x * x; np.add.at(t, [0, 0, 2], x[1]); np.add.at(t, y, x[:2]); t @ x", X3, KEEP),
        ("t = x * 1; t.flat[1::2] = x[0, :3]; t.flat[-1] = 5; np.sum(t * x)", WEIGHTS, None),
        ("t = x * 1; np.fill_diagonal(t, x[0, 1:]); np.sum(t * x)", WEIGHTS, None),
        ("x.take([7, -1]) @ np.take(x, [4, -5], 1, mode='wrap')[0]", WEIGHTS, None),
    ],
)
def test_the_value_and_the_gradient_are_the_functions(text, x, y, tmp_path):
    function = function_of(text, tmp_path)
    right(compiled(function, x, y), original(function, x, y))


@pytest.mark.parametrize(
    "text",
    [
        "np.sum(np.float64(x))",
        "float(x[0]) + x[1].item() + math.fabs(x[2]) * -1",
        "x * float(x[1]) * math.exp(x[1])",
        "np.ascontiguousarray(x[1])",
        "np.r_[x, 1.0]",
        "np.float_power(x, 2)",
        "scipy.stats.norm.logpdf(x)",
        "scipy.special.kl_div(x[1] * x[1:], x[1] - 1.5)",
        "y ** x[1]",
        "np.std(x / 1e8) + np.var(x, ddof=len(y) - 2)",
        "np.linspace(x[1], 2.0, len(y))",
        "np.logaddexp.reduce(x)",
    ],
)
def test_the_output_has_the_shape_and_the_dtype_of_the_functions(text, tmp_path):
    function, x = function_of(text, tmp_path), np.float32([1e8, 1, -1e8])
    model, expected = vjpgen.compile(function), function(x, BYTES)
    for got in (model.forward(x, BYTES), model.vjp(x, BYTES)[0]):
        right(got, expected)
        assert np.asarray(got).dtype == np.asarray(expected).dtype


def test_an_array_without_axes_takes_a_tangent():
    model = vjpgen.compile(lambda x: np.sum(x, out=np.zeros(())))
    right(model.jvp(X3, X3), (X3.sum(), X3.sum()))


def test_a_gap_spreads_through_slopes_as_in_numpy():
    x = np.array([1, 2, 4, np.nan, 5, 7, 8])
    np.testing.assert_array_equal(
        vjpgen.compile(lambda x: np.gradient(x)).vjp(x)[0], np.gradient(x)
    )


def test_a_mean_of_halves_does_not_overflow():
    model = vjpgen.compile(lambda x: np.mean(x) + np.mean(x, axis=0)[0])
    assert model.value_and_grad(np.full((3000, 2), 300, np.float16))[0] == 600


@pytest.mark.parametrize("text", ["abs(x) * y", "max(x, x / 2) * y", "np.exp(x) * y"])
def test_a_python_float_widens_an_array_only_as_in_the_function(text, tmp_path):
    function, y = function_of(text, tmp_path), np.float32([1, 2])
    assert vjpgen.compile(function).vjp(2.0, y)[0].dtype == function(2.0, y).dtype


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("np.split(x, 2)[0]", ValueError),
        ("max(x, 2.0)", ValueError),
        ("max(np.outer(x, x))", ValueError),
        ("np.vecdot(x, x[:1])", ValueError),
        ("scipy.special.multigammaln(x, 3)", ValueError),
        ("scipy.stats.dirichlet.logpdf(x / 100, [1.0, 2.0, 3.0])", ValueError),
        ("math.exp(x)", TypeError),
        ("float(x)", TypeError),
        ("math.log(-x[0])", ValueError),
        ("math.exp(1000 * x[0])", OverflowError),
        ("np.sum(x, out=np.zeros(3))", ValueError),
        ("np.copyto(np.zeros(3), np.ones((2, 3)) * x) or x", ValueError),
        ("scipy.linalg.solve(np.eye(3), x * np.inf)", ValueError),
    ],
)
def test_it_raises_what_the_function_raises(text, error, tmp_path):
    function = function_of(text, tmp_path)
    for run in (function, vjpgen.compile(function).forward):
        with pytest.raises(error):
            run(X3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("np.r_[x[0] : x[2] : 5j]", "np.linspace"),
        ("np.mgrid[x[0] : 4, 0:2]", "np.linspace"),
        ("np.ogrid[tuple(slice(0, v, 3j) for v in x)][0]", "np.linspace"),
        ("np.ravel(np.outer(x, x), 'K')", "order"),
        ("np.full_like(x, x[0], shape=(2, 3))", "'shape' is not modelled"),
        ("np.logaddexp.reduce(x, 0, None, None, False, 2.0)", "'initial' is not modelled"),
        ("np.nan_to_num(x, False)", "in place"),
        ("np.interp(1.5, x[::-1], x)", "increasing"),
        ("scipy.stats.beta.cdf(x, 0.0, 2.0)", "needs a > 0"),
        ("np.sum(np.arange(3), initial=x[0])", "dtype"),
        ("np.linalg.norm(x, x[1])", "no gradient in norm: ord"),
        ("np.vecdot(np.outer(x, x), x, axis=0)", "needs axis"),
        ("scipy.stats.multivariate_normal.logpdf(x)", "needs mean"),
    ],
)
def test_what_is_not_modelled_is_refused_by_name(text, cause, tmp_path):
    function = function_of(f"np.sum({text}) + x[1]", tmp_path)
    with pytest.raises((ValueError, TypeError), match=cause):
        compiled(function, X3)


def test_an_argument_is_never_overwritten():
    def function(x, y):
        solved = scipy.linalg.solve_triangular(np.eye(3) * 2, y, 0, False, False, True)
        return np.median(y, None, None, True) * np.sum(x) + solved[0]

    y = np.array([5.0, 0.0, 4.0])
    right((vjpgen.compile(function).grad(X3, y), y), ([4.0, 4.0, 4.0], [5.0, 0.0, 4.0]))


def test_ties_of_pythons_max_split_the_gradient_evenly():
    right(
        compiled(lambda x: max(x[0], x[1], x[2]) + min(x[0], x[1]), np.ones(3))[1],
        [5 / 6, 5 / 6, 1 / 3],
    )


@vjpgen.rule(inputs=["v"])
def doubled_square(v):
    return v * v + 2 * v


@pytest.mark.parametrize("given", [[20, 100, 200], (20, 100, 200), BYTES])
def test_a_rule_takes_lists_and_integers_as_its_module_does(given):
    def function(x, data):
        rows = stack.forward([x, data["v"]])
        return multiply.forward(data["v"], 2) @ x + doubled_square(data["v"]) @ rows[0]

    v = np.array([20.0, 100.0, 200.0])
    right(compiled(function, X3, {"v": given})[1], np.asarray(given) * 2 + v * v + 2 * v)


def test_a_module_computes_in_the_dtype_that_its_inputs_share():
    x, weight = np.float16([300, -400, 100]), np.array([1.0, 2.0, 3.0])
    model = vjpgen.compile(lambda x, weight: layer_norm.forward(x, (3,), weight))
    wide = x.astype(float)
    right(model.forward(x, weight), (wide - wide.mean()) / np.sqrt(wide.var() + 1e-5) * weight)


def test_a_change_of_a_part_does_not_go_over_the_whole_array():
    def function(x, rows):
        total = np.zeros((1000, 3))
        for row in rows:
            np.add.at(total, row, x)
            total.flat[row] = np.take(x, 0)
        return np.sum(total**2)

    source = body(vjpgen.compile(function)).partition("def forward")[2].partition("\ndef ")[0]
    trip = source.partition("for row in")[2]
    assert "add_at(total, " in trip
    assert not any(word in trip for word in ("zeros", "copy", "flatten", "[...]"))


def test_nan_is_taken_as_the_library_takes_it():
    line, x, one = vjpgen.compile(lambda x, xp: np.interp(x, xp, [3.0])), [np.nan, 1], np.ones(1)
    np.testing.assert_array_equal(line.vjp(np.array(x), one)[0], np.interp(x, one, [3.0]))
    with pytest.raises(ValueError, match="increasing"):
        line.vjp(one, one * np.nan)
    solution = vjpgen.compile(lambda q, a: scipy.linalg.solve_sylvester(a, a, q))
    with pytest.raises(ValueError, match="NaN"):
        solution.vjp(np.eye(2), np.eye(2) * np.nan)
