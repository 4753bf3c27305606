"""Inputs on which other libraries go wrong. The expected values are mpmath differences."""

import importlib
import json
from pathlib import Path

import numpy as np
import pytest

CASES = json.loads(Path(__file__).parents[1].joinpath("cases", "hard-gradients.json").read_text())


def read_array(value, dtype):
    if isinstance(value, dict):
        return (read_array(value["re"], float) + 1j * read_array(value["im"], float)).astype(dtype)
    return np.array(value, object).astype(float).astype(dtype)  # infinities are strings


@pytest.mark.parametrize("stateless", [False, True], ids=["vjp", "backward"])
@pytest.mark.parametrize("case", CASES, ids=lambda x: x["id"])
def test_hard_gradient(case, stateless):
    module = importlib.import_module(f"vjpgen.generated.{case['op']}")
    params = dict(case["attrs"])
    args = [params.pop(name) for name in ("subscripts", "condition", "l_and_u") if name in params]
    args += [read_array(x, case["dtype"]) for x in case["inputs"]]
    g = read_array(case["cotangent"], case["dtype"])
    found = module.backward(g, *args, **params) if stateless else module.vjp(*args, **params)[1](g)
    gradients = found if isinstance(found, tuple) else (found,)
    for gradient, given in zip(gradients, case["expected"], strict=True):
        assert gradient.dtype == case["dtype"]
        if given is not None:
            expected = read_array(given, np.result_type(case["dtype"], float))
            size = np.abs(expected)
            allowed = case["rtol"] * np.where(size == 0, size.max(initial=0), size)
            assert gradient.shape == expected.shape
            assert np.all(np.abs(gradient - expected) <= allowed), (gradient, expected)
