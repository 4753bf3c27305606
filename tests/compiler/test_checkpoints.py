"""A long loop keeps its state now and then, and gives the numbers that it would have given."""

import tracemalloc

import numpy as np
import pytest
from compiled_checks import assert_passes_ruff
from trees import slope

import vjpgen
from vjpgen.support import segments

U = np.sin(np.arange(64.0)).reshape(8, 8)


def diffuse(u, steps, power=3):
    u = u.copy()
    for _ in range(steps):
        inner = u[1:-1, 1:-1]
        around = u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2]
        u[1:-1, 1:-1] += 0.1 * (around - 4 * inner) - 0.01 * inner**power
    return np.sum(u**2)


def linear(u, steps):
    u = u.copy()
    for _ in range(steps):
        u[1:-1] += 0.1 * (u[2:] + u[:-2] - 2 * u[1:-1])
        u = 0.5 * (u + np.roll(u, 1, axis=1))
    return np.sum(u**2)


def noisy(u, steps, rng):
    for _ in range(steps):
        u = np.tanh(u + 0.1 * rng.normal(size=u.shape) * u) + 0.01 * np.random.rand(8) * u
    return np.sum(u) * rng.uniform(1, 2)


def until(u, steps):
    time, seen = 0, []
    while time < steps:
        u, time = np.sin(1.1 * u), time + 1
        seen.append(u[0])
        if time == 51:
            break
    return np.sum(np.array(seen) ** 2)


def nested(u, steps):
    total = 0.0
    for index, row in enumerate(np.tile(U, (3, 1))):
        if index % 3:
            v, gain = u * row, 1 + u[0] / 10
            for _ in range(steps):
                v = np.sin(v * gain)
            total += np.sum(v)
    return total


def peak(call, *args):
    call(*args)
    tracemalloc.start()
    try:
        call(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("function", [diffuse, until, nested])
def test_the_numbers_are_the_same(function, monkeypatch):
    model = vjpgen.compile(function)
    expected, curvature = model.grad(U, 70), model.hvp(U, U, 70)
    moved = slope(lambda u: function(u, 70), U, U)
    np.testing.assert_allclose(np.vdot(expected, U), moved, rtol=1e-5)
    monkeypatch.setattr(segments, "MOST_SAVED", 0)
    pullback = model.vjp(U, 70)[1]
    for found in (model.grad(U, 70), pullback(1.0), pullback(1.0)):
        np.testing.assert_array_equal(found, expected)
    np.testing.assert_array_equal(model.hvp(U, U, 70), curvature)
    general = model._module
    general["MOST_SAVED"] = 0
    np.testing.assert_allclose(general["grad"](U, 70), expected, rtol=1e-12)
    assert_passes_ruff(model.source)


def test_random_draws_are_the_same_and_are_drawn_once(monkeypatch):
    def run(call):
        np.random.seed(0)
        rng = np.random.default_rng(0)
        return call(U, 70, rng), rng.random(), np.random.rand()

    def twice(*args):
        pullback = model.vjp(*args)[1]
        return (pullback(1.0) + pullback(1.0)) / 2

    model = vjpgen.compile(noisy)
    expected = run(model.grad)
    monkeypatch.setattr(segments, "MOST_SAVED", 0)
    for found in (run(model.grad), run(twice)):
        np.testing.assert_array_equal(found[0], expected[0])
        assert found[1:] == run(noisy)[1:]


def test_memory_grows_as_the_square_root_of_the_trips(monkeypatch):
    monkeypatch.setattr(segments, "MOST_SAVED", 1 << 18)
    u, model = np.tile(U, (4, 4)), vjpgen.compile(diffuse)
    short, long = peak(model.grad, u, 50), peak(model.grad, u, 800)
    assert long < 5 * short
    assert long < 100 * u.nbytes


def test_a_file_without_shapes_has_checkpoints_only_where_a_loop_shows_arrays():
    def repeated(x, steps):
        for _ in range(steps):
            x = np.sin(x)
        return np.sum(x)

    model = vjpgen.compile(repeated)
    assert "Segments" in vjpgen.compile(diffuse).source
    assert "Segments" not in model.source + model.source_for(1.0, 3)
    assert "Segments" in model.source_for(U, 3)


def test_a_linear_loop_saves_no_states():
    u, model = np.tile(U, (4, 4)), vjpgen.compile(linear)
    assert peak(model.grad, u, 400) < 20 * u.nbytes
    assert "Segments" not in model.source_for(u, 400)
