"""Draws calls of a rule, with many entries where faults hide: ties, zeros and its own constants."""

import math
from collections.abc import Callable, Iterable
from itertools import islice, repeat, zip_longest
from random import Random
from typing import Any

import numpy as np

from ...ir.graph import Const, applications
from ...registry.spec import ParamKind
from ...support.params import ANY_NUMBER
from ..algebra.indices import Size
from ..cases import Case, Fixed, Unknown, unknowns
from ..claims import Subject
from ..symbolic.dims import UNIT, Dim
from ..symbolic.indexing import Token
from ..symbolic.tensors import Field

_MOST_ENTRIES = 64
_LARGEST_SIZE = 300  # for a size that is one of the rule's own constants
_MOST_IF_SLOW = 9, 12  # entries in a usual call, and in an unusual one
_KNOTS = 5
_SEEDS = range(100)
_ORDINARY = [x / 8 for x in range(-24, 25) if x]
_INTEGERS = (-2, -1, 0, 0, 1, 1, 2, 3)
_INDICES = ((0, -1), (0, 1), (0, 1), (-2, -1, 0, 1), (-1, 0, 1, 2))


def _inside(value: Any) -> list[Any]:
    """A constant, or those that it is made of."""
    if isinstance(value, slice | range):
        value = value.start, value.stop, value.step
    return [x for item in value for x in _inside(item)] if isinstance(value, tuple) else [value]


def free_sizes(arrays: Iterable[Unknown]) -> list[Size]:
    """Those of the last axes first."""
    axes = zip_longest(*(x.shape[::-1] for x in arrays), fillvalue=UNIT)
    digits = (size for dims in axes for dim in dims for size in dim.digits)
    return list(dict.fromkeys(size for size in digits if not size.value))


def _with_long_axes(arrays: Iterable[Unknown], length: int, room: int) -> Callable[[Size], int]:
    """As many of their last axes have this length as there is room for. Other axes have 1."""
    long = free_sizes(arrays)[: max(int(math.log(room + 0.5, length)), 1)]
    return lambda size: size.value or (length if size in long else 1)


