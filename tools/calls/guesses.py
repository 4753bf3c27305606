"""Random calls that fit a rule's shape patterns and the kinds of its params. Many are invalid."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from vjpgen.registry.rule import ANY_OTHER, REQUIRED, Param, Rule
from vjpgen.support.params import ANY_NUMBER
from vjpgen.support.patterns import alternatives

from .call import Call, leaves
from .values import STYLES, Shape, array


class Guess:
    """The choices that the arguments of one call share."""

    def __init__(self, rule: Rule, rng: Generator, is_complex: bool) -> None:
        self._rule, self._rng, self._is_complex = rule, rng, is_complex
        self._sizes: Sequence[int] = self._pick(
            [(2, 3, 4), (2, 3, 4), (1, 2, 3), (1, 2, 3), (3,), (2,), (0, 2)]
        )
        self._batch = self._shape(self._pick([0, 0, 1, 1, 2, 2, 3]))
        self._style = self._pick(["signed", "signed", *STYLES])
        self._is_uniform = rng.random() < 0.4
        self._named: dict[str, Any] = {}

    def call(self) -> Call:
        rule, given = self._rule, dict[str, Any]()
        words = " ".join(rule.inputs.values()).replace("*", " ").split()
        for name in (name for name in rule.params if name in words):
            is_shape = rule.params[name].kind.value == "shape"
            given[name] = self._shape(self._pick([1, 2])) if is_shape else self._pick([1, 2, 3])
        self._named.update(given)
        for name, pattern in rule.inputs.items():
            if name not in rule.declaration.spec.optional or self._rng.random() < 0.6:
                given[name] = self._input(pattern)
            elif self._rng.random() < 0.5:
                given[name] = None
        shape = leaves(list(Call(rule, given).inputs))[0].shape
        share = self._pick([0.2, 0.5, 0.8])
        for name, param in rule.params.items():
            if name not in given and (param.default is REQUIRED or self._rng.random() < share):
                given[name] = self._pick(self._options(param, shape))
        return Call(rule, {name: given[name] for name in rule.arguments if name in given})

    def _pick(self, options: Sequence[Any]) -> Any:
        return options[int(self._rng.integers(len(options)))]

    def _shape(self, rank: int) -> Shape:
        return tuple(self._pick(self._sizes) for _ in range(rank))

    def _shrunk(self, shape: Shape) -> Shape:
        """One that broadcasts to this shape."""
        kept = shape[self._rng.integers(len(shape) + 1) :]
        return tuple(self._pick([1, size, size]) for size in kept)

    def _leading(self) -> Shape:
        batch = self._batch
        others = [self._shrunk(batch), self._shrunk(batch), self._shape(self._pick([1, 2, 3]))]
        return batch if self._is_uniform else self._pick([batch, batch, *others])

    def _size(self, name: str) -> Any:
        return int(name) if name.isdigit() else self._named.setdefault(name, *self._shape(1))

    def _input(self, pattern: str) -> Any:
        if self._rule.variadic:
            arrays = [self._array(pattern) for _ in range(self._pick([1, 2, 2, 3]))]
            return arrays if self._rule.takes_list else tuple(arrays)
        return self._array(pattern)

    def _array(self, pattern: str) -> Any:
        shape: Shape = ()
        words = self._pick(alternatives(pattern))
        for word in words:
            if word == "...":
                shape += self._leading()[-2 if len(words) > 1 else 0 :]
            elif word.startswith("*"):
                shape += self._named[word[1:]]
            else:
                shape += (math.prod(map(self._size, word.split("*"))),)
        style = self._style if self._is_uniform else self._pick([self._style, *STYLES])
        is_complex = self._is_complex and (self._is_uniform or self._rng.random() < 0.7)
        return array(self._rng, shape, style, is_complex)

    def _axes(self, rank: int, count: int) -> Shape:
        order = self._rng.permutation(rank)[:count].tolist()
        return tuple(axis - self._pick([0, rank]) for axis in order)

    def _options(self, param: Param, shape: Shape) -> Sequence[Any]:
        """`shape` is that of the first input."""
        rng, rank = self._rng, len(shape)
        nothing = [None] * (param.default is None)
        if param.samples and param.kind.value not in ("indices", "array"):
            return list(param.samples)
        match param.kind.value:
            case "flag":
                return [not param.default] if param.default is not REQUIRED else [False, True]
            case "seed":
                return [0, 1, 2]
            case "opaque":
                return [*param.samples, *nothing]
            case "choice":
                numbers = [0.5, 1.5, 3, -1.5] * (ANY_NUMBER in param.choices)
                return [x for x in param.choices if x not in (ANY_OTHER, ANY_NUMBER)] + numbers
            case "number" if type(param.default) is float:
                return [param.default * 1.5, 0.25, 0.75, 2.5, -0.5]
            case "number":
                return [1, 2, 3, -1, 0.5]
            case "axis" if param.single:
                return [*self._axes(rank + 1, 1), *self._axes(rank, 3), *nothing]
            case "axis":
                tuples = [self._axes(rank, count) for count in (2, 2, int(rng.integers(rank + 1)))]
                return [*self._axes(rank + 1, 1), *self._axes(rank, 3), None, *tuples]
            case "permutation":
                return [self._axes(rank, rank)]
            case "size":
                return [1, 2, 3, 5]
            case "shape":
                grown = (2, *(size if size != 1 else 3 for size in shape))
                return [shape[::-1], (-all(shape),), math.prod(shape), grown, self._shape(2)]
            case "dtype":
                return [np.complex128] if self._is_complex else [np.float64]
            case "mask":
                return [np.asarray(rng.random(x) < 0.6) for x in (shape, self._shrunk(shape))]
            case "array":
                whole = rng.integers(1, 4, self._shrunk(shape)) * 1.0
                sizes = array(rng, self._shrunk(shape), "positive")
                return [whole, sizes, np.abs(self._array(param.pattern)), *nothing]
            case "indices":
                count = max(min(shape, default=1), 1)
                shapes = [shape, shape[:1], shape[:-1], (4,), self._shape(2)]
                return [rng.integers(self._pick([0, -count]), count, x) for x in shapes]
            case "integer":
                return [0, 1, 1, 2, 2, 3, 5, -1, -2, *nothing]
        return param.choices or [None if param.default is REQUIRED else param.default]
