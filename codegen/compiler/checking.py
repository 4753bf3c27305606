"""`vjpgen.check`, and its test of an opaque or a compiled function against differences."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike

from ..frontend.opaque import Opaque
from ..support.arrays import Array
from ..support.copies import deep_copy
from ..support.trees import all_items, as_direction, as_tree, flattened, unflattened
from .compiled import Compiled

if TYPE_CHECKING:
    from ..registry.python_rules import PythonRule
    from ..registry.rule import Rule

_STEPS = (1e-4, 1e-6, 1e-2, 1e-8)
_MOST_PARTS = 128  # a larger argument is moved in this many parts, and a part that fails in more


@dataclass(frozen=True)
class _Subject:
    """`gradients` takes a cotangent, and gives a gradient for each of the `inputs`."""

    name: str
    inputs: dict[str, Any]
    forward: Callable[[Sequence[Any]], Any]
    gradients: Callable[[Any], Sequence[Any]]


def _replaced(args: Sequence[Any], places: Sequence[int], values: Sequence[Any]) -> list[Any]:
    given = dict(zip(places, values, strict=True))
    return [given.get(place, arg) for place, arg in enumerate(args)]


def _of_opaque(function: Opaque, args: Sequence[Any]) -> _Subject:
    out = function.checked(*args)
    found = function.every_gradient(None, out, *args)
    places = [i for i in range(len(args)) if found[i] is not None]
    return _Subject(
        function.name,
        {function.label(i): args[i] for i in places},
        lambda values: function.checked(*_replaced(args, places, values)),
        lambda g: function.gradients(places, g, out, *args),
    )


def _of_compiled(model: Compiled, args: Sequence[Any]) -> _Subject:
    request = model._variants.for_call(args, {})._opened().request
    names = [parameter.name for parameter in request.reading.parameters][: len(args)]
    if missing := [name for name in request.wrt if name not in names]:
        raise TypeError(f"`at` must give a value for {missing[0]}")
    places, has_aux = [*map(names.index, request.wrt)], request.reading.has_aux
    pullback = model.vjp(*args)[1]

    def forward(values: Sequence[Any]) -> Any:
        out = model.forward(*_replaced(args, places, values))
        return out[0] if has_aux else out

    return _Subject(
        request.reading.name,
        {names[i]: args[i] for i in places},
        forward,
        lambda g: [pullback(g)] if request.bare else pullback(g),
    )


def _labels(name: str, tree: Any) -> Iterator[str]:
    """A name for each entry that `flattened` gives."""
    if isinstance(tree, dict | list | tuple):
        for key in tree if isinstance(tree, dict) else range(len(tree)):
            yield from _labels(f"{name}[{key!r}]", tree[key])
    elif np.asarray(tree).dtype.kind in "fc":
        yield from (f"{name}{[*at] or ''}" for at in np.ndindex(np.shape(tree)))


class _Comparison:
    def __init__(self, subject: _Subject, rtol: float) -> None:
        self._subject, self._random = subject, np.random.default_rng(0)
        self._inputs = [as_tree(*pair, real=False) for pair in subject.inputs.items()]
        self._out = subject.forward(self._inputs)
        self._x, self._y = flattened(self._inputs, self._inputs), flattened(self._out, self._out)
        if not (self._x.size and self._y.size):
            raise ValueError(f"{subject.name} has no gradient there, so nothing was tested")
        dtypes = (np.asarray(x).dtype for x in all_items([self._inputs, self._out]))
        self._eps = max(float(np.finfo(x).eps) for x in dtypes if x.kind in "fc")
        self._rtol = max(rtol, self._eps**0.5)

    def _gradient(self, g: Array) -> Array:
        cotangent = as_direction("g", unflattened(g, self._out), self._out)
        return np.asarray(flattened(self._subject.gradients(cotangent), self._inputs))

    def _at(self, x: Array) -> Array:
        with np.errstate(all="ignore"):
            moved = as_direction("x", unflattened(x, self._inputs), self._inputs)
            out = self._subject.forward(_with_fixed(moved, self._inputs))
            return np.asarray(flattened(out, self._out))

    def _differences(self, g: Array, direction: Array) -> Iterator[tuple[float, float]]:
        """Estimates of the slope of `g @ output`, each after a bound on its error."""
        size = np.abs(self._x[direction != 0]).max() or 1.0
        for step in dict.fromkeys(x * scale for scale in (size, 1.0) for x in _STEPS):
            with suppress(ArithmeticError, ValueError):  # a step may leave the function's domain
                ends = [self._at(self._x + x * step * direction) for x in (1, -1, 0.5, -0.5)]
                changes = [np.where(g, ends[i] - ends[i + 1], 0) for i in (0, 2)]
                wide, narrow = (np.vdot(g, x).real / step for x in (changes[0] / 2, changes[1]))
                slope, moved = (4 * narrow - wide) / 3, changes[0] != 0
                reach = np.abs(g * ends[0])[moved if moved.any() else g != 0].sum()
                rounding = self._eps * (reach + size * abs(slope)) / step
                if np.isfinite(slope + rounding):
                    yield abs(narrow - wide) + 8 * rounding, slope

    def _disagreement(self, g: Array, gradient: Array, direction: Array) -> str | None:
        moves, estimates = direction != 0, []
        claimed = np.vdot(gradient[moves], direction[moves]).real
        for error, slope in self._differences(g, direction):
            if abs(claimed - slope) + error < self._rtol * abs(slope):
                return None
            estimates.append((error, slope))
        if not estimates:
            return f"is {claimed:.9g}, but the function has no finite value around there"
        error, slope = min(estimates)
        if abs(claimed - slope) <= self._rtol * abs(slope) + error:
            return None
        return f"is {claimed:.9g}, but differences give {slope:.9g}"

    def _along(self, entries: Array, unit: complex) -> Array:
        direction: Array = np.zeros_like(self._x)
        spread = self._random.uniform(0.5, 1, len(entries)) if len(entries) > 1 else 1
        direction[entries] = unit * spread
        return direction

    def _wrong_entry(self, g: Array, gradient: Array, entries: Array, unit: complex) -> int | None:
        for part in np.array_split(entries, min(len(entries), _MOST_PARTS) or 1):
            if len(part) and self._disagreement(g, gradient, self._along(part, unit)):
                found = part[0] if len(part) == 1 else self._wrong_entry(g, gradient, part, unit)
                if found is not None:
                    return int(found)
        return None

    def _described(self, g: Array, entry: int, unit: complex) -> str:
        """With the entry of the output that is wrong, if halving the cotangent finds it."""
        direction, rows = self._along(np.array([entry]), unit), np.arange(len(g))

        def fault(chosen: Array) -> str | None:
            weights = np.zeros_like(g)
            weights[chosen] = g[chosen] / (abs(g[chosen]) if len(chosen) == 1 else 1)
            return self._disagreement(weights, self._gradient(weights), direction)

        while len(rows) > 1 and (wrong := [x for x in np.array_split(rows, 2) if fault(x)]):
            rows = wrong[0]
        pairs = zip(self._subject.inputs, self._inputs, strict=True)
        name = [label for pair in pairs for label in _labels(*pair)][entry]
        part = "" if unit == 1 else "the imaginary part of "
        out = [*_labels("out", self._out)][rows[0]] if len(rows) == 1 else "a sum of the outputs"
        text = fault(rows) or self._disagreement(g, self._gradient(g), direction)
        return f"the derivative of {out} in {part}{name} = {self._x[entry]:.9g} {text}"

    def fault(self) -> str | None:
        g = self._random.uniform(0.5, 1.5, len(self._y)).astype(self._y.dtype)
        g = g * np.exp(1j * self._random.uniform(0, 1, len(g))) if np.iscomplexobj(g) else g
        gradient = self._gradient(g)
        ones = unflattened(np.full(len(self._x), 1 + 1j), self._inputs)
        units = flattened(as_direction("x", ones, self._inputs), self._inputs)
        for unit, entries in ((1, np.flatnonzero(units)), (1j, np.flatnonzero(units.imag))):
            if (entry := self._wrong_entry(g, gradient, entries, unit)) is not None:
                return self._described(g, entry, unit)
        return None


def _with_fixed(moved: Any, tree: Any) -> Any:
    """The moved floats, with the tree's own counts and labels."""
    if isinstance(tree, dict):
        return {key: _with_fixed(moved[key], item) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        return getattr(tree, "_make", type(tree))(map(_with_fixed, moved, tree))
    return moved if np.asarray(tree).dtype.kind in "fc" else deep_copy(tree)


def check(
    rule: "str | Rule | PythonRule | Opaque | Compiled",
    backward: Callable[..., Any] | None = None,
    *,
    at: Any = None,
    rtol: float = 1e-5,
    dtype: DTypeLike = np.float64,
    tails: bool = True,
) -> None:
    """Raise an AssertionError that shows where a gradient is wrong.

    `check(f, at=args)` compares the gradients of an opaque or a compiled function with its
    differences, to `rtol`. `check(rule, backward)` tests `backward(g, *args, **params)` against a
    rule, on arrays of this `dtype`. With `tails` it must also be accurate over the whole range.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line
    if not isinstance(rule, Opaque | Compiled):
        if at is not None or backward is None:
            raise TypeError(
                "pass a rule and a backward, or an opaque or compiled function and `at`"
            )
        from ..code_checks.foreign import check_backward  # SymPy takes long to import

        return check_backward(rule, backward, dtype=dtype, tails=tails)
    if at is None or backward is not None:
        raise TypeError("pass the function's arguments as `at=(...)`")
    args = at if type(at) in (tuple, list) else (at,)
    subject = _of_opaque(rule, args) if isinstance(rule, Opaque) else _of_compiled(rule, args)
    if fault := _Comparison(subject, rtol).fault():
        raise AssertionError(f"the backward of {subject.name} is wrong: {fault}")
    return None