class Sampler:
    """Its draws depend on the rule alone, and on any other constants that it is given."""

    def __init__(self, subject: Subject, constants: Iterable[float] = ()) -> None:
        self._random = Random(0)
        self._most_entries = (_MOST_ENTRIES, _LARGEST_SIZE) if subject.is_quick else _MOST_IF_SLOW
        self._reach = int(subject.reach) if 3 < subject.reach < _LARGEST_SIZE else 0
        # A domain that holds an input's entries against each other most likely wants them sorted.
        self._ordered = {
            name
            for graph in subject.domain
            for name, x in zip(subject.rule.arguments, graph.params, strict=True)
            if sum(y.op.name == "getitem" and y.args[0] is x for y in applications(graph)) > 1
        }
        self._inputs = subject.rule.inputs
        self._params = subject.rule.params
        args = (x for graph in subject.graphs for node in applications(graph) for x in node.args)
        values = [value for x in args if isinstance(x, Const) for value in _inside(x.value)]
        values += [*constants, *(param.default for param in self._params.values())]
        found = {abs(x) for x in values if type(x) in (int, float) and abs(x) < 1e300}
        self.constants = sorted(found)
        sizes = {int(x) + d for x in found for d in (0, 1) if 3 <= x < _LARGEST_SIZE}
        self._sizes = sorted({4, 5, 7, *sizes})
        near = {y for x in found for y in (x, x + 1, x / 2, 2 * x, math.sqrt(x))}
        self._special = sorted({float(side * x) for x in {*near, 0, 1, 2, 40} for side in (1, -1)})

    def cotangent(self, shape: tuple[int, ...], field: Field) -> Any:
        if not shape and field is Field.REAL and self._random.random() < 0.5:
            return np.ones(shape)
        return self._array(shape, field, _ORDINARY)

    def call(self, case: Case, attempt: int, length: int = 0) -> Case:
        """Concrete arguments. The first attempts have the plainest values.

        With a `length`, the last axis has it and the others are short.
        """
        random = self._random
        styles = [
            _ORDINARY,
            [x for x in _ORDINARY if x > 0],
            [0.0, 0.0, 1.0, -1.0],
            self._special,
            [x / 4 for x in _ORDINARY if x > 0],
            [*self._special, *_ORDINARY],
            [x + 1 for x in _ORDINARY if x > 0],
            [0.0, 1.0, 2.0],
        ]
        style = styles[attempt % len(styles)]
        arrays = unknowns(case)
        knots = [x for name, x in arrays.items() if name in self._ordered and attempt % 2]
        if length or knots:
            length = length or _KNOTS
            sizes = _with_long_axes(knots or arrays.values(), length, length)
        elif self.reaches_far(attempt):
            sizes = _with_long_axes(arrays.values(), self._reach, self._most_entries[1])
        else:
            sizes = self._size_chooser(attempt)
            if self._most_entries == _MOST_IF_SLOW:  # batch axes would leave no room for a matrix
                for size in free_sizes(arrays.values()):
                    sizes(size)
        mixed = attempt >= len(styles) and random.random() < 0.5
        call = {
            name: self._value(name, value, sizes, random.choice(styles) if mixed else style)
            for name, value in case.items()
        }
        for name, x in arrays.items():
            if x.shape and (name in self._ordered or x in knots):
                call[name] = np.sort(call[name])
        if knots and attempt % 3:  # the other inputs lie on a knot
            ordered = np.ravel(call[min(self._ordered & arrays.keys())])
            knot = ordered[ordered.size // 2]
            others = (x for x in self._inputs if x in arrays and arrays[x] not in knots)
            call.update({name: np.full_like(call[name], knot) for name in others})
        return call

    def reaches_far(self, attempt: int) -> bool:
        """Whether this attempt has axes as long as the rule's slices and size tests need."""
        return bool(self._reach) and attempt % 8 == 5

    def _size_chooser(self, attempt: int) -> Callable[[Size], int]:
        random, chosen = self._random, dict[Size, int]()
        unusual = attempt > 8 and random.random() < 0.25

        def choose(size: Size) -> int:
            if not size.value and size not in chosen:
                options = self._sizes if unusual and random.random() < 0.5 else (1, 2, 3, 3)
                # Equal sizes fit together whatever the definition needs.
                wish = 2 if attempt % 3 == 0 else random.choice(options)
                if attempt % 16 in (2, 3, 7):  # a kink is judged best in a single entry
                    wish = 1
                room = self._most_entries[unusual] // math.prod(chosen.values())
                chosen[size] = min(wish, room)
            return size.value or chosen[size]

        return choose

    def _array(self, shape: tuple[int, ...], field: Field, values: list[float]) -> Any:
        def entry() -> Any:
            if field is Field.BOOLEAN:
                return random() < 0.5
            real, chance = next(draws), random()  # branch cuts lie on both axes
            if chance < 0.7:
                return complex(real, next(draws))
            return real * (1j if chance > 0.9 else 1) + 0j

        # As `choice` draws them, but with no Python for each of a wide kink's many entries.
        bits = map(self._random.getrandbits, repeat(len(values).bit_length()))
        draws, random = (
            map(values.__getitem__, filter(len(values).__gt__, bits)),
            self._random.random,
        )
        entries = draws if field is Field.REAL else iter(entry, None)
        return np.array([*islice(entries, math.prod(shape))]).reshape(shape)

    def _value(
        self, name: str, value: Any, sizes: Callable[[Size], int], style: list[float]
    ) -> Any:
        if isinstance(value, tuple):
            return tuple(self._value(name, item, sizes, style) for item in value)
        if isinstance(value, Dim):
            return math.prod(map(sizes, value.digits))
        param = self._params.get(name)
        if param and isinstance(value, Token):
            return self._random.choice(param.samples or _SEEDS)
        if isinstance(value, str) and value == ANY_NUMBER:
            return self._random.choice(style)
        if not isinstance(value, Unknown):
            return value
        if param and param.kind is ParamKind.INTEGER:
            return self._random.choice(param.samples or _INTEGERS)
        is_whole = isinstance(value, Fixed) and not value.holds_floats and value.field is Field.REAL
        if param and (param.kind is ParamKind.INDICES or is_whole):
            shape = self._value(name, value.shape, sizes, style)
            options = self._random.choice([(0, *param.samples)] if param.samples else _INDICES)
            return np.reshape(self._random.choices(options, k=math.prod(shape)), shape)
        if param and param.kind is ParamKind.NUMBER:
            default, number = self._params[name].default, self._random.choice(style)
            if type(default) in (int, float) and self._random.random() < 0.5:
                return default
            return int(number) if type(default) is int and number.is_integer() else number
        shape = self._value(name, value.shape, sizes, style)
        return self._array(shape, value.field, style)
