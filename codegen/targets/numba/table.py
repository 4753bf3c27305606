"""The table of what each primitive, and each function in a piece of Python, is in a kernel."""

from collections.abc import Callable
from typing import TypeVar

from .values import Value

Lowering = TypeVar("Lowering", bound=Callable[..., Value])

# Each takes the draft, and then the arguments.
LOWERINGS: dict[str, Callable[..., Value]] = {}
# Outside a loop, these are left to NumPy, which calls BLAS or LAPACK on any layout.
FOR_LOOPS: set[str] = set()


def lowers(names: str, only_in_loops: bool = False) -> Callable[[Lowering], Lowering]:
    """A name is that of a primitive, or of a function of NumPy, Python or the support code."""

    def register(lowering: Lowering) -> Lowering:
        LOWERINGS.update(dict.fromkeys(names.split(), lowering))
        FOR_LOOPS.update(names.split() * only_in_loops)
        return lowering

    return register
