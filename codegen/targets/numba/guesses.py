"""The types that the kernels of a written file take, where no call says what they are."""

from collections.abc import Iterator, Mapping, Sequence

from ...ir import shapes, types
from ...ir.argument_types import shape_of, type_of
from ...ir.external import Conversion
from ...ir.graph import Apply, Loop, applications, reads, variables
from ...ir.inference import Types
from ...ir.primitives import Kind
from ...ir.types import Is, Type
from ...passes.simplify import Typed
from ...transforms.inline import inline
from ..request import Request
from .carving import reach

_FLOAT = types.of_python(float)


def _array(rank: int, dtype: types.DType = types.FLOAT64) -> Type:
    return Type(Is.ARRAY, dtype, shapes.of_rank(rank))


_GUESSES = (_FLOAT, types.INTEGER, _array(1), _array(2), _array(1, types.INDICES), _array(3))


def assuming(request: Request, typed: Typed, given: Sequence[Type]) -> Types:
    found = Types(may_be_complex=False)
    constants = (type_of(x, "") for x in request.captured)
    for param, known in zip(typed.graph.params, [*given, *constants], strict=False):
        found.declare(param, known)
    for node in typed.graph.nodes:
        if isinstance(node, Apply) and isinstance(node.op, Conversion):  # which these do not need
            for given_atom, result in zip(node.args, node.results, strict=True):
                found.declare(result, found[given_atom])
        else:
            found.infer([node])
    return found


def _is_reduction(step: Apply) -> bool:
    meaning = getattr(step.op, "meaning", None)
    steps = applications(inline(meaning, whole_function=True)) if meaning else [step]
    return any(getattr(x.op, "kind", None) is Kind.REDUCTION for x in steps)


class _Search:
    """Changes one type at a time, for as long as the kernels get further or make more sense."""

    def __init__(self, request: Request, typed: Typed) -> None:
        self._request, self._typed = request, typed

    def _score(self, trial: Mapping[str, Type]) -> float:
        return reach(self._typed, assuming(self._request, self._typed, [*trial.values()]))

    def _oddities(self, trial: Mapping[str, Type]) -> int:
        """Axes that the function's own steps would broadcast, and reductions of one number."""
        assumed, found = assuming(self._request, self._typed, [*trial.values()]), 0
        for step in (x for x in applications(self._typed.graph) if x.position):
            ranks = [assumed[x].rank or 0 for x in variables(step.args)]
            if _is_reduction(step):
                found += ranks[:1] == [0]
            elif len(ranks) == 2 and (assumed[step.results[0]].rank or 0) >= max(ranks):
                found += max(ranks) - min(ranks)
        return found + sum(assumed[x].rank or 0 for x in self._typed.graph.results[:1])

    def _neighbours(self, guesses: dict[str, Type]) -> Iterator[dict[str, Type]]:
        for name, known in guesses.items():
            for other in _GUESSES:
                fits = name not in self._request.shapes or other.rank == known.rank
                moves = other.dtype.holds == types.Holds.FLOAT or name not in self._request.wrt
                if other != known and fits and moves:
                    yield guesses | {name: other}

    def _climbed(self, guesses: dict[str, Type]) -> tuple[float, dict[str, Type]]:
        score = self._score(guesses)
        while score < 1:
            trials = ((self._score(x), x) for x in self._neighbours(guesses))
            better = max(trials, key=lambda x: x[0], default=(score, guesses))
            if better[0] <= score:
                break
            score, guesses = better
        return score, guesses

    def best(self, first: dict[str, Type], second: dict[str, Type]) -> dict[str, Type]:
        score, guesses = self._climbed(first)
        if score < 1:
            score, guesses = max((score, guesses), self._climbed(second), key=lambda x: x[0])
        vectors = [x for x, y in guesses.items() if y == _array(1)]
        for name in (x for x in vectors if x not in self._request.shapes):
            trial = guesses | {name: _array(2)}
            if self._oddities(trial) < self._oddities(guesses) and self._score(trial) == 1:
                guesses = trial
        return guesses


def guessed(request: Request, typed: Typed) -> list[Type]:
    """float64 of the declared shapes, or of low ranks that suit the function's loops."""
    looped = {x.name for node in typed.graph.nodes if isinstance(node, Loop) for x in reads([node])}

    def first_guess(name: str, rank: int) -> Type:
        if shape := shape_of(request.shapes.get(name)):
            return Type(Is.ARRAY, types.FLOAT64, shape) if shape.sizes else _FLOAT
        if rank == 2 or name[0].isupper():  # as a matrix is in mathematics
            return _array(2)
        return _FLOAT if name in looped and name not in request.wrt else _array(1)

    names = [x.name for x in request.reading.parameters]
    starts = [{name: first_guess(name, rank) for name in names} for rank in (1, 2)]
    return [*_Search(request, typed).best(*starts).values()]


def described(given: Type) -> str:
    dtype = "int64" if given.dtype.holds == types.Holds.INT else "float64"
    return f"{dtype} of rank {given.rank}" if given.rank else f"one {dtype[:-2]}"
