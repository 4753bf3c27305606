"""Calls that between them take every form of argument and output, for both adapters."""

import importlib

import numpy as np

# The shape of each array that is differentiated, with "j" if it is complex, and the call.
CALLS = {
    "softmax": (["2 3"], lambda op, x: op(x, axis=-1)),
    "multiply": (["2 1 j", "3"], lambda op, x, y: op(x, y)),
    "abs": (["3 j"], lambda op, z: op(z)),
    "subtract": ([""], lambda op, y: op(2.0, y)),
    "transpose": (["2 3"], lambda op, x: op(x, (1, 0))),
    "einsum": (["2 2 j", "2 j"], lambda op, a, b: op("ij,j,j->i", a, np.arange(2.0), b)),
    "layer_norm": (["2 3", "3"], lambda op, x, b: op(x, (3,), bias=b)),
    "solve_triangular": (["2 2 j", "2 j"], lambda op, a, b: op(a, b, trans="C", lower=True)),
    "concatenate": (["2", "1 j"], lambda op, a, b: op([a, np.ones(2), b, a])),
    "split": (["3 j"], lambda op, x: tuple(op(x, 3))[1:]),
    "take": (["3"], lambda op, x: op(x, (x > 0) * 2)),
    "cholesky": (["2 2"], lambda op, a: op(a @ a.T)),
}


def module(name):
    return importlib.import_module(f"vjpgen.generated.{name}")


def arguments(name):
    draw, (shapes, call) = np.random.default_rng(0), CALLS[name]

    def array(words):
        real, imaginary = draw.normal(size=(2, *(int(x) for x in words if x != "j")))
        return np.asarray(real + 1j * imaginary if "j" in words else real)

    return call, [array(shape.split()) for shape in shapes]
