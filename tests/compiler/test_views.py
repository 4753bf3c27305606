"""A write through a view reaches its array, and a change to an array reaches its views."""

import numpy as np
import pytest
from programs import load
from rightness import WEIGHTS, original, right

import vjpgen

HEAD = """import numpy as np
def scaled(C, b):
    C *= b
    C[0, :] += b
def f(x, i):
    a = x * x
"""
CASES = [
    "row = a[i]; row += 1; row *= x[0]",
    "a.T[i] = x[0] ** 2",
    "a.ravel()[4] = x[0, 1] ** 3; a.reshape(9, 1)[i] *= x[2, 2]",
    "a = a.T * 2; a[0] = 1; a.ravel()[4] = x[0, 1]",
    "a[::2].ravel()[1] = 7.0; a[0, ::2].reshape(-1)[1] = x[1, 1]",
    "row, column = a[0], a[:, i]; a *= x; row += column; a = a + row * column",
    "part = a[1:].T[::-1]; inner = part[0]; inner *= x[0, :2]; a = a + part.sum()",
    "np.einsum('ii->i', a)[...] += x[0]; np.swapaxes(a, 0, 1)[0] *= 2",
    "for row in a: row *= x[i]",
    "for k in range(3): row = a[k]; row += a[k - 1] * x[k]",
    "picked = a[[0, 2]]; picked += 1; number = a[0, 0]; number += 1; a = a * picked[0] * number",
    "scaled(a, x[0])",
    "np.sin(a, out=np.asarray(a))",
    "np.multiply(x[0], 2, out=a[i])",
    "kept = []; h = a[0]\n"
    "    for t in (1, 2): kept.append(h); a[t] = h * x[t]; h = a[t]\n    a = a * kept[1]",
]


def function_of(case, folder):
    return load(
        f"{HEAD}    {case}\n    return np.sum(np.sin(a) * np.arange(9).reshape(3, 3))\n", folder
    ).f


@pytest.mark.parametrize("case", CASES)
def test_it_agrees_with_numpy(case, tmp_path):
    f = function_of(case, tmp_path)
    right(vjpgen.compile(f).value_and_grad(WEIGHTS / 2, 1), original(f, WEIGHTS / 2, 1))


@pytest.mark.parametrize("case", [CASES[0], CASES[2], CASES[11], CASES[12]])
def test_the_code_for_any_arguments_follows_it_too(case, tmp_path):
    f, module = function_of(case, tmp_path), {}
    exec(vjpgen.compile(f).source, module)
    right(module["value_and_grad"](WEIGHTS / 2, 1), original(f, WEIGHTS / 2, 1))


def crossed(a, copy):
    b = a * 1
    b[:, -1] = copy(b[1])
    v = np.ravel(b) * 1
    v[:8:2] = copy(v[:4])
    return np.sum(b * b * a) + np.sum(v * v * np.arange(9))


def test_an_assignment_may_cross_a_part_that_it_has_copied():
    a, direction = np.arange(9.0).reshape(3, 3), np.cos(np.arange(9)).reshape(3, 3)
    value, gradient = vjpgen.compile(lambda a: crossed(a, np.copy)).value_and_grad(a)
    ahead, behind = (crossed(a + h * direction, np.copy) for h in (1e-5, -1e-5))
    assert value == crossed(a, np.copy)
    assert np.sum(gradient * direction) == pytest.approx((ahead - behind) / 2e-5, rel=1e-7)
