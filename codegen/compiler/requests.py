"""From a function and the user's options to a request that has been checked."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ..errors import Position, UserError, suggestion
from ..frontend.outside import Outside
from ..frontend.parameters import Call, free_parameters
from ..frontend.reader import Reading, place_of, read_function
from ..registry.rule import is_pattern
from ..targets import check_target
from ..targets.request import Request


@dataclass(frozen=True)
class Options:
    """Those of `vjpgen.compile`."""

    wrt: str | int | Sequence[str | int] | None = None
    shapes: Mapping[str, str] = field(default_factory=dict)
    allow_unused: bool = False
    takes_complex: bool = False
    has_aux: bool = False
    target: str = "numpy"

    @property
    def is_bare(self) -> bool:
        return not isinstance(self.wrt, Sequence) or isinstance(self.wrt, str)

    def inputs(self, known: Sequence[str]) -> tuple[str, ...]:
        """The names in `wrt`, where the parameters have these."""
        wrt = self.wrt
        asked = wrt if isinstance(wrt, Sequence) and not isinstance(wrt, str) else [wrt or 0]
        return tuple(
            known[x] if isinstance(x, int) and 0 <= x < len(known) else str(x) for x in asked
        )


def _check_names(
    place: tuple[str, Position], known: Sequence[str], option: str, names: Collection[str]
) -> None:
    for name in names:
        if name not in known:
            hint = suggestion(str(name), known) or f"; it has {', '.join(known) or 'none'}"
            message = f"{option} names {name!r}, which is no parameter of {place[0]}{hint}"
            raise UserError(message, place[1])


def check_names(reading: Reading, option: str, names: Collection[str]) -> None:
    known = [parameter.name for parameter in reading.parameters]
    _check_names((reading.name, reading.position), known, option, names)


def proved_reading(
    function: Callable[..., Any],
    live: frozenset[str],
    has_aux: bool = False,
    wrt: Collection[str] | None = None,
    call: Call | None = None,
) -> tuple[Reading, Outside]:
    """The function's graph, once the Python rules that it calls have passed."""
    reading, outside, rules = read_function(function, live, has_aux, wrt, call)
    for rule in rules:
        from ..verify.repairs import mend  # SymPy takes long to import

        report = mend(rule)
        if not report.passes:
            raise rule.declaration.error(f"{report.verdict.value}: {report.detail}")
    return reading, outside


def make_request(
    function: Callable[..., Any],
    options: Options,
    live: frozenset[str] = frozenset(),
    call: Call | None = None,
) -> tuple[Request, Outside]:
    """For any arguments, or for those of a call."""
    check_target(options.target)
    parameters = call.parameters if call else [*free_parameters(function)]
    known, place = [parameter.name for parameter in parameters], place_of(function)
    names, shapes = options.inputs(known), dict(options.shapes)
    if not names or not known or len(set(names)) < len(names):
        raise UserError("wrt must name at least one parameter, and none twice", place[1])
    if not any(x.kind in (x.VAR_POSITIONAL, x.VAR_KEYWORD) for x in parameters):
        _check_names(place, known, "wrt", names)
        _check_names(place, known, "shapes", shapes)
    for name, pattern in shapes.items():
        if not isinstance(pattern, str) or not is_pattern(pattern):
            message = f"the shape of {name} must be names or sizes between spaces, as in 'n d'"
            raise UserError(message, place[1])
    reading, outside = proved_reading(function, live, options.has_aux, names, call)
    flags = options.allow_unused, options.takes_complex or reading.is_complex
    request = Request(reading, tuple(outside.values), names, options.is_bare, shapes, *flags)
    return replace(request, target=options.target), outside
