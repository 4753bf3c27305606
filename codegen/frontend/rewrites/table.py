"""Which library function each rewrite stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

Function = Callable[..., Any]
Rewrite = TypeVar("Rewrite", bound=Function)

# Used where a gradient passes through the call; elsewhere the library's own function runs.
BY_NAME: dict[str, Function] = {}
# Used where a call has an argument that the function's rule lacks.
EXTENDED: dict[str, Function] = {}
# Run first where a gradient passes: what the function needs, and its rule does not check.
CHECKS: dict[str, Function] = {}
# Used always, since they change an argument or call one.
INLINED: dict[str, Function] = {}
# Used always, and given a function that makes SciPy's own call; see `frontend/solver_calls.py`.
SOLVERS: dict[str, Function] = {}
# Used where a gradient passes and none of those serves. They give only the derivative: the value
# is the library's own, and at run time the two must agree. See `frontend/imitations.py`.
IMITATIONS: dict[str, Function] = {}
# Used where a gradient may pass through a sparse matrix; see `frontend/sparse_calls.py`.
SPARSE: dict[str, Function] = {}
# Read in place of the Python of SciPy's function or method of this name, wherever that is read.
OVERRIDES: dict[str, Function] = {}
# Each entry of the result is 0, or an entry of the arguments of these names.
GATHERING: dict[str, tuple[str, ...]] = {}


@dataclass(frozen=True)
class Operation:
    """A rule or a primitive that no library function names.

    `computed_by` is Python that gives the rule's output, with _0, _1, ... for its inputs.
    """

    name: str
    computed_by: str = ""

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError(f"{self.name} exists only for the compiler to read")


@dataclass(frozen=True)
class Verbatim:
    """Python without a gradient, printed as it is, with {} for the arguments.

    Without a noun for its result it is a check, which always runs.
    """

    pattern: str
    noun: str = ""

    def __call__(self, *args: Any) -> Any:
        raise TypeError(f"{self.pattern} exists only for the compiler to read")


@dataclass(frozen=True)
class Intrinsic:
    """A function for rewrites to call, which emits nodes itself."""

    emit: Function

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        raise TypeError(f"{self.emit.__name__} exists only for the compiler to read")


def _registering(table: dict[str, Any]) -> Callable[[str], Callable[[Rewrite], Rewrite]]:
    """Makes a decorator that takes names of functions. A name without a dot is NumPy's."""

    def register(names: str, function: Rewrite) -> Rewrite:
        for name in names.split():
            table[name.removeprefix("builtins.") if "." in name else f"numpy.{name}"] = function
        return function

    return lambda names: lambda function: register(names, function)


# A rewrite gets the required arguments by position, and the others by their real names. Those that
# it annotates as `Array` come as arrays, and in one dtype.
stands_for, extends = _registering(BY_NAME), _registering(EXTENDED)
checks, replaces = _registering(CHECKS), _registering(INLINED)
solves, overrides = _registering(SOLVERS), _registering(OVERRIDES)
# An imitation gives the entries in the library's order, in any shape, and None for an output that
# has no gradient. If it has a parameter `own`, that is the library's result, as a constant.
imitates = _registering(IMITATIONS)


def stands_for_sparse(names: str) -> Callable[[Rewrite], Rewrite]:
    return _registering(SPARSE)(" ".join(f"scipy.sparse.{name}" for name in names.split()))


def gathers(names: str, parameters: str) -> None:
    _registering(GATHERING)(names)(tuple(parameters.split()))  # type: ignore[type-var]
