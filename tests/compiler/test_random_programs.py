"""Random functions against differences of the very function, run by Python."""

import copy
import subprocess
import sys

import numpy as np
import pytest
from programs import Author, load
from seeds import seeds
from trees import flat, random_like, smooth_slope, tree_map

import vjpgen

SEEDS = seeds(15)
WRT = ("x", "M", "p", "s")
CLOSE = {"rtol": 2e-6, "atol": 2e-6}


def calls(rng):
    """Each a point to differentiate at, and the other arguments."""
    for n, flag, has_extra in [
        (0, True, False),
        (2, False, True),
        (3, True, True),
        (4, False, False),
    ]:
        rows = [np.zeros(3)] * 3
        point = random_like(rng, (np.zeros(3), np.zeros((3, 3)), {"gain": 0.0, "rows": rows}, 0.0))
        point = (*point[:2], {**point[2], "gain": float(point[2]["gain"])}, float(point[3]))
        yield point, (np.array([0.3, -0.8, 0.6]), n, flag, rng.random(3) if has_extra else None)


def as_passed(x):
    return x if np.ndim(x) else float(x)


def freeze(x):
    if isinstance(x, np.ndarray):
        x.flags.writeable = False


def check_call(model, function, rng, point, others):
    """Return whether the derivatives could be judged."""

    def original(point):
        return function(*tree_map(as_passed, point), *copy.deepcopy(others))

    expected = original(copy.deepcopy(point))
    tree_map(freeze, (point, others))
    value, pullback = model.vjp(*point, *others)
    np.testing.assert_allclose(
        [value, model.forward(*point, *others)], expected, rtol=1e-11, atol=1e-11
    )
    gradients = pullback(1.0)
    np.testing.assert_array_equal(flat(pullback(1.0)), flat(gradients))
    arrays = []
    tree_map(arrays.append, gradients)
    assert all(x.flags.writeable and x.flags.owndata for x in arrays)
    assert len(set(map(id, arrays))) == len(arrays)
    direction = random_like(rng, point)
    slope = smooth_slope(original, point, direction)
    if slope is None:
        return False
    np.testing.assert_allclose(flat(gradients) @ flat(direction), slope[0], **CLOSE)
    np.testing.assert_allclose(model.jvp(direction, *point, *others)[1], slope[0], **CLOSE)
    curvature = smooth_slope(lambda point: model.grad(*point, *others), point, direction)
    if curvature is not None:
        np.testing.assert_allclose(flat(model.hvp(direction, *point, *others)), curvature, **CLOSE)
    return True


def is_refusal(error):
    return "shares memory with" in str(error) or "changes what it loops over" in str(error)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_function_has_the_derivatives_of_its_text(seed, tmp_path):
    """Every third shares memory between names, and may be refused for it, but never be wrong."""
    aliases, rng = seed % 3 == 2, np.random.default_rng(seed)
    source = Author(seed, aliases).function()
    print(source)
    function, judged = load(source, tmp_path).function, 0
    try:
        model = vjpgen.compile(function, WRT, allow_unused=True)
        print(model.source.partition("# Support code")[0])
        for point, others in calls(rng):
            judged += check_call(model, function, rng, point, others)
    except ValueError as error:
        if not (aliases and is_refusal(error)):
            raise
        return
    assert judged
    (tmp_path / "compiled.py").write_text(model.source)
    lint = [sys.executable, "-m", "ruff", "check", "--isolated", tmp_path / "compiled.py"]
    subprocess.run(lint, check=True)


@pytest.mark.parametrize("seed", [seed for seed in SEEDS if seed % 6 == 0])
def test_a_function_object_gives_any_choice_of_those_gradients(seed, tmp_path):
    rng, text = np.random.default_rng(seed), Author(seed, aliases=False).function()
    text += "\n\ndef both(x, M, p, s, c, n, flag, extra):\n"
    text += "    y = function(x, M, p, s, c, n, flag, extra)\n    return {'y': y, 'z': y * x}\n"
    module = load(text, tmp_path)
    stateful = vjpgen.Function(module.both, allow_unused=True)
    names = [*WRT, "c", "n", "flag", "extra"]
    for point, others in calls(rng):
        arguments = dict(zip(names, (*point, *others), strict=True))
        state, _ = stateful.forward(arguments, keep_for_backward=["y", "z"])
        for roots in ({"y": 1.5}, {"z": rng.random(3)}, {"y": -1.0, "z": rng.random(3)}):
            chosen = [str(x) for x in rng.choice(WRT, rng.integers(1, 4), replace=False)]

            def total(moved, roots=roots, arguments=arguments):
                outputs = module.both(**copy.deepcopy(arguments) | tree_map(as_passed, moved))
                return sum(np.sum(g * outputs[name]) for name, g in roots.items())

            start = {name: arguments[name] for name in chosen}
            direction, found = random_like(rng, start), stateful.backward(state, roots, chosen)
            assert list(found) == chosen
            if (slope := smooth_slope(total, start, direction)) is not None:
                np.testing.assert_allclose(flat(found) @ flat(direction), slope[0], **CLOSE)
