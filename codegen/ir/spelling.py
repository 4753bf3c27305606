"""Words that tell any two graphs apart, wherever in a file they stand."""

import dataclasses
from collections.abc import Iterator
from typing import Any

from .graph import Const, Operation, Var


def spelling(graphs: Any, named: bool = True) -> Iterator[str | Operation]:
    """Of tuples and dataclasses that hold graphs. Unless `named`, values count by number alone."""
    numbers: dict[Var, int] = {}
    waiting = [graphs]
    while waiting:
        value = waiting.pop()
        if isinstance(value, Var):
            yield f"{value.name * named}%{numbers.setdefault(value, len(numbers))}"
        elif isinstance(value, Operation):
            yield value
        elif isinstance(value, tuple):
            yield f"({len(value)}"
            waiting += value
        elif isinstance(value, Const) or not dataclasses.is_dataclass(value):
            yield repr(value)
        else:
            yield type(value).__name__
            waiting += [
                getattr(value, x.name) for x in dataclasses.fields(value) if x.name != "position"
            ]
