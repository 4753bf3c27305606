"""Sizes that a rule cuts into equal parts, as a rotary embedding does a row."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from ..ir.graph import Apply, Atom, Block, Const, applications
from ..ir.interpret import Machine
from ..ir.liveness import prune
from ..registry.rule import Rule
from .symbolic import dims
from .symbolic.dims import Dim, Unsettled


def _slices(rule: Rule) -> list[slice]:
    """Those of the definition that have constant bounds."""
    args = (x for node in applications(rule.formulas.definition) for x in node.args)
    values = (x.value for x in args if isinstance(x, Const))
    items = (y for x in values for y in (x if isinstance(x, tuple) else (x,)))
    return [x for x in items if isinstance(x, slice)]


@lru_cache(maxsize=64)
def _count_goes_last(rule: Rule) -> bool | None:
    """Whether the parts are interleaved or lie one after another. None if the rule takes none."""
    if any(type(x.step) is int and x.step > 1 for x in _slices(rule)):
        return True
    names = {node.op.known_as for node in applications(rule.formulas.definition)}
    return False if {"slice", "floor_divide"} <= names and "reshape" not in names else None


def as_it_is_cut(rule: Rule, value: Any) -> Any:
    """A case in which each size such as 2*h has its factors in the order that the slices follow."""
    if (last := _count_goes_last(rule)) is None:
        return value
    if isinstance(value, dict):
        return {name: as_it_is_cut(rule, item) for name, item in value.items()}
    if isinstance(value, Dim):
        return Dim(tuple(sorted(value.digits, key=lambda x: bool(x.value) == last)))
    if shape := getattr(value, "shape", None):
        return replace(value, shape=tuple(as_it_is_cut(rule, dim) for dim in shape))
    return value


def require_multiple(rule: Rule, condition: Block, machine: Machine, args: list[Any]) -> None:
    """For a condition `n % k == 0` or `n == k * m`, leaves only the cases in which n is k*m."""
    makers: dict[Atom, Apply] = {node.results[0]: node for node in applications(condition)}
    match makers.get(condition.results[0]):
        case Apply(op, (rest, Const(0))) if op.known_as == "equal" and rest in makers:
            step = makers[rest]
        case Apply(op, sides) if op.known_as == "equal":
            sizes = machine.run(prune(condition, sides), args)
            if all(isinstance(x, Dim) and not dims.is_derived(x) for x in sizes):
                short, long = sorted(sizes, key=lambda x: len(x.digits))
                if len(short.digits) == 1 < len(long.digits):
                    dims.equal(short, as_it_is_cut(rule, long))
            return
        case _:
            return
    count = getattr(step.args[-1], "value", None)
    if step.op.known_as != "remainder" or type(count) is not int or count < 2:
        return
    (size,) = machine.run(prune(condition, step.args[:1]), args)
    if isinstance(size, Dim) and len(size.digits) == 1 and not dims.is_derived(size):
        parts = dims.flattened([dims.as_dim(count), dims.named(f"{size}/{count}")])
        raise Unsettled(size, parts, [{size.digits[0]: as_it_is_cut(rule, parts)}])
