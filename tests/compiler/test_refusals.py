"""What cannot be compiled gets its file, line and source line, and a way out."""

import numpy as np
import pytest
import scipy.sparse
from programs import load

import vjpgen

X = np.array([[0.3, -1.2], [0.8, 1.7]])
TEMPLATE = (
    "import numpy as np\nDATA = np.ones(2)\nRNG = np.random.default_rng()\ndef f(x, n=2):\n{}\n"
)


def function_of(lines, folder):
    return load(TEMPLATE.format("\n".join(f"    {line}" for line in lines)), folder).f


@pytest.mark.parametrize(
    ("lines", "at", "advice"),
    [
        (["import scipy.special", "return scipy.special.struve(1, x)"], 1, "struve has no"),
        (["return np.var(x, mean=x)"], 0, "'mean'"),
        (["with open('f') as file:", "    return x.sum()"], 0, "vjpgen.opaque"),
        (["return (yield x)"], 0, "let it stand alone"),
        (["kinds = {1, 2}", "kinds.add(n)", "return x"], 1, "a = a | {item}"),
        (["global DATA", "return x.sum()"], 0, "pass the value in"),
        (["return np.sum(x) + nn"], 0, "`nn` is not defined"),
        (["return np.summ(x)"], 0, "did you mean 'sum'?"),
        (["return x.summ()"], 0, "did you mean 'sum'?"),
        (["y = x * 2", "y.partition(1)", "return y[0]"], 1, "assign a new value"),
        (["y = x * 2", "np.random.shuffle(y)", "return y[0]"], 1, "assign to an index"),
        (["y = np.exp(x)", "y[[0]][0] = 1", "return y.sum()"], 1, "a[i, j]"),
        (["DATA[0] = x[0, 0]", "return DATA.sum()"], 0, "lives outside the function"),
        (["return np.sum(x * RNG.random())"], 0, "pass it as an argument"),
        (["return n(x)"], 0, "functools.partial"),
        (["return x.sum() if n == 0 else f(x, n - 1)"], 0, "write it as a loop"),
        (["y = [x]", "for v in y:", "    y.append(v)", "return y[0]"], 1, "loop over a range"),
        (["z = zip(x, x)", "a = list(z)", "return list(z)[0][0]"], 2, "used up"),
        (["y = np.exp(x)", "y.cumsum(0, None, y)", "return y[0]"], 1, "assign a new value"),
        (["return np.einsum(x, [0, 1], x, [0, 1])"], 0, "as a string"),
        (["return [a for a, b in zip(x, *x)]"], 0, "write zip(*[a, *rows])"),
        (["return x * isinstance(x)"], 0, "needs more arguments"),
        (["import heapq", "y = [x[0, 0]]", "heapq.heappush(y, 1)", "return y[0]"], 2, "a tuple"),
        (["import operator", "y = x * 2", "operator.iadd(y, 1)", "return y * y"], 2, "outside"),
        (["x.scale = 2", "return x.sum()"], 0, "use a variable"),
        (["a, b = x, x, x", "return a"], 0, "3 values cannot fill 2 names"),
    ],
)
def test_an_error_has_the_place_the_line_and_a_way_out(lines, at, advice, tmp_path):
    with pytest.raises(vjpgen.CompileError) as caught:
        vjpgen.compile(function_of(lines, tmp_path)).vjp(X, 20)
    first, quoted = str(caught.value).splitlines()[:2]
    assert first.startswith(f"{tmp_path / 'program.py'}:{5 + at}:")
    assert advice in first
    assert quoted.strip() == lines[at].strip()


@pytest.mark.parametrize(
    "lines",
    [
        ["y, z = x * 2, x * 3", "w = y[0] if len(x) else z[0]", "w *= 2", "return np.sum(y * z)"],
        ["y = np.exp(x)", "top = max([y[0], y[1]], key=np.size)", "top *= 2", "return np.sum(y)"],
        ["kept = [x[0] * 1] * len(x)", "kept[0] += 1", "return np.prod(kept)"],
    ],
)
def test_sharing_that_depends_on_ranks_is_right_for_numbers_and_refused_for_rows(lines, tmp_path):
    function = function_of(lines, tmp_path)
    model = vjpgen.compile(function)
    assert model.forward(X[0]) == pytest.approx(function(X[0].copy()))
    with pytest.raises(ValueError, match=r"\.copy\(\)|comprehension"):
        model.grad(X)


def test_an_argument_that_is_changed_must_not_overlap_another():
    def shifted(a, b):
        a += 1
        return np.sum(a * b)

    with pytest.raises(ValueError, match="a is changed in place"):
        vjpgen.compile(shifted).grad(X, X.T)


