"""A machine that gives no primitive a meaning, so what it finds equal is so for every input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from ..ir.interpret import Arm, Machine
from ..ir.primitives import PRIMITIVES, Kind
from ..verify.outcomes import OutOfReach

_MOST_PATHS = 1500


@dataclass(eq=False, slots=True)
class Opaque:
    """A primitive applied to arguments. Equal ones are one object."""

    name: str
    args: tuple[Any, ...]
    machine: "OpaqueMachine"

    def __iter__(self) -> Iterator["Opaque"]:
        for trip in range(self.machine.most_trips):
            if not self.machine.decide(self.machine.symbol("has item", self, trip)):
                return
            yield self.machine.symbol("getitem", self, trip)


def key(value: Any) -> Any:
    """Unlike in Python, 1 and True differ."""
    if isinstance(value, tuple):
        return tuple([x if type(x) is Opaque else key(x) for x in value])
    return value if isinstance(value, Opaque) else repr(value)


def _is_spliced(value: Any) -> bool:
    return isinstance(value, Opaque) and value.name == "*"


def _may_be_tuple(value: Any) -> bool:
    if not isinstance(value, Opaque):
        return isinstance(value, tuple)
    if value.name in ("add", "getitem"):
        return any(map(_may_be_tuple, value.args))
    return value.name == "param" or (
        value.name in PRIMITIVES and PRIMITIVES[value.name].kind is Kind.STATIC
    )


def _shape_sources(value: Any) -> tuple[Any, ...]:
    """The arguments whose shapes broadcast to its own, if it has such."""
    if not (isinstance(value, Opaque) and value.name in PRIMITIVES):
        return ()
    kind = PRIMITIVES[value.name].kind
    if kind is Kind.PART or value.name in ("inv", "cholesky"):
        return value.args[:1]
    return value.args if kind in (Kind.ELEMENTWISE, Kind.PREDICATE) else ()


class OpaqueMachine(Machine):
    """Follows one path: the given answers to its first questions, and then always no."""

    def __init__(self, answers: list[bool], is_real: bool, most_trips: int) -> None:
        self.answers, self.most_trips = answers, most_trips
        self._is_real = is_real
        self._symbols: dict[Any, Opaque] = {}
        self._decided: dict[Opaque, bool] = {}

    def symbol(self, name: str, *args: Any) -> Opaque:
        if (found := self._symbols.get(spelling := (name, key(args)))) is None:
            found = self._symbols[spelling] = Opaque(name, args, self)
        return found

    def decide(self, test: Any) -> bool:
        if not isinstance(test, Opaque):
            return bool(test)
        if test.name in ("not", "logical_not"):
            return not self.decide(test.args[0])
        if test.name == "not_equal":
            return not self.decide(self.symbol("equal", *test.args))
        if test.name in ("logical_and", "logical_or"):
            return (all if test.name == "logical_and" else any)(map(self.decide, test.args))
        if test not in self._decided:
            self.answers += [False] * (len(self._decided) == len(self.answers))
            self._decided[test] = self.answers[len(self._decided)]
        return self._decided[test]

    def branch(self, condition: Any, then: Arm, orelse: Arm) -> list[Any]:
        return then() if self.decide(condition) else orelse()

    def evaluate(self, name: str, args: list[Any]) -> Any:
        if name == "chain":  # a tuple of unknown length stays one item
            args = [(self.symbol("*", x),) if isinstance(x, Opaque) else x for x in args]
        opens = name in ("getitem", "len", "reversed") and isinstance(args[0], tuple)
        if opens and any(map(_is_spliced, args[0])):
            return self.apply(name, args)
        return super().evaluate(name, args)

    def apply(self, name: str, args: list[Any]) -> Any:
        # The check of the cotangent, and a choice among real dtypes, are left to runs on floats.
        if name == "cotangent":
            return self.symbol(name, args[0])
        if name == "cotangents":
            return self.symbol(name, args[0])
        if name == "dtype" and self._is_real:
            return self.symbol(name)
        if name == "copy":  # the reader follows memory
            return args[0]
        name = "add" if name == "accumulate" else name
        if name == "shape":
            return self._shape(args[0])
        if name == "reversed":
            return self.symbol("getitem", args[0], slice(None, None, -1))
        if name == "reshape" and isinstance(args[1], tuple) and len(args[1]) == 1:
            (size,) = args[1]
            args = [args[0], size.args[0] if _is_spliced(size) else size]
        if name == "multiply" or (name == "add" and not all(map(_may_be_tuple, args))):
            args = self._ordered(args)
        return self.symbol(name, *args)

    def _ordered(self, values: list[Any]) -> list[Any]:
        return sorted(values, key=lambda x: (id(x), "") if isinstance(x, Opaque) else (0, repr(x)))

    def _shape(self, value: Any) -> Opaque:
        """That of an elementwise result is the broadcast of the arrays that it comes from."""
        sources, waiting = {}, [value]
        while waiting:
            found = waiting.pop()
            if isinstance(found, Opaque | tuple) and key(found) not in sources:
                inner = _shape_sources(found)
                sources[key(found)] = None if inner else found
                waiting += inner
        return self.symbol("shape", *self._ordered([x for x in sources.values() if x is not None]))


def on_every_path(
    holds: Callable[[OpaqueMachine], bool], is_real: bool, most_trips: int, enough: int | None
) -> bool:
    """Whether something holds for each way in which its branches can go, or for `enough` ways."""
    answers: list[bool] = []
    for count in range(1, _MOST_PATHS + 1):
        if not holds(OpaqueMachine(answers, is_real, most_trips)):
            return False
        while answers and answers[-1]:
            answers.pop()
        if not answers or count == enough:
            return True
        answers[-1] = True
    raise OutOfReach("the source has too many paths")
