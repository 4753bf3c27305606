"""Calls that between them take every form of argument and output, for both adapters."""

import functools
import importlib

import numpy as np

import vjpgen
from vjpgen.generated import dropout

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


def noisy(x, rng):
    return x * rng.normal(size=x.shape)


def dropped(x):
    return dropout.forward(x, 0.5)


def dropped_by(x, rng):
    return dropout.forward(x, 0.5, rng=rng)


def random_op(adapt, name):
    """Each multiplies by random numbers, so at ones its output is the gradient of its sum."""
    if name == "attention":
        op, zeros = adapt(module("scaled_dot_product_attention")), np.zeros((64, 1, 1), "f")
        return lambda x: op(zeros, zeros, x[:, None, None], dropout_p=0.5)[:, 0, 0]
    rng = np.random.default_rng(0)
    function, rest = {
        "unseeded": (None, ()),
        "generator": (None, (0.5, True, rng)),
        "compiled noise": (noisy, (rng,)),
        "compiled legacy noise": (noisy, (np.random.RandomState(0),)),
        "compiled generator": (dropped_by, (rng,)),
        "compiled unseeded": (dropped, ()),
    }[name]
    op = adapt(compiled(function) if function else dropout)
    return lambda x: op(x, *rest)


RANDOM = ["unseeded", "generator", "attention", "compiled noise", "compiled legacy noise"]
RANDOM += ["compiled generator"]
compiled = functools.cache(vjpgen.compile)
