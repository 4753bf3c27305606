"""The Python that libraries are written in: tests of types, `try`, `with`, `match`, generators."""

import contextlib
import functools
import itertools
import numbers
import warnings

import numpy as np
import pytest
import scipy.sparse
import scipy.special
from rightness import WEIGHTS, X3, compiled, original, right

import vjpgen


def by_types(x, scale=None, kind="square"):
    if scipy.sparse.issparse(x):
        x = x.no_such_method()
    if isinstance(x, dict) or hasattr(x, "iloc") or np.ndim(x) > 2:
        return eval("x")
    if not np.issubdtype(x.dtype, np.floating) or isinstance(scale, numbers.Integral):
        return np.unique(x).sum()
    act = np.square if x.ndim == 1 and kind in {"square", "quadratic"} else open
    return np.sum(act(x)) * (1.0 if scale is None else scale)


def tree_sum(tree):
    if isinstance(tree, dict):
        return sum(tree_sum(item) for item in tree.values())
    return np.sum(np.sin(tree))


def nested_trees(x):
    return tree_sum({"a": x, "b": {"c": 2 * x}})


class NotFit(Exception):
    pass


def checked(x):
    if x[0] > 0:
        raise NotFit("positive")
    return x


def own_exception(x):
    try:
        y = checked(x)
    except NotFit:
        y = -2 * x
    else:
        y = y * 5
    finally:
        z = x[1]
    return np.sum(y**2) * z


def with_jitter(x):
    K = np.outer(x, x) + np.eye(3) * x[0]
    try:
        L = np.linalg.cholesky(K)
    except np.linalg.LinAlgError:
        L = np.linalg.cholesky(K + 10 * np.eye(3))
    return np.sum(np.log(np.diag(L)))


def static_errors(x):
    table = {"a": x}
    try:
        y = table["a"] * 2
        y = y + table["b"]
    except (KeyError, IndexError) as error:
        print("missing", error)
        y = y * 3
    with contextlib.suppress(AttributeError):
        y = y.values
    try:
        import no_such_package

        y = no_such_package.f(y)
    except ImportError:
        y = np.sin(y)
    return np.sum(y)


def floating_errors(x):
    with np.errstate(invalid="raise"):
        try:
            return np.sum(np.sqrt(x))
        except FloatingPointError:
            return np.sum(x**3)


def trying_in_a_loop(x):
    total = 0.0
    for i in range(5):
        try:
            total += x[i] ** 2
        except IndexError:
            total *= x[0]
    return total


@contextlib.contextmanager
def doubling(values):
    try:
        yield 2 * values
    finally:
        pass


class Scaling:
    def __enter__(self):
        return 3.0

    def __exit__(self, *_):
        return False


def managers(x):
    with warnings.catch_warnings(), doubling(x) as y, Scaling() as c, contextlib.nullcontext():
        warnings.simplefilter("ignore")
        return np.sum(y * x) * c


def matching(x, how="sum"):
    total = 0.0
    for spec in [("scale", 2.0), {"power": 3, "more": 1}, [x, x, x], None, 4.5, how]:
        match spec:
            case ("scale", c):
                total += c * x[0]
            case {"power": p, **others}:
                total += x[1] ** p * len(others)
            case [np.ndarray() as head, *rest]:
                total += head @ rest[-1]
            case None | "mean":
                total += x[2]
            case float(c) if c > 4:
                total *= c
            case _:
                total += np.sum(x)
    return total


def terms(x):
    term, k = np.ones(3), 0
    while True:
        yield term
        k += 1
        term = term * x / k


def pieces(x):
    yield x[0]
    yield from (v * v for v in x if v > 1.5)
    if x[0] < 0:
        return
    yield x[1] ** 3


def generators(x):
    total = sum(pieces(x)) + np.sum(sum(itertools.islice(terms(x), 4)))
    for k, term in enumerate(terms(x)):
        if np.max(np.abs(term)) < 0.1:
            break
        total += k * term[0]
    rest = iter(pieces(x))
    total += next(rest) * next(rest) + sum(rest) + next((v for v in x if v > 9), 1.0)
    return total + sum(a[1] * b for a, b in zip(terms(x), x, strict=False))