def test_an_integer_array_may_not_swallow_a_value_with_a_gradient():
    def rounded(x):
        y = np.array([0, 0])
        y[0] = x[0]
        return np.sum(y * x)

    for function in (
        rounded,
        lambda x: np.full_like(np.arange(2), x[0]).sum(),
        lambda x: np.pad(np.arange(2), 1, constant_values=x[0]).sum(),
    ):
        with pytest.raises(TypeError, match="would round"):
            vjpgen.compile(function).grad(X[0])


def test_an_input_that_nothing_depends_on_is_an_error_unless_allowed():
    def loss(w, b, unread):
        return np.sum(w**2) + np.argmax(b) + np.sum(w[b > 0])

    with pytest.raises(vjpgen.CompileError, match=r"differentiably on b, unread; .*allow_unused"):
        vjpgen.compile(loss, ("w", "b", "unread"))
    _, db, zeros = vjpgen.compile(loss, ("w", "b", "unread"), allow_unused=True).grad(X, X, [X, 1])
    np.testing.assert_array_equal([db, zeros[0]], np.zeros((2, 2, 2)))


def test_an_output_that_depends_on_no_input_takes_no_cotangent():
    def both(w, labels):
        return {"loss": np.sum(w**2), "hits": np.mean(np.argmax(w, 1) == labels)}

    with pytest.raises(ValueError, match="'hits' must be None, since it does not depend on w"):
        vjpgen.compile(both).backward({"loss": 1.0, "hits": 1.0}, X, [0, 1])
    for model, g in [
        (vjpgen.compile(both), {"loss": 1.0}),
        (vjpgen.compile(both, allow_unused=True), {"loss": 1.0, "hits": 1.0}),
    ]:
        np.testing.assert_array_equal(model.backward(g, X, [0, 1]), 2 * X)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"wrt": "wieghts"}, "did you mean 'weights'?"),
        ({"wrt": ()}, "at least one"),
        ({"wrt": ("weights", 0)}, "none twice"),
        ({"shapes": {"z": "n"}}, "'z', which is no parameter"),
        ({"shapes": {"weights": "n, d"}}, "as in 'n d'"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(vjpgen.CompileError) as caught:
        vjpgen.compile(lambda weights: np.sum(weights), **options)
    assert cause in str(caught.value)


def test_source_that_is_missing_or_out_of_date_is_never_guessed(tmp_path):
    with pytest.raises(vjpgen.CompileError, match="cannot be found"):
        vjpgen.compile(eval("lambda x: 2 * x"))
    function = function_of(["return np.sum(x * n)"], tmp_path)
    path = tmp_path / "program.py"
    path.write_text(path.read_text().replace("x * n", "x ** n"))
    with pytest.raises(vjpgen.CompileError, match="has changed since f was defined"):
        vjpgen.compile(function)


@pytest.mark.parametrize(
    ("w", "data", "cause"),
    [
        (X, np.ma.masked_array(X), "MaskedArray"),
        (scipy.sparse.csr_array(X), X, "w is sparse"),
        ([X, X], X, "w is used as one array"),
    ],
)
def test_an_argument_on_which_arithmetic_means_something_else_is_refused(w, data, cause):
    with pytest.raises(TypeError, match=cause):
        vjpgen.compile(lambda w, data: np.sum(data * w)).grad(w, data)


def test_a_sparse_matrix_is_kept_out_of_elementwise_arithmetic_wherever_it_comes_from():
    S = scipy.sparse.csr_matrix(X)
    for function in (
        lambda W, data: np.sum(np.maximum(S, W)),
        lambda W, data: np.sum(np.maximum(scipy.sparse.csr_matrix(X), W)),
        lambda W, data: np.sum(np.maximum(data @ data, W)),
    ):
        with pytest.raises(TypeError, match="in `@`"):
            vjpgen.compile(function).grad(X, S)


def test_a_list_that_would_be_joined_is_never_added():
    def joined(p):
        return ([1.0] + p)[1] * np.sum(p)  # noqa: RUF005

    with pytest.raises(TypeError, match="p is a list, which `\\+` would join"):
        vjpgen.compile(joined).grad([1.0, 2.0])


def test_only_a_real_scalar_has_a_gradient_and_a_cotangent_is_never_broadcast():
    model = vjpgen.compile(lambda x: x * 2)
    with pytest.raises(TypeError, match=r"one real number, not float64 of shape \(2, 2\)"):
        model.grad(X)
    with pytest.raises(ValueError, match=r"shape \(2,\), but its value has \(2, 2\)"):
        model.backward(X[0], X)
    with pytest.raises(ValueError, match="the tangent of x"):
        model.jvp(X[0], X)
