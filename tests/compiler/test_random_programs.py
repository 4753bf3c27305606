"""Random functions against the very function, run by Python, and against its differences."""

import copy

import numpy as np
import pytest
from compiled_checks import assert_passes_ruff
from seeds import seeds
from trees import flat, random_like, smooth_slope, tree_map

import vjpgen
from tools.fuzz.arguments import calls
from tools.fuzz.judge import WRT, judge
from tools.fuzz.programs import PARAMETERS, Author, load
from tools.fuzz.themes import Theme, theme_of

SEEDS = seeds(8)  # one of each theme
CLOSE = {"rtol": 2e-6, "atol": 2e-6}


def as_passed(x):
    return x if np.ndim(x) else float(x)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_function_has_the_outputs_and_derivatives_of_its_text(seed, tmp_path):
    verdict = judge(seed, tmp_path)
    assert not verdict.fault, verdict.fault + verdict.source
    assert verdict.counts["right"] or theme_of(seed) is not Theme.PLAIN
    assert_passes_ruff(verdict.compiled)


@pytest.mark.parametrize("seed", seeds(1))
def test_a_random_function_has_them_on_the_numba_target_too(seed, tmp_path):
    verdict = judge(seed, tmp_path, "numba")
    assert not verdict.fault, verdict.fault + verdict.source


@pytest.mark.parametrize("fault", ["dtype", "value", "slope"])
def test_the_judge_sees_a_fault(fault, tmp_path, monkeypatch):
    compile_ = vjpgen.compile

    def faulty(function, *args, **options):
        wrong = {
            "dtype": "y.astype(np.float32)",
            "value": "y + 1e-6",
            "slope": "y + 1e-3 * (s - vjpgen.stop_gradient(s))",
        }
        names = ", ".join(PARAMETERS)
        ending = wrong[fault] + ", z" * (function.__name__ == "function")
        text = f"import numpy as np, vjpgen\ndef wrong({names}):\n    y = right({names})\n"
        text += "    y, z = y\n" * (function.__name__ == "function") + f"    return {ending}\n"
        module = load(text, tmp_path, "wrong")
        module.right = function
        return compile_(module.wrong, *args, **options)

    monkeypatch.setattr(vjpgen, "compile", faulty)
    found = judge(0, tmp_path).fault
    assert {"dtype": "float32", "value": "forward", "slope": "the pullback"}[fault] in found
    assert "AssertionError" in found


@pytest.mark.parametrize("seed", seeds(2))
def test_a_function_object_gives_any_choice_of_those_gradients(seed, tmp_path):
    rng, text = np.random.default_rng(seed), Author(seed, Theme.PLAIN).function()
    names = ", ".join(PARAMETERS)
    text += f"\n\ndef both({names}):\n    y = total({names})\n    return {{'y': y, 'z': y * x}}\n"
    module = load(text, tmp_path)
    stateful = vjpgen.Function(module.both, allow_unused=True)
    for point, others in calls(rng, Theme.PLAIN):
        arguments = dict(zip(PARAMETERS, (*point, *others), strict=True))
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
