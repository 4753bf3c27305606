"""The number that a term of the provers stands for, at fixed sizes."""

import math
from functools import cache
from itertools import product

import numpy as np
import scipy.linalg

from vjpgen.verify.algebra.indices import Role
from vjpgen.verify.algebra.matrix_functions import TIME

# Gauss's rule on 0 to 1, for the sum over TIME.
NODES, WEIGHTS = np.polynomial.legendre.leggauss(12)
TIMES = (NODES + 1) / 2


class Undefined(Exception):
    pass


def ranking(keys, rank, place):
    tied = keys == keys[place]
    return (np.sort(keys)[rank] == keys[place]) / tied.sum()


def run(factors, *digits):
    ends = np.ravel_multi_index(np.reshape(digits, (-1, factors.ndim)).T, factors.shape)
    start, stop = (-1, *ends)[-2:]
    return factors.ravel()[start + 1 : stop].prod() * (start < stop)


def exponential(stage, matrix, row, column, node=0):
    time = {"whole": 1, "early": TIMES[node], "late": 1 - TIMES[node]}[stage]
    return scipy.linalg.expm(time * matrix)[row, column] * (
        WEIGHTS[node] / 2 if stage == "early" else 1
    )


def map_inverse(entries, *place):
    matrix = entries.reshape(math.isqrt(entries.size), -1)
    return np.linalg.inv(matrix).reshape(entries.shape)[place] if place else np.linalg.det(matrix)


def cofactor(matrix, row, column):
    return (-1) ** (row + column) * np.linalg.det(np.delete(np.delete(matrix, row, 0), column, 1))


# Each takes the term's data, the values of its arguments, and then those of its indices.
# An argument under bound indices is an array over them.
OPERATIONS = {
    "constant": complex,
    "size": lambda size: size.value,
    "place": lambda _, i: i,
    "order": lambda _, i, j: np.sign(i - j),
    "delta": lambda _, i, j: i == j,
    "relation": lambda name, x: {"0": x == 0}[name],
    "add": lambda _, x, y: x + y,
    "multiply": lambda _, x, y: x * y,
    "times": lambda _, x, y: x * y,
    "power": lambda n, x: x ** int(n) if x else n == 0,
    "whole_power": lambda _, x, n: x ** int(n.real) if n.real >= 0 else 0,
    "root": lambda p, x: x ** float(p),
    "conj": lambda _, x: x.conjugate(),
    "sign": lambda _, x: np.sign(x),
    "nonzero": lambda _, x: x != 0,
    "marked": lambda _, mark, x: x,
    "total": lambda _, x: x.sum(),
    "greatest": lambda _, x: x.max(),
    "middle": lambda data, x: np.sort(x, None)[(x.size - 1 + data[1]) // 2],
    "others": lambda _, x, *at: np.delete(x, np.ravel_multi_index(at, x.shape)).prod(),
    "run": lambda _, *args: run(*args),
    "ranking": lambda name, *args: {"sorted": ranking}[name](*args),
    "separation": lambda _, x: len(set(x)) == len(x),
    "determinant": lambda _, a: np.linalg.det(a),
    "inverse": lambda _, a, *at: np.linalg.inv(a)[at],
    "cofactor": lambda _, *args: cofactor(*args),
    "exponential": exponential,
    "map_inverse": lambda _, *args: map_inverse(*args),
    "factor": lambda data, a, *at: {"root": scipy.linalg.sqrtm}[data[1]](a)[at],
}


class TermValues:
    """`unknown(name, place)` gives an entry of an array, and `length(size)` a size."""

    def __init__(self, unknown, length):
        self._unknown = unknown
        self._length = lambda size: len(TIMES) if size == TIME else length(size)
        self._value = cache(self._computed)

    def __call__(self, term, places):
        used = (x for x in places.items() if x[0] in term.free)
        return self._value(term, frozenset(used))

    def _over(self, term, places):
        shape = [self._length(index.size) for index in term.bound]
        everywhere = (dict(zip(term.bound, x, strict=True)) for x in product(*map(range, shape)))
        return np.reshape([self(term.args[0], places | x) for x in everywhere], shape)

    def _computed(self, term, pairs):
        places = dict(pairs)
        at = [x.number if x.role is Role.FIXED else places[x] for x in term.at]
        if term.op in ("entry", "constant_entry"):
            return complex(self._unknown(term.data[0], tuple(at)))
        if term.op in ("where", "given"):
            test, *arms = term.args
            if not (holds := self(test, places)) and term.op == "given":
                raise Undefined
            return self(arms[not holds], places)
        args = [self._over(term, places)] if term.bound else [self(x, places) for x in term.args]
        if term.op == "hit":
            sizes = [self._length(index.size) for index in term.at]
            return complex(args[0].real % math.prod(sizes) == np.ravel_multi_index(at, sizes))
        return complex(OPERATIONS[term.op](term.data, *args, *at))