def logged(function):
    @functools.wraps(function)
    def wrapper(*args, **keywords):
        return function(*args, **keywords)

    return wrapper


@logged
def stars(x, *more, **options):
    return np.sum(x ** options.get("power", 2)) + sum(np.sum(x * y) for y in more)


def calls_with_stars(x):
    return stars(x, *[x, 2 * x], **{"power": 3}) * len({1, 2} | {2, 3})


huber = np.vectorize(lambda r, d: 0.5 * r * r if abs(r) < d else d * (abs(r) - 0.5 * d))


def by_entries_and_rows(x):
    table = np.outer(x, x) * WEIGHTS
    columns = np.apply_along_axis(lambda v, c: c * np.outer(v, v[:2]), 0, table, 2.0)
    return (
        np.sum(huber(table, 2.5))
        + np.sum(np.vectorize(np.sin)(x))
        + np.sum(columns[:, 1] * WEIGHTS)
        + np.apply_along_axis(np.linalg.norm, 1, table) @ x
    )


@pytest.mark.parametrize(
    "function",
    [
        *(by_types, nested_trees, own_exception, with_jitter, static_errors, floating_errors),
        *(trying_in_a_loop, managers, matching, generators, calls_with_stars, by_entries_and_rows),
    ],
)
def test_it_agrees_with_differences_on_each_path(function):
    model = vjpgen.compile(function)
    for x in (X3, X3 * [-1, 1, 1]):
        right(model.value_and_grad(x), original(function, x))


def test_the_compiled_function_may_take_stars():
    right(compiled(stars, X3, X3 + 1), original(stars, X3, X3 + 1))
    right(vjpgen.compile(stars).grad(X3, power=3), 3 * X3**2)
    right(vjpgen.compile(stars, "more").grad(X3, X3, X3), (X3, X3))
    right(vjpgen.compile(lambda *args: args[0] @ args[1], 1).grad(X3, 2 * X3), X3)


def partly(x):
    if x[0] > 2:
        return np.sum(scipy.special.struve(1, x))
    if x[0] < 0:
        return eval("x")
    return x @ x


def test_what_cannot_be_compiled_is_an_error_only_on_its_own_path():
    model = vjpgen.compile(partly)
    right(model.grad(X3), 2 * X3)
    for x, cause in ((3 * X3, "struve has no gradient rule"), (-X3, "`eval` cannot")):
        with pytest.raises(vjpgen.CompileError, match=cause):
            model.vjp(x)


def test_a_handler_never_catches_a_refusal():
    def guarded(x):
        try:
            return np.log(x[0]) if x[0] > 2 else eval("x")
        except ValueError:
            return x[1]

    with pytest.raises(vjpgen.CompileError, match="`eval` cannot"):
        vjpgen.compile(guarded).grad(X3)


def test_a_handler_that_would_see_half_a_change_is_refused():
    def halfway(x):
        total = 0.0
        try:
            for i in range(4):
                total = total + x[i]
        except IndexError:
            pass
        return total

    model = vjpgen.compile(halfway)
    right(model.grad(np.ones(4)), np.ones(4))
    with pytest.raises(vjpgen.CompileError, match="only the step that may fail"):
        model.grad(X3)


def test_a_branch_that_the_types_rule_out_leaves_no_code():
    assert "unique" not in vjpgen.compile(by_types).source_for(X3)


def test_a_refusal_shows_the_calls_from_the_first_line_on():
    def inner(x):
        return x * eval("2")

    def outer(x):
        return np.sum(inner(x))

    with pytest.raises(vjpgen.CompileError) as caught:
        vjpgen.compile(outer)
    *_, first, second = str(caught.value).splitlines()
    assert first.endswith("return np.sum(inner(x))")
    assert second.endswith('return x * eval("2")')


def test_a_tuple_of_numbers_that_only_the_types_show_passes_its_gradient_on():
    def wrapped(x):
        out = np.sin(x[0])
        return sum(item for item in (out if isinstance(out, tuple) else (out,)))

    right(compiled(wrapped, X3), original(wrapped, X3))
