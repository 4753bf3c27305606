"""Puts kernels in a compiled function's graphs, for the target `numba`."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from ..ir import shapes, types
from ..ir.external import External
from ..ir.graph import Apply, Loop, Node, Var, reads, walk
from ..ir.inference import Types
from ..ir.primitives import Kind, Primitive
from ..ir.types import Is, Type
from ..passes.checkpoints import with_checkpoints
from ..passes.simplify import Typed
from ..targets.numba.carving import Carved, carved, reach
from .argument_types import shape_of, type_of
from .requests import Request
from .signatures import kind_of

if TYPE_CHECKING:
    from .derivatives import Reverse

_FLOAT = types.of_python(float)


def _array(rank: int, dtype: types.DType = types.FLOAT64) -> Type:
    return Type(Is.ARRAY, dtype, shapes.of_rank(rank))


_GUESSES = (_FLOAT, types.INTEGER, _array(1), _array(2), _array(1, types.INDICES), _array(3))


def _assuming(request: Request, typed: Typed, given: Sequence[Type]) -> Types:
    found = Types(may_be_complex=False)
    constants = (type_of(kind_of(x), "") for x in request.captured)
    for param, known in zip(typed.graph.params, [*given, *constants], strict=False):
        found.declare(param, known)
    found.infer(typed.graph.nodes)
    return found


def _guessed(request: Request, typed: Typed) -> list[Type]:
    """For a file: float64 of the declared shapes, or of the least ranks that suit its loops."""
    names = [x.name for x in request.reading.parameters]
    looped = {x.name for node in typed.graph.nodes if isinstance(node, Loop) for x in reads([node])}
    guesses: dict[str, Type] = {}
    for name in names:
        shape = shape_of(request.shapes.get(name))
        is_number = not shape.sizes if shape else name in looped and name not in request.wrt
        guesses[name] = (
            _FLOAT if is_number else Type(Is.ARRAY, types.FLOAT64, shape or shapes.of_rank(1))
        )

    def score(trial: Mapping[str, Type]) -> float:
        return reach(typed, _assuming(request, typed, [*trial.values()]))

    def neighbours() -> Iterator[dict[str, Type]]:
        for name, known in guesses.items():
            is_free = name not in request.shapes
            allowed = (
                x for x in _GUESSES if x.dtype.holds == types.Holds.FLOAT or name not in request.wrt
            )
            yield from (
                guesses | {name: x}
                for x in allowed
                if x != known and (is_free or x.rank == known.rank)
            )

    best = score(guesses)
    while (
        best < 1
        and (better := max(((score(x), x) for x in neighbours()), key=lambda x: x[0], default=None))
        and better[0] > best
    ):
        best, guesses = better
    return [*guesses.values()]


def _described(given: Type) -> str:
    dtype = "int64" if given.dtype.holds == types.Holds.INT else "float64"
    return f"{dtype} of rank {given.rank}" if given.rank else f"one {dtype[:-2]}"


def _left_to_numpy(found: Carved) -> Iterator[str]:
    kept = {x for node in found.graph.nodes for x in node.results}
    for node, error in (x for x in found.left if not kept.isdisjoint(x[0].results)):
        step: Node = error.args[1] if error.args[1:] else node
        if any(isinstance(x, Loop) for x in walk([node])):
            line = step.position.source if isinstance(step, Apply) and step.position else ""
            yield f"a loop, for {error.args[0]}" + f" in `{line}`" * bool(line)
        elif isinstance(node, Apply) and isinstance(node.op, Primitive) and node.op.data_places:
            if isinstance(node.op, External) and (node.op.meaning or node.op.is_foreign):
                yield (
                    f"`{node.op.template.partition('(')[0]}`"
                    if "(" in node.op.template[1:] and node.op.template[0] != "_"
                    else ""
                )
            elif (
                node.op.kind in (Kind.ELEMENTWISE, Kind.REDUCTION, Kind.NEW)
                or node.op.name == "einsum"
            ):
                yield f"`{node.op.name}`"


class Natives:
    """Notes what the file's header has to say about its kernels."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._guesses: list[Type] = []
        self._left: dict[str, None] = {}

    def _carved(
        self, typed: Typed, twins: Mapping[Var, Var], start: int, runs_again: bool
    ) -> Carved:
        if self._request.samples is None:
            self._guesses = self._guesses or _guessed(self._request, typed)
            assumed = _assuming(self._request, typed, self._guesses)
        else:
            assumed = copy.copy(typed.types)
        found = carved(typed, assumed, twins, start, runs_again)
        self._left.update(dict.fromkeys(filter(None, _left_to_numpy(found))))
        return found

    def forward(self, typed: Typed) -> Typed:
        return replace(typed, graph=self._carved(typed, {}, len(typed.graph.nodes), False).graph)

    def reverse(self, reverse: Reverse, runs_again: bool = False) -> Reverse:
        typed = Typed(reverse.graph, reverse.types)
        found = self._carved(typed, reverse.twins, reverse.start, runs_again)
        graph, start = with_checkpoints(found.graph, found.start, reverse.types, reverse.twins)
        return replace(reverse, graph=graph, start=start)

    def remarks(self) -> Iterator[str]:
        yield (
            "Its loops and its runs of array steps are Numba kernels. A call that a kernel "
            "declines, as for an error, runs the NumPy lines beside it."
        )
        if self._guesses:
            pairs = zip(self._request.reading.parameters, self._guesses, strict=True)
            yield f"The kernels take {', '.join(f'{x.name} as {_described(y)}' for x, y in pairs)}."
        if self._left:
            yield f"These steps run in NumPy: {'; '.join(self._left)}."
