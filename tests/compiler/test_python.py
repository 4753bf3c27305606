"""The Python that people write, each piece against differences of the function itself."""

import collections
import functools
import itertools
import linecache
import math
import operator
from dataclasses import dataclass
from math import exp

import numpy
import numpy as np
import numpy.linalg as la
import pytest
import scipy.special
from compiled_checks import body, check
from numpy import tanh as squash
from programs import load
from scipy import special as sp

import vjpgen

X = np.array([0.3, -1.2, 0.8, 1.7])
GRID = np.array([[1.5, 0.2, -0.4], [0.3, 2.0, 0.6], [-0.1, 0.5, 1.2]])
SCALE = np.sqrt(2.0)
SETTINGS = {"weights": [1.0, 0.5], "power": 3}
Layer = collections.namedtuple("Layer", ["W", "b"])

PLAIN = []


def plain(function):
    PLAIN.append(function)
    return function


@plain
def import_spellings(x):
    from scipy.special import expit as gate

    total = numpy.sum(squash(x)) + sp.logsumexp(x) + scipy.special.softmax(x)[0]
    return total + la.norm(x) + exp(x[0]) + math.log(x[2]) * math.pi + gate(x).sum()


@plain
def methods_and_attributes(x):
    column = x.reshape(-1, 1)
    square = column.reshape(len(x) // 2, x.shape[0] // 2).T.copy()
    return (column @ column.T).sum(axis=0).mean() / x.size + square.dot(square).ravel().max()


@plain
def indexing(x):
    picked = x[[0, 0, 3]] * x[1:] + x[::-1][:3] + x[x > 0]
    return picked.sum() + x[-1] * x[np.argmax(x)] + (x[:, None] * x[None, :])[1, ..., 2:].sum()


@plain
def flat_parameters(x):
    a, b, *rest = x
    first, second = np.split(x, [1])
    w, (c, d) = x[:2].reshape(2, 1), x[2:]
    return a * b**2 + sum(rest) * c / d + np.sum(w * second) * first[0]


@plain
def assignment_into_arrays(x):
    grid = np.zeros((3, 4))
    grid[0] = x
    grid[1, 1:3] += x[:2] ** 2
    grid[2][0] = x[3]
    grid[grid < 0] = 0.0
    grid[[2, 2], [3, 3]] = x[:2]
    grid *= x
    grid.flat[::5] += x[0]
    np.fill_diagonal(grid[:, :3].copy(), 1.0)
    return np.sum(np.sin(grid))


@plain
def out_arguments_and_scatter(x):
    buffer = np.empty(4)
    np.multiply(x, x, out=buffer)
    counts = np.ones(3)
    np.add.at(counts, [0, 2, 2, 0], buffer)
    square = np.outer(x, x)
    np.fill_diagonal(square, x)
    square[np.diag_indices_from(square)] += x[0]
    return np.sum(counts**2) + np.sum(square**3)


@plain
def every_name_sees_a_change(x):
    def scale(target, by):
        target *= by

    y = 2 * x
    same, held = y, {"y": y}
    same += 1
    scale(y, x)
    number = y[0]
    other = number
    number += 1
    return np.sum(same * held["y"]) + number * other


@plain
def changes_its_argument(x):
    x[0] = x[1] * x[2]
    x += 1
    return np.sum(x**2)


def helper(a, scale=2.0, *more, shift=0.5, **named):
    return scale * a + shift + sum(more) + named.get("last", 0.0)


@plain
def helpers_defaults_and_keywords(x):
    options = {"shift": x[0], "last": x[1]}
    return np.sum(helper(x) * helper(x, 3.0, x, 1.0, **options) * helper(scale=x, a=x))


@plain
def closures_and_lambdas(x):
    calls = 0

    def times(factor):
        def apply(value):
            nonlocal calls
            calls += 1
            return factor * value

        return apply

    steps = [times(x[0]), lambda v, power=2: v**power, functools.partial(helper, shift=x[1])]
    for step in steps:
        x = step(x)
    return np.sum(x) / calls


@plain
def constants(x):
    return SCALE * np.sum(GRID @ x[:3] * SETTINGS["weights"][1]) ** SETTINGS["power"]


@plain
def comprehensions(x):
    squares = [a * b for a in x for b in x[:2] if a > b]
    table = {f"k{i}": np.sin(v) for i, v in enumerate(squares)}
    return np.mean(squares) + sum(v * len(k) for k, v in table.items()) + max(v for v in x)


@plain
def iterators(x):
    total = functools.reduce(operator.mul, map(np.cos, x))
    for (i, a), b in zip(enumerate(x, 1), reversed(x), strict=True):
        total += i * a * b
    for a, b in itertools.pairwise(x):
        total += (a - b) ** 2
    total += sum(a * b for a, b in itertools.combinations(x, 2))
    for i, j in itertools.product(range(2), range(len(x))):
        total += x[i] * x[j] ** 2
    return total


@plain
def lists_that_grow_and_shrink(x):
    states = [x]
    for _ in range(len(x)):
        states.append(np.sin(states[-1]) * x)
    last = states.pop()
    states.insert(0, last * 2)
    states += [x] * 2
    left, right = zip(*[(s[0], s[1:]) for s in states], strict=True)
    return np.sum(np.array(left) ** 2) + np.concatenate(right).prod() + np.stack(states, 1).std()


@plain
def an_unpacked_list_becomes_an_array(x):
    left, right = zip(*[(value, value**2) for value in x], strict=True)
    return np.sum(np.sin(np.asarray(left) * 2)) + np.sum(np.cos(np.array(right) * 2))


@plain
def a_ufunc_takes_what_may_be_a_list(x):
    items = [value**2 for value in x] if x[0] > -9 else x
    doubled = np.add(items, items) + np.multiply(items, 2) + np.positive(items) * 2
    return np.sum(np.sin(doubled) * np.square(items))


@plain
def early_exits(x):
    total = 0.0
    for value in x:
        if value < 0:
            continue
        if value > 1.5:
            break
        total += value**2
    else:
        total *= 2
    while True:
        total = total * x[2]
        if total < 0.3:
            return total * x[0]


@plain
def converges(x):
    root, steps = x[3], 0
    while abs(root * root - x[3]) > 1e-14 and steps < 50:
        root = (root + x[3] / root) / 2
        steps += 1
    return root * x[0]


@plain
def checks_and_prints(x):
    assert x.ndim == 1, "a vector"
    if len(x) < 2:
        raise ValueError(f"{len(x)} entries are too few")
    with np.errstate(divide="ignore"):
        y = np.log(np.abs(x))
    return float(y @ y) if 0 < x[0] < 1 and not np.isnan(y).any() else 0.0


@plain
def recursion_of_known_depth(x):
    def power(value, n):
        return value if n == 1 else value * power(value, n - 1)

    return np.sum(power(x, 3))


@plain
def a_loop_sees_what_it_assigned(x):
    y = x.copy()
    for i, value in enumerate(y):
        y[(i + 1) % 4] += value**2
    return np.sum(y)


@plain
def names_that_the_file_uses_too(x):
    g, out, wanted, unbroadcast, saved, pullback, np_ = x[0], x * 2, x[1], x[2], x[3], 2.0, 3.0
    dx, lambda_, len = g * out, wanted * unbroadcast, saved
    return np.sum(dx * dx) * lambda_ + len * pullback * np_


@pytest.mark.parametrize("function", PLAIN)
def test_a_function_has_the_derivatives_of_its_text(function):
    check(function, X.copy())


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize("weights", [None, X + 2])
def test_branches_on_flags_on_none_and_on_data(flag, weights):
    def loss(x, flag, weights=None, kind="tanh"):
        activation = np.tanh if flag else (lambda v: v * v)
        y = {"tanh": np.tanh, "sin": np.sin}[kind](activation(x))
        if weights is not None:
            y = y * weights
        if y.sum() > 1:
            return np.sum(y**2)
        return -np.sum(y) if flag or kind == "sin" else np.prod(y)

    check(loss, X, flag, weights)
    check(loss, -X, flag, weights, "sin")


@pytest.mark.parametrize("steps", [0, 1, 7])
def test_a_trip_count_may_be_known_only_at_run_time(steps):
    def simulate(rates, steps):
        path = np.ones((steps + 1, 2))
        for t in range(steps):
            prey, hunters = path[t]
            change = [rates[0] * prey + rates[1] * prey * hunters, rates[2] * prey - rates[3]]
            path[t + 1] = path[t] + 0.1 * np.array(change)
        return np.sum(path**2) + rates[0]

    assert "for t in range(steps):" in body(check(simulate, X, steps))


def layers(rng):
    return [(rng.normal(size=(4, 3)), rng.normal(size=3)), (rng.normal(size=(3, 2)), 0.5)]


def test_lists_tuples_and_dicts_get_gradients_of_their_own_form():
    def stacked(params, x):
        for W, b in params[:-1]:
            x = np.tanh(x @ W + b)
        W, b = params[-1]
        return np.sum((x @ W + b) ** 2)

    def by_name(params, x):
        for i in range(len(params) // 2):
            x = np.tanh(x @ params[f"W{i}"] + params["b" + str(i)])
        return np.sum(x) + sum(np.sum(params[key] ** 2) for key in sorted(params) if "W" in key)

    def nested(params, x):
        for layer in [*params["early"], params["last"]]:
            x = np.tanh(x @ layer.W + layer.b)
        return np.sum(x) * params.get("gain", 1.0)

    params = layers(np.random.default_rng(0))
    check(stacked, params, X)
    check(stacked, tuple(params), X)
    check(
        by_name,
        {f"{k}{i}": v for i, x in enumerate(params) for k, v in zip("Wb", x, strict=True)},
        X,
    )
    tree = {"early": [Layer(*params[0])], "last": Layer(*params[1]), "unread": np.ones(2)}
    gradient = check(nested, tree, X).grad(tree, X)
    assert type(gradient["last"]) is Layer
    np.testing.assert_array_equal(gradient["unread"], [0, 0])


def test_lists_of_parameters_may_be_joined_and_filled():
    def in_place(params, x):
        weights, biases = params["weights"], params["biases"]
        activations = [x] + [None] * len(weights)
        for i in range(len(weights)):
            activations[i + 1] = activations[i] @ weights[i]
            activations[i + 1] += biases[i]
        penalty = sum(np.sum(w**2) for w in weights + biases)
        first, second = params["gains"] + [2.0]
        return np.sum(np.tanh(activations[-1])) + penalty * first / second

    weights, biases = map(list, zip(*layers(np.random.default_rng(0)), strict=True))
    check(in_place, {"weights": weights, "biases": biases, "gains": [0.3]}, X)
    check(lambda a, b: sum(np.sum(row**2) for row in a + b), GRID, GRID.T)


def test_a_tuple_or_a_dict_of_parameters_may_be_spread_into_a_call():
    def curve(t, height, rate=1.0):
        return height * np.exp(-rate * t)

    check(lambda p, t: np.sum(curve(t, *p)), (1.5,), X)
    check(lambda p, t: np.sum(curve(t, **p)), {"height": 1.5, "rate": 0.3}, X)


def test_methods_partials_decorators_and_callable_objects():
    def doubled(function):
        @functools.wraps(function)
        def wrapper(*args, **keywords):
            return 2 * function(*args, **keywords)

        return wrapper

    @dataclass
    class Model:
        data: np.ndarray

        def residual(self, w):
            return self.data @ w - 1

        @doubled
        def loss(self, w, activation=np.tanh):
            return np.sum(activation(self.residual(w)) ** 2)

        def __call__(self, w):
            return self.loss(w) + w[0]

    model = Model(np.random.default_rng(0).normal(size=(50, 4)))
    for function in (model.loss, model, functools.partial(model.loss, activation=np.sin)):
        check(function, X)


def test_two_lambdas_on_one_line_are_told_apart():
    first, second = (lambda x: np.sum(x**2)), (lambda x: np.sum(x**3))
    np.testing.assert_allclose(vjpgen.compile(first).grad(X), 2 * X)
    np.testing.assert_allclose(vjpgen.compile(second).grad(X), 3 * X**2)


def test_a_function_may_come_from_a_notebook():
    namespace = {}
    for number, cell in enumerate(["import numpy as np", "def f(x):\n    return np.sum(x**3)\n"]):
        name = f"<ipython-input-{number}>"  # IPython keeps each cell's text like this
        linecache.cache[name] = len(cell), None, cell.splitlines(keepends=True), name
        exec(compile(cell, name, "exec"), namespace)
    check(namespace["f"], X)


def test_a_call_means_its_function_object_and_not_its_name(tmp_path):
    source = """
        from numpy import cos as sin, sum

        def exp(x):
            return 3 * x

        def f(x):
            return sum(sin(x) + exp(x))
    """
    np.testing.assert_allclose(vjpgen.compile(load(source, tmp_path).f).grad(X), 3 - np.sin(X))


def test_random_numbers_are_drawn_once_and_in_their_order():
    def noisy(x, rng):
        rng.random(3)
        mask = rng.random(x.shape) < 0.7
        return np.sum(mask * (x + rng.standard_normal(len(x))) ** 2)

    check(noisy, X, np.random.default_rng(1))


def test_a_constant_may_have_a_name_that_the_file_uses():
    pullback, vjp, unbroadcast = X + 1, X + 2, X + 3
    check(lambda x: np.sum(x * pullback * vjp * unbroadcast), X)


def test_parameters_may_have_the_names_of_what_the_file_uses():
    def awkward(g, wrt, times, vjp, range=2):
        return np.sum(np.where(g > 0, np.log(g), 0) * times) * wrt + vjp * range

    check(awkward, X + 2, 2.0, X, 1.0)
