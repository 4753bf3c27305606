"""The calls at which a primitive is tried, from the `@tried` lines above its formula."""

import ast
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from ..support.arrays import Array
from ..support.equations import split_equation
from ..verify.formulas import Formula

# Given the values that a line lists for a name, gives those to choose from.
Widen = Callable[[Sequence[Any]], Sequence[Any]]

_INDICES = [
    *(1, -1, slice(1, None, 2), (..., 0), (None, 2), (slice(None), slice(None, None, -1))),
    *(np.array([3, 0, -1, 3]), np.array([[1, 1], [0, 1]]), np.array([True, False, True, True])),
    *((np.array([0, 0, 2]), np.array([1, 1, 2])), (slice(1, 3), np.array([2, 2])), ((0, 0), 1)),
]
_NUMPYS = "arange array complex128 eye float32 float64 inf isnan nan ones where"


@dataclass(frozen=True)
class Options:
    """What a `@tried` line says besides its arguments. docs/development.md lists these."""

    dtypes: str = "dfm"
    calls: int = 24
    digits: bool = False
    expect: str = ""
    raises: type[Exception] | None = None
    part: str = ""
    entrywise: bool = False
    exactly: bool = False
    broadcasts: bool = False
    any_precision: bool = False


@dataclass(frozen=True)
class Call:
    """`names` are the values that its line's names had."""

    text: str
    args: tuple[Any, ...]
    names: dict[str, Any]
    options: Options


class _Makers:
    """Random arrays, whose entries float32 holds exactly."""

    def __init__(self, seed: int, is_complex: bool) -> None:
        self._random, self._is_complex = np.random.default_rng(seed), is_complex

    def positive(self, *shape: int) -> Array:
        return np.asarray(self._random.integers(1 << 10, 1 << 13, shape) / (1 << 12))

    def signed(self, *shape: int) -> Array:
        real, imaginary = self.positive(2, *shape) * self._random.choice((-1, 1), (2, *shape))
        return np.asarray(real + 1j * imaginary if self._is_complex else real)

    def below(self, count: int, *shape: int) -> Array:
        return np.asarray(self._random.integers(0, count, shape))

    def tied(self, *shape: int, top: int = 3) -> Array:
        """Whole numbers around 0, of this many values."""
        return np.asarray(
            self.below(top, *shape) - top // 2, complex if self._is_complex else float
        )

    def dominant(self, *shape: int) -> Array:
        return np.asarray(self.signed(*shape) / 2 ** shape[-1].bit_length() + 4 * np.eye(shape[-1]))

    def banded(self, *shape: int, diagonal: int) -> Array:
        return np.asarray(self.signed(*shape) / 8 + 2 * np.eye(shape[-2])[diagonal, :, None])

    def with_entry(self, x: Array, value: Any) -> Array:
        x.flat[self._random.integers(x.size)] = value
        return x

    def operands(self, subscripts: str, **sizes: int) -> tuple[Array, ...]:
        sizes = {"b": 2, "i": 2, "j": 3, "k": 4, "l": 5, ".": 2} | sizes
        terms = (term.replace("...", ".") for term in split_equation(subscripts)[0])
        return tuple(self.signed(*map(sizes.__getitem__, term)) for term in terms)


def evaluated(text: str, names: dict[str, Any]) -> Any:
    """The text is from vjpgen's own files, never from a user's rule."""
    return eval(text, dict(names))


def _settings(choices: dict[str, Sequence[Any]], most: int, seed: int) -> list[dict[str, Any]]:
    """Every combination, or else some in which each value comes about equally often."""
    if math.prod(map(len, choices.values())) <= most:
        rows: Any = product(*choices.values())
    else:
        random = np.random.default_rng(seed)
        columns = (
            [x[i % len(x)] for i in random.permutation(max(most, len(x)))] for x in choices.values()
        )
        rows = zip(*columns, strict=False)
    return [dict(zip(choices, row, strict=True)) for row in rows]


def calls_of(
    formula: Formula, is_complex: bool, seed: int = 0, widen: Widen = list
) -> Iterator[Call]:
    makers = _Makers(seed, is_complex)
    names = {name: getattr(makers, name) for name in dir(makers) if name[0] != "_"}
    names |= {name: getattr(np, name) for name in _NUMPYS.split()}
    names |= {"np": np, "ANY": "dfmDFM", "INDICES": _INDICES, "tried": lambda x, /, **y: (x, y)}
    for line in (x for x in formula.source.decorator_list if isinstance(x, ast.Call)):
        text, given = evaluated(ast.unparse(line), names)
        options = Options(**{x: given.pop(x) for x in Options.__annotations__ if x in given})
        if not any(code.isupper() == is_complex for code in options.dtypes):
            continue
        for setting in _settings({x: widen(y) for x, y in given.items()}, options.calls, seed):
            with np.errstate(all="ignore"):
                args = evaluated(f"({text.rstrip(',')},)", names | setting)
            values = "".join(f", {name} = {value!r}" for name, value in setting.items())
            yield Call(f"({text}){values}", args, names | setting, options)
