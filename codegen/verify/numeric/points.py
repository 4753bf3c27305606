"""A rule and its definition at one call, in mpmath's current precision."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from mpmath import mp
from mpmath.libmp import NoConvergence

from ...support.arrays import Array
from ..cases import Case
from ..claims import CALL_ERRORS, Subject
from ..symbolic.tensors import Field
from .arrays import as_array, cast, field_of
from .machine import NumericMachine
from .outputs import is_several, joined
from .scalars import TooLarge, is_finite

# Why a call may have no value to compare with.
NO_VALUE = (*CALL_ERRORS, TooLarge, NoConvergence)

_MOST_ENTRIES_SHOWN = 300
_MOST_EQUAL_ENTRIES_SHOWN = 16


class NotAdmitted(Exception):
    """The call is outside the domain, or the definition has no finite value there."""


@dataclass(eq=False)
class Sample:
    """A call in floats, with a cotangent."""

    call: Case
    g: Array


def with_inputs(subject: Subject, call: Case, arrays: Mapping[str, Any]) -> Case:
    """The call with other values for some inputs, named as `Subject.inputs` names them."""
    rule = subject.rule
    if not rule.variadic:
        return {**call, **arrays}
    (name,) = rule.inputs
    return {**call, name: tuple({**subject.inputs(call), **arrays}.values())}


def converted(subject: Subject, call: Case, convert: Callable[[Any], Any] = as_array) -> Case:
    return with_inputs(subject, call, {x: convert(y) for x, y in subject.inputs(call).items()})


def moved(subject: Subject, call: Case, directions: Mapping[str, Any], step: Any) -> Case:
    inputs = subject.inputs(call)
    for name in subject.frozen.keys() & directions.keys():
        (frozen,) = NumericMachine().run(subject.frozen[name], list(call.values()))
        directions = {**directions, name: np.where(frozen, 0, directions[name])}
    arrays = {x: as_array(inputs[x] + as_array(y) * step) for x, y in directions.items()}
    return with_inputs(subject, call, arrays)


def as_one_array(value: Any) -> Array:
    if not is_several(value):
        return as_array(value)
    return cast(joined([as_array(x) for x in value]), field_of(*value))


def is_in_domain(subject: Subject, call: Case, machine: NumericMachine | None = None) -> bool:
    machine, args = machine or NumericMachine(strict=True), list(call.values())
    try:
        return all(np.asarray(machine.run(graph, args)[0]).all() for graph in subject.domain)
    except NO_VALUE:
        return False


def definition_at(subject: Subject, call: Case, machine: NumericMachine | None = None) -> Array:
    machine = machine or NumericMachine(strict=True)
    with suppress(*NO_VALUE):
        if is_in_domain(subject, call, machine):
            value = as_one_array(machine.run(subject.definition, list(call.values()))[0])
            if all(map(is_finite, value.flat)):
                return value
    raise NotAdmitted


def rule_at(
    subject: Subject, call: Case, g: Array, machine: NumericMachine | None = None
) -> tuple[Array, dict[str, Array]]:
    """The output, and each gradient as it is delivered."""
    graph, inputs = subject.program.vjp, subject.inputs(call)
    out, gradients = subject.run(machine or NumericMachine(), graph, call, list(call.values()), g)
    return as_one_array(out), {x: cast(y, field_of(inputs[x])) for x, y in gradients.items()}


def inner(g: Any, value: Any) -> Any:
    """The real inner product, which for a cotangent and an output is the loss."""
    return mp.re(mp.fdot(as_array(value).flat, as_array(g).flat, True))


def show(value: Any) -> str:
    if isinstance(value, tuple) and any(isinstance(item, np.ndarray) for item in value):
        return ", ".join(map(show, value))
    if isinstance(value, Field):
        return "complex" if value is Field.COMPLEX else "float"
    if not isinstance(value, np.ndarray):
        return repr(value)
    if value.dtype == np.float32:  # with no more digits than it holds
        value = value.astype(str).astype(float)
    if value.size > _MOST_EQUAL_ENTRIES_SHOWN and np.all(value == value.flat[0]):
        return f"full({value.shape}, {value.item(0)!r})"
    if value.size > _MOST_ENTRIES_SHOWN:
        first = ", ".join(map(repr, value.ravel()[:4].tolist()))
        return f"[{first}, ...] of shape {value.shape}"
    return repr(value.tolist())


def show_call(call: Case, g: Any) -> str:
    arguments = ", ".join(f"{name} = {show(value)}" for name, value in call.items())
    return f"at {arguments}, with cotangent g = {show(g)}"


def show_pair(got: Any, expected: Any) -> tuple[str, str]:
    """With just enough digits to tell them apart."""
    texts = ((mp.nstr(got, n), mp.nstr(expected, n)) for n in (6, 12, 20, 40))
    return next((pair for pair in texts if pair[0] != pair[1]), (str(got), str(expected)))


def place(name: str, at: tuple[int, ...]) -> str:
    return f"{name}[{', '.join(map(str, at))}]" if at else name
