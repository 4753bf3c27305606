"""From a function and the user's options to a request that has been checked."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..errors import UserError
from ..frontend.reader import Reading, read_function
from ..optimize.program import build_program
from ..registry.rule import is_pattern
from ..verify.verify import verify
from .derivatives import Request
from .files import check_names


def proved_reading(function: Callable[..., Any]) -> Reading:
    """The function's graph, once the Python rules that it calls have passed."""
    reading, rules = read_function(function)
    for rule in rules:
        report = verify(build_program(rule))
        if not report.passes:
            raise rule.declaration.error(f"{report.verdict.value}: {report.detail}")
    return reading


def make_request(
    function: Callable[..., Any],
    wrt: str | int | Sequence[str | int] | None,
    shapes: Mapping[str, str] | None,
    allow_unused: bool,
    takes_complex: bool,
) -> Request:
    reading = proved_reading(function)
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
    return Request(reading, names, bare, dict(shapes or {}), allow_unused, takes_complex)
