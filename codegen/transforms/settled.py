"""Kinks that are settled when the code is written: those of a run with one input and constants."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..ir.builder import Builder
from ..ir.external import External
from ..ir.graph import Apply, Atom, Block, Const, Var
from ..ir.primitives import Kind, Primitive
from ..registry.rule import Rule
from .definitions import definition
from .one_sided import Run, any_equal, on_sides, with_gradient_of

_TOLERANCE = 1e-12
FAILURES = ArithmeticError, AttributeError, LookupError, NameError, TypeError, ValueError
# All that the Python in a run may name, if it is to be computed now.
_NAMES = {"np": np, "__builtins__": {"abs": abs, "float": float, "int": int}}


@dataclass(frozen=True)
class _Joint:
    """A point at which a run is smooth, and its derivatives there."""

    at: float
    slope: float
    curvature: float


def computed(builder: Builder, node: Apply, args: tuple[Atom, ...]) -> Sequence[Atom]:
    """A rewrite that leaves only constants."""
    op, values = node.op, [x.value for x in args if isinstance(x, Const)]
    if body := op.formulas.forward if isinstance(op, Rule) else definition(op):
        return builder.copy(body, args, computed)[:1]
    assert isinstance(op, Primitive)
    if isinstance(op, External):
        names = {f"_{i}": x for i, x in enumerate(values)}
        return [Const(eval(op.template, _NAMES, names))]
    if op.home:
        return [Const(op.implementation()(np.asarray(values[0]), *values[1:]))]
    if op.name == "dtype":
        return [Const(np.result_type(*values))]
    return args[:1] if op.kind is Kind.VIEW else builder.emit(op, args)


def values_at(graph: Block, numbers: Sequence[float]) -> list[float]:
    """The results of a graph of numbers. They are NaN if NumPy cannot run it now."""
    try:
        with np.errstate(all="ignore"):
            found = Builder().copy(graph, [Const(np.float64(x)) for x in numbers], computed)
        return [float(x.value) if isinstance(x, Const) else math.nan for x in found]
    except FAILURES:
        return [math.nan] * len(graph.results)


def _joint(graph: Block, run: Run, at: float) -> _Joint | None:
    def values(block: Block, *direction: float) -> list[float]:
        numbers = [at] * len(run.graph.params) + [*direction] * len(run.graph.params)
        found = Builder().copy(block, [Const(np.float64(x)) for x in numbers], computed)
        return [float(x.value) if isinstance(x, Const) else math.nan for x in found]

    (value,), ahead, behind = values(run.graph), values(graph, 1), values(graph, -1)
    sides = [(ahead[0], value), (behind[0], value), (ahead[1], -behind[1])]
    sides += [(ahead[2], behind[2])] * (run.order > 1) if len(ahead) > 2 else []
    size = sum(abs(x) for x in ahead[1:] if math.isfinite(x))
    if not all(abs(a - b) <= _TOLERANCE * (size + min(abs(a), abs(b))) for a, b in sides):
        return None
    curvature = (ahead[2] + behind[2]) / 2 if len(ahead) > 2 else 0.0
    return _Joint(at, ahead[1], curvature if math.isfinite(curvature) else 0.0)


def settled(builder: Builder, run: Run, x: Atom, twice: bool) -> Atom | None:
    """As `smoothed`, for a run of `x` alone whose points are known, unless NumPy cannot run it."""
    graph, (value,) = on_sides(run, 1 + twice), run.graph.results
    try:
        with np.errstate(all="ignore"):
            joints = [found for at in run.points if (found := _joint(graph, run, at))]
    except FAILURES:
        return None

    def at_joint(inner: Builder) -> Sequence[Atom]:
        emit, chosen = inner.primitive, value
        for joint in joints:
            local = x if joint.slope == 1 else emit("multiply", Const(joint.slope), x)
            if joint.curvature:
                square = emit("square", emit("subtract", x, Const(joint.at)))
                local = emit("add", local, emit("multiply", Const(joint.curvature / 2), square))
            here = emit("equal", x, Const(joint.at))
            assert isinstance(here, Var)
            here.name = "joint"
            chosen = emit("where", here, local, chosen)
        return [with_gradient_of(inner, chosen, value)]

    if not joints:
        return value
    test = any_equal(builder, [(x, Const(joint.at)) for joint in joints])
    return builder.branch(test, at_joint, lambda _: [value])[0]
