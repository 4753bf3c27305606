"""Compares a rule with its definition, and with difference quotients of it, at one call."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np
from mpmath import mp

from ...support.arrays import Array
from ..cases import Case
from ..claims import CALL_ERRORS, Subject
from ..coverage import is_elementwise
from ..symbolic.tensors import Field
from .machine import NumericMachine, as_array, cast, field_of
from .samples import Sampler
from .scalars import TooLarge

# A fault that shows in the first precision must show again in the second.
DIGITS = (120, 600)

_TOLERANCE = 1e-25
_MOST_ENTRIES_PROBED = 3
_MOST_ENTRIES_SHOWN = 64


class NotAdmitted(Exception):
    """The call is outside the domain, or the definition has no finite value there."""


@dataclass(frozen=True)
class _Probe:
    """One entry of an input, and the direction in which it is moved."""

    name: str
    at: tuple[int, ...]
    direction: complex


_EVERYWHERE = _Probe("", (), 1)
_DERIVED = (
    ". The backward is derived by the chain rule, which can fail where a step is not smooth; "
    "write a `backward`, or leave the point out with `domain`"
)


def _close(x: Any, y: Any, tolerance: float = _TOLERANCE) -> bool:
    return bool(mp.isfinite(x) and abs(x - y) <= tolerance * (max(abs(x), abs(y)) + 1e-5))


def _show(value: Any) -> str:
    if isinstance(value, tuple) and any(isinstance(item, np.ndarray) for item in value):
        return ", ".join(map(_show, value))
    if isinstance(value, Field):
        return "complex" if value is Field.COMPLEX else "float"
    if isinstance(value, np.ndarray) and value.size > _MOST_ENTRIES_SHOWN:
        first = ", ".join(map(repr, value.ravel()[:4].tolist()))
        return f"[{first}, ...] of shape {value.shape}"
    return repr(value.tolist() if isinstance(value, np.ndarray) else value)


def _show_pair(got: Any, expected: Any) -> tuple[str, str]:
    """With just enough digits to tell them apart."""
    texts = ((mp.nstr(got, n), mp.nstr(expected, n)) for n in (6, 12, 20, 40))
    return next((pair for pair in texts if pair[0] != pair[1]), (str(got), str(expected)))


def _place(name: str, at: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, at))}]" if at else name


class Trial:
    """One call. Raises NotAdmitted unless the definition takes it."""

    def __init__(self, subject: Subject, call: Case, sampler: Sampler) -> None:
        self._subject = subject
        self._call = call
        self._converted: dict[tuple[str, int], Array] = {}
        self._inputs = subject.inputs(call)
        with mp.workdps(DIGITS[0]):
            value = self._definition(self._arguments())
        self._g = sampler.cotangent(value.shape, field_of(value))

    def fault(self) -> str | None:
        """What is wrong with the rule at this call, if anything."""
        try:
            with mp.workdps(DIGITS[0]):
                suspects = dict(self._faults(list(self._probes())))
            if not suspects:
                return None
            with mp.workdps(DIGITS[1]):
                confirmed = self._faults([probe for probe in suspects if probe])
                text = next((text for probe, text in confirmed if probe in suspects), None)
        except (NotAdmitted, TooLarge):
            return None
        arguments = ", ".join(f"{name} = {_show(value)}" for name, value in self._call.items())
        return text and f"at {arguments}, with cotangent g = {_show(self._g)}: {text}"

    def _arguments(self, probe: _Probe | None = None, step: Any = 0) -> list[Any]:
        def exact(name: str, value: Any) -> Any:
            if isinstance(value, tuple):
                return tuple(exact(f"{name}[{i}]", item) for i, item in enumerate(value))
            if name not in self._inputs:
                return value
            if (name, mp.dps) not in self._converted:
                self._converted[name, mp.dps] = as_array(value)
            array = self._converted[name, mp.dps]
            if probe is _EVERYWHERE:
                draw = Random(name)
                drift = [draw.randint(-99, 99) / 64 for _ in range(array.size)]
                return as_array(array + np.reshape(as_array(drift), array.shape) * step)
            if probe and probe.name == name:
                array = array.copy()
                array[probe.at] += step * probe.direction
            return array

        return [exact(name, value) for name, value in self._call.items()]

    def _definition(self, args: list[Any]) -> Array:
        machine = NumericMachine(strict=True)
        try:
            if all(np.all(machine.run(graph, args)[0]) for graph in self._subject.domain):
                value = as_array(machine.run(self._subject.definition, args)[0])
                if all(map(mp.isfinite, value.flat)):
                    return value
        except (*CALL_ERRORS, TooLarge):
            pass
        raise NotAdmitted

    def _probes(self) -> Iterator[_Probe]:
        for name, array in self._inputs.items():
            places = list(np.ndindex(array.shape))
            for at in Random(array.tobytes()).sample(
                places, min(len(places), _MOST_ENTRIES_PROBED)
            ):
                yield from (_Probe(name, at, x) for x in (1, 1j)[: 1 + np.iscomplexobj(array)])

    def _faults(self, probes: list[_Probe]) -> Iterator[tuple[_Probe | None, str]]:
        subject, args, machine = self._subject, self._arguments(), NumericMachine()
        expected = self._definition(args)
        try:
            (out, results), _ = (
                subject.run(machine, graph, self._call, args, as_array(self._g))
                for graph in (subject.program.vjp, subject.program.stateless)
            )
        except CALL_ERRORS as error:
            yield None, f"the definition has a value, but the rule raises: {error}"
            return
        gradients = {x: as_array(y) for x, y in results.items()}
        shapes = {"the output": (np.shape(out), expected.shape)}
        shapes.update({f"d{x}": (gradients[x].shape, y.shape) for x, y in self._inputs.items()})
        for what, (got, right) in shapes.items():
            if got != right:
                yield None, f"{what} has shape {got}, not {right}"
                return
        for at, value in np.ndenumerate(as_array(out)):
            if not _close(value, expected[at]):
                got_text, right_text = _show_pair(value, expected[at])
                yield (
                    None,
                    f"{_place('out', at)} is {got_text}, but the definition gives {right_text}",
                )
        for probe in probes:
            gradient = cast(gradients[probe.name], field_of(self._inputs[probe.name]))[probe.at]
            if text := self._judge(probe, gradient, expected):
                yield probe, text + _DERIVED * (subject.program.rule.formulas.backward is None)

    def _slopes(self, probe: _Probe, here: Array, digits: int) -> list[Any]:
        """The difference quotient of the loss on each side where the definition has a value."""
        step, slopes = mp.mpf(10) ** -digits, []
        for signed in (-step, step):
            try:
                change = self._definition(self._arguments(probe, signed)) - here
            except NotAdmitted:
                continue
            slopes.append(mp.re(mp.fdot(np.ravel(change), as_array(self._g).flat, True)) / signed)
        return slopes

    def _judge(self, probe: _Probe, gradient: Any, here: Array) -> str | None:
        got = gradient.real if probe.direction == 1 else gradient.imag
        slopes = self._slopes(probe, here, mp.dps // 3)
        if not slopes or any(_close(got, slope) for slope in slopes):
            return None
        again = self._slopes(probe, here, mp.dps // 4)
        if len(again) != len(slopes) or not all(map(_close, again, slopes, (1e-9, 1e-9))):
            return None  # a jump or an infinite slope, where no value is owed
        what = _place(f"d{probe.name}", probe.at)
        if isinstance(gradient, mp.mpc):
            what = f"the {'real' if probe.direction == 1 else 'imaginary'} part of {what}"
        low, high = (mp.chop(x, 1e-30) for x in (min(slopes), max(slopes)))
        # Beyond one real entry of an elementwise rule, a subgradient need not lie between the two.
        arrays = self._inputs.values()
        single = all(x.size == 1 and not np.iscomplexobj(x) for x in arrays)
        bounded = single and (len(arrays) == 1 or is_elementwise(self._subject))
        if mp.isfinite(got) and (low <= got <= high if bounded else self._has_kink(here, slopes)):
            return None
        if _close(low, high):
            got_text, right_text = _show_pair(got, low)
            return f"{what} is {got_text}, but the derivative is {right_text}"
        slopes_text = f"{mp.nstr(low, 6)} and {mp.nstr(high, 6)}"
        return f"{what} is {mp.nstr(got, 6)}, but the slopes beside this kink are {slopes_text}"

    def _has_kink(self, here: Array, slopes: list[Any]) -> bool:
        """Whether the two sides differ along this probe, or when all entries move at once."""
        across = self._slopes(_EVERYWHERE, here, mp.dps // 3)
        return any(not _close(min(sides), max(sides)) for sides in (slopes, across) if sides)
