"""Assignments whose value is a view of the array that they change."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import vjpgen

A = np.arange(1.0, 17).reshape(4, 4)


def function_of(body, folder):
    path = folder / "program.py"
    path.write_text(f"def f(a):\n    a = a * 1\n    {body}\n    return a\n")
    exec(compile(path.read_text(), str(path), "exec"), namespace := {"np": np})
    return namespace["f"]


@pytest.mark.parametrize(
    ("body", "value"),
    [
        ("a[:, -1] = {}", "a[1]"),
        ("x = a.ravel(); x[::2] = {}", "x[:8]"),
        ("a.T[-1][:] = {}", "a[1]"),
        ("r = a[1] if a[0, 0] > 0 else a[2]; a[:, -1] = {}", "r"),
        ("for r in a: a[:, -1] = {}", "r"),
        ("a[:2] = {}", "[a[1], a[0]]"),
        ("np.copyto(a[:, -1], {})", "a[1]"),
        ("np.fill_diagonal(a, {})", "a[0, ::-1]"),
        ("a.flat[1:5] = {}", "a[0]"),
    ],
)
def test_a_value_that_is_overwritten_before_it_is_read(body, value, tmp_path):
    with_copy = function_of(body.format(f"np.array({value})"), tmp_path)(A)
    f = function_of(body.format(value), tmp_path)
    if np.array_equal(f(A), with_copy):  # this NumPy copies the value
        return assert_array_equal(vjpgen.compile(f).vjp(A)[0], with_copy)
    for method in ("forward", "vjp"):
        with pytest.raises(vjpgen.CompileError, match=r"program.py:3.*before NumPy reads"):
            getattr(vjpgen.compile(f), method)(A)


@pytest.mark.parametrize(
    ("body", "is_checked"),
    [
        ("for i in range(4): a[:, i] = a[i]", True),
        ("a[1:3] = [a[3], a[0]]", True),
        ("np.fill_diagonal(a, a[0])", True),
        ("np.put(a, [1, 2, 3, 4], a[0])", False),
        ("a[:, -1] += a[1]", False),
        ("a[1:] = a[:-1]; a[:, 0] = a[:, -1]; a[0, ::-1] = a[0]", False),
        ("for i in range(3): a[i + 1, 0] = a[i][1]; a[i] = a[i + 1]", False),
    ],
)
def test_a_value_that_is_read_in_time(body, is_checked, tmp_path):
    f = function_of(body, tmp_path)
    model = vjpgen.compile(f)
    assert_array_equal(model(A), f(A))
    rows = [f(unit.reshape(4, 4)) for unit in np.eye(16)]  # it is linear
    assert_array_equal(model.backward(A, A).ravel(), np.tensordot(rows, A))
    assert ("overwrites_early" in model.source) == is_checked
