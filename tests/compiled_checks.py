"""Holds a compiled function against the function itself, run by Python."""

import copy
import subprocess

import numpy as np
from ruff import find_ruff_bin
from trees import flat, random_like, slope, tree_map

import vjpgen

CLOSE = {"rtol": 1e-6, "atol": 1e-7}


def assert_passes_ruff(source):
    command = [find_ruff_bin(), "check", "--isolated", "--stdin-filename", "out.py"]
    linted = subprocess.run(command, input=source, text=True, capture_output=True, check=False)
    assert linted.returncode == 0, linted.stdout


def body(model):
    """The part of its source that is the function's own."""
    return model.source.partition("# Support code")[0]


def check(function, point, *others, second=True, **options):
    """Compare the output and each derivative for the first argument, and give the model."""
    model, rng = vjpgen.compile(function, **options), np.random.default_rng(0)
    print(body(model))

    def original(point):
        return function(point, *copy.deepcopy(others))

    before, expected = copy.deepcopy(point), original(copy.deepcopy(point))
    out, pullback = model.vjp(point, *copy.deepcopy(others))
    for found in (out, model.forward(point, *copy.deepcopy(others))):
        np.testing.assert_allclose(flat(found), flat(expected), rtol=1e-11, atol=1e-13)
    g, direction = random_like(rng, expected), random_like(rng, point)
    gradient, moved = pullback(g), slope(original, point, direction)
    assert tree_map(np.shape, gradient) == tree_map(np.shape, point)
    np.testing.assert_allclose(
        np.vdot(flat(gradient), flat(direction)).real, np.vdot(flat(g), moved).real, **CLOSE
    )
    tangent = model.jvp(direction, point, *copy.deepcopy(others))[1]
    np.testing.assert_allclose(flat(tangent), moved, **CLOSE)
    if second and isinstance(expected, float):
        curvature = slope(lambda x: model.grad(x, *copy.deepcopy(others)), point, direction)
        found = model.hvp(direction, point, *copy.deepcopy(others))
        np.testing.assert_allclose(flat(found), curvature, **CLOSE)
    np.testing.assert_array_equal(flat(point), flat(before))
    assert_passes_ruff(model.source)
    return model
