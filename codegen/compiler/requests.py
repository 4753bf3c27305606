"""From a function and the user's options to a request that has been checked."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import UserError, suggestion
from ..frontend.outside import Outside
from ..frontend.reader import Reading, read_function
from ..passes.program import build_program
from ..registry.rule import is_pattern


@dataclass(frozen=True)
class Request:
    """What to make of a function."""

    reading: Reading
    captured: tuple[Any, ...]  # the values of its constants
    wrt: tuple[str, ...]
    bare: bool = False
    shapes: Mapping[str, str] = field(default_factory=dict)
    allow_unused: bool = False
    takes_complex: bool = False
    is_running: bool = True  # the constants are read from the program, and not written out
    is_brief: bool = False  # only some of the functions are wanted, in few lines
    samples: tuple[Any, ...] | None = None  # arguments to whose kinds the code is specialised
    selective: bool = False  # a pullback skips what `wrt` leaves out
    roots: tuple[int, ...] | None = None  # the outputs that may get a cotangent, if not all


def check_names(reading: Reading, option: str, names: Collection[str]) -> None:
    known = [parameter.name for parameter in reading.parameters]
    for name in names:
        if name not in known:
            hint = suggestion(str(name), known) or f"; it has {', '.join(known) or 'none'}"
            message = f"{option} names {name!r}, which is no parameter of {reading.name}{hint}"
            raise UserError(message, reading.position)


def proved_reading(
    function: Callable[..., Any], live: frozenset[str], has_aux: bool = False
) -> tuple[Reading, Outside]:
    """The function's graph, once the Python rules that it calls have passed."""
    reading, outside, rules = read_function(function, live, has_aux)
    for rule in rules:
        from ..verify.verify import verify  # SymPy takes long to import

        report = verify(build_program(rule))
        if not report.passes:
            raise rule.declaration.error(f"{report.verdict.value}: {report.detail}")
    return reading, outside


def make_request(
    function: Callable[..., Any],
    wrt: str | int | Sequence[str | int] | None,
    shapes: Mapping[str, str] | None,
    allow_unused: bool,
    takes_complex: bool,
    has_aux: bool = False,
    live: frozenset[str] = frozenset(),
) -> tuple[Request, Outside]:
    reading, outside = proved_reading(function, live, has_aux)
    known = [parameter.name for parameter in reading.parameters]
    bare = not isinstance(wrt, Sequence) or isinstance(wrt, str)
    asked = wrt if isinstance(wrt, Sequence) and not isinstance(wrt, str) else [wrt or 0]
    names = tuple(known[x] if isinstance(x, int) and 0 <= x < len(known) else str(x) for x in asked)
    if not names or not known or len(set(names)) < len(names):
        raise UserError("wrt must name at least one parameter, and none twice", reading.position)
    check_names(reading, "wrt", names)
    check_names(reading, "shapes", shapes or {})
    for name, pattern in (shapes or {}).items():
        if not isinstance(pattern, str) or not is_pattern(pattern):
            message = f"the shape of {name} must be names or sizes between spaces, as in 'n d'"
            raise UserError(message, reading.position)
    takes_complex = takes_complex or reading.is_complex
    captured, shapes = tuple(outside.values), dict(shapes or {})
    return Request(reading, captured, names, bare, shapes, allow_unused, takes_complex), outside
