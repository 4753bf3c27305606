"""Follows symbolic arrays down one arm of each branch on a number, as a module's text must be."""

from collections.abc import Iterator
from typing import Any

from ..ir.interpret import Arm, Machine
from ..verify.outcomes import OutOfReach
from ..verify.symbolic.elementwise import cast
from ..verify.symbolic.tensors import Field, Tensor
from ..verify.terms import ONE, Term

_MOST_WAYS = 16


class _OneWay(Machine):
    """Gives these answers to its first tests, and then always no. Equal tests get one answer."""

    def __init__(self, machine: Machine, answers: list[bool]) -> None:
        self._machine, self._answers = machine, answers
        self._decided: dict[Term, bool] = {}

    def apply(self, name: str, args: list[Any]) -> Any:
        return self._machine.apply(name, args)

    def _decide(self, test: Term) -> bool:
        if test.rational is not None:
            return bool(test.rational)
        match test:
            case Term("add", (_, Term("multiply", (opposite, _)))) if test is ONE - opposite:
                return not self._decide(opposite)
        if test not in self._decided:
            self._answers += [False] * (len(self._decided) == len(self._answers))
            self._decided[test] = self._answers[len(self._decided)]
        return self._decided[test]

    def branch(self, condition: Any, then: Arm, orelse: Arm) -> list[Any]:
        if isinstance(condition, Tensor) and not condition.shape:
            condition = self._decide(cast(condition, Field.BOOLEAN).entry(()))
        return self._machine.branch(condition, then, orelse)


def every_way(machine: Machine) -> Iterator[Machine]:
    """One machine for each way in which the branches can go. Use each before taking the next."""
    answers: list[bool] = []
    for _ in range(_MOST_WAYS):
        yield _OneWay(machine, answers)
        while answers and answers[-1]:
            answers.pop()
        if not answers:
            return
        answers[-1] = True
    raise OutOfReach("the source branches on too many numbers")
