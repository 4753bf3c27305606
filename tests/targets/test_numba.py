"""Compiled functions on the target numba, against the functions themselves and their slopes."""

import logging
import pickle
import sys
import tracemalloc

import numba
import numpy as np
import pytest
from commands import python
from commands import vjpgen as run
from compiled_checks import CLOSE, assert_passes_ruff
from numba.core import event
from trees import flat, random_like, slope

import vjpgen
from vjpgen.errors import UserError
from vjpgen.support import native_elementary

RNG = np.random.default_rng(0)
GARCH = """
import numpy as np


def garch(theta, returns):
    omega, alpha, beta = theta
    variance, total = np.var(returns), 0.0
    for t in range(1, len(returns)):
        variance = omega + alpha * returns[t - 1] ** 2 + beta * variance
        total += np.log(variance) + returns[t] ** 2 / variance
    return total
"""


@pytest.fixture
def refusals(caplog):
    """The calls that a kernel left to NumPy."""
    caplog.set_level(logging.DEBUG, "vjpgen")
    return lambda: [x.exc_info[1] for x in caplog.records if "without kernels" in x.message]


@pytest.fixture
def compiled(monkeypatch, tmp_path):
    """The names of the kernels that Numba compiles."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    names, listener = [], event.RecordingListener()
    listener.on_start = lambda x: names.append(x.data["dispatcher"].py_func.__name__)
    listener.on_end = lambda x: None if names[-1].endswith("_kernel") else names.pop()
    with event.install_listener("numba:compile", listener):
        yield names


def native(function, *args, **options):
    return vjpgen.compile(function, *args, target="numba", **options)


def filtered(transition, readings):
    spread, surprise = np.eye(2), 0.0
    for reading in readings:
        spread = transition @ spread + np.eye(2)
        surprise += np.linalg.solve(spread, reading) @ reading
    return surprise


def pairs(atoms, reach):
    energy = 0.0
    for i in range(len(atoms)):
        for j in range(i):
            gap = np.linalg.norm(atoms[i] - atoms[j])
            if gap < reach:
                energy += 1 / gap
    return energy


def roots(parameters, targets):
    found = []
    for target in targets:
        x = 1.0
        while abs(x**3 + parameters["slope"] * x - target) > 1e-13:
            x -= (x**3 + parameters["slope"] * x - target) / (3 * x**2 + parameters["slope"])
        found.append(x)
    return np.sum(np.array(found) ** 2)


def factorised(matrix, shift):
    low = np.zeros_like(matrix)
    for i in range(len(matrix)):
        for j in range(i):
            low[i, j] = (matrix[i, j] - low[i, :j] @ low[j, :j]) / low[j, j]
        low[i, i] = np.sqrt(matrix[i, i] + shift - np.sum(low[i, :i] ** 2))
    return np.sum(low)


def stencil(start, steps):
    u = start.copy()
    for _ in range(steps):
        padded = np.pad(u, 1)
        u += 0.1 * np.tanh(padded[2:, 1:-1] + padded[1:-1, :-2] - 2 * u)
    return np.sum(u**2)


@pytest.mark.parametrize(
    "function, point, other",
    [
        (filtered, RNG.uniform(0, 0.5, (2, 2)), RNG.normal(size=(6, 2))),
        (pairs, RNG.normal(size=(6, 3)), 2.0),
        (roots, {"slope": 1.5}, RNG.normal(size=4)),
        (factorised, RNG.normal(size=(4, 4)), 9.0),
        (stencil, RNG.normal(size=(4, 5)), 3),
    ],
)
def test_a_loop_is_one_kernel_with_the_slope_of_its_text(
    function, point, other, refusals, compiled
):
    before, direction = flat(point).copy(), random_like(np.random.default_rng(1), point)
    model = native(function)
    value, gradient = model.value_and_grad(point, other)
    assert value == pytest.approx(function(point, other), rel=1e-12)
    expected = slope(lambda x: function(x, other), point, direction)
    np.testing.assert_allclose(flat(gradient) @ flat(direction), expected, **CLOSE)
    np.testing.assert_array_equal(flat(point), before)
    assert not refusals()
    assert compiled == ["_loops_kernel"]


def picked(x, places):
    total, y = 0.0, x.copy()
    for place in places:
        y[place] *= 2
        total += y[place]
    return total


def test_an_index_out_of_range_raises_as_it_does_in_numpy(refusals):
    model, x = native(picked), np.arange(1.0, 4.0)
    np.testing.assert_array_equal(model.grad(x, np.array([0, -1, 0])), [6, 0, 2])
    assert not refusals()
    for place in (3, -4, 2**62):
        with pytest.raises(IndexError, match="out of bounds"):
            model.grad(x, np.array([0, place]))


def rough(x):
    return np.sum(np.where(x > 0, np.sqrt(x), 0) + np.abs(x) + np.maximum(x, 1))


def test_kinks_discarded_entries_and_precision_are_numpys(refusals):
    x = np.array([-1, 0, 1, 4], np.float32)
    value, gradient = native(rough).value_and_grad(x)
    assert (value, value.dtype, gradient.dtype) == (16, np.float32, np.float32)
    np.testing.assert_array_equal(gradient, [-1, 0, 2, 2.25])
    assert not refusals()


def smooth(x):
    return np.sum(np.tanh(x) * np.exp(-x * x))


def test_the_number_of_threads_changes_no_digit(monkeypatch, refusals):
    model, x, found = native(smooth), RNG.normal(size=700_001), []
    for threads in (1, 2, 3):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        found.append(model.value_and_grad(x))
    np.testing.assert_equal(found[1:], found[:2])
    expected = (1 / np.cosh(x) ** 2 - 2 * x * np.tanh(x)) * np.exp(-x * x)
    np.testing.assert_allclose(found[0][1], expected, atol=1e-14)
    np.testing.assert_equal(pickle.loads(pickle.dumps(model)).value_and_grad(x), found[0])
    assert not refusals()


def diffusing(u, steps):
    for _ in range(steps):
        u = u + 0.01 * np.tanh(np.roll(u, 1) - u)
    return np.sum(u**2)


def test_a_long_tape_is_kept_in_segments_and_gives_the_same_slope():
    model, u = native(diffusing), RNG.normal(size=10_000)
    model.grad(u, 1000)
    tracemalloc.start()
    gradient, peak = model.grad(u, 1000), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert u.nbytes < peak < 200 * u.nbytes
    direction = RNG.normal(size=u.shape)
    expected = slope(lambda x: diffusing(x, 1000), u, direction)
    np.testing.assert_allclose(gradient @ direction, expected, rtol=1e-5)


def sorting(x):
    return np.sum(np.tanh(np.sort(np.exp(x) * x)) * np.arange(len(x)))


def test_the_header_names_a_step_that_numpy_runs():
    source = native(sorting).source_for(np.ones(3))
    assert "sort" in " ".join(source.split()).partition("These steps run in NumPy:")[2][:60]
    assert_passes_ruff(source)


def test_a_written_file_needs_no_vjpgen_and_survives_its_cache(here):
    (here / "model.py").write_text(GARCH)
    options = "--target numba --only value_and_grad -o fast.py"
    assert run("compile", "model.py:garch", *options.split()).exit_code == 0
    script = (
        "import sys; sys.modules['vjpgen'] = None\n"
        "import fast, numba, numpy as np\n"
        "found = fast.value_and_grad(np.array([0.1, 0.2, 0.7]), np.linspace(-1, 1, 9))\n"
        "kernels = filter(numba.extending.is_jitted, vars(fast).values())\n"
        "print(found[0], sum(len(x.stats.cache_hits) for x in kernels))"
    )
    exec(GARCH, original := {})
    expected = original["garch"]([0.1, 0.2, 0.7], np.linspace(-1, 1, 9))

    def loaded_from_disk():
        value, hits = python("-c", script, NUMBA_CACHE_DIR=str(here / "cache")).split()
        assert float(value) == pytest.approx(expected, rel=1e-13)
        return bool(int(hits))

    assert [loaded_from_disk(), loaded_from_disk()] == [False, True]
    for entry in (here / "cache" / "vjpgen").iterdir():
        entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))
    assert not loaded_from_disk()


def test_without_numba_the_target_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "numba", None)
    with pytest.raises(UserError, match=r"vjpgen\[numba\]"):
        native(smooth)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_vector_functions_are_within_three_units_of_the_last_place(dtype):
    exp, expm1, log, log1p, tanh = (
        getattr(native_elementary, f"vector_{x}") for x in ("exp", "expm1", "log", "log1p", "tanh")
    )

    @numba.njit(error_model="numpy")
    def each(x, out):
        for i in range(len(x)):
            out[0, i], out[1, i], out[2, i] = exp(x[i]), expm1(x[i]), tanh(x[i])
            out[3, i], out[4, i] = log(x[i]), log1p(x[i])

    limits = np.finfo(dtype)
    sizes = np.exp2(RNG.uniform(np.log2(limits.smallest_subnormal), limits.maxexp - 1, 20_000))
    sizes = np.concatenate([sizes, RNG.uniform(0, 800, 20_000), RNG.uniform(0, 3, 20_000)])
    x = np.concatenate([sizes, -sizes, [0, 1, -1, np.inf, -np.inf, np.nan]]).astype(dtype)
    each(x, found := np.empty((5, len(x)), dtype))
    with np.errstate(all="ignore"):
        functions = np.exp, np.expm1, np.tanh, np.log, np.log1p
        expected = np.array([f(x.astype(np.longdouble)) for f in functions]).astype(dtype)
    finite = np.isfinite(expected)
    np.testing.assert_array_equal(found[~finite], expected[~finite])
    np.testing.assert_array_max_ulp(found[finite], expected[finite], 3)
