"""Holds a module's functions against the proved graphs, result by result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations, product
from typing import Any

from ..ir.graph import applications
from ..ir.interpret import Machine
from ..passes.rule_types import mentions_complex
from ..verify import terms
from ..verify.cases import Case
from ..verify.claims import CALL_ERRORS, Run, Subject, any_entry
from ..verify.outcomes import OutOfReach
from ..verify.symbolic.outputs import layout
from ..verify.terms import Term
from .opaque import OpaqueMachine, key, on_every_path
from .reading import Held, Reader, Scope, Unreadable
from .running import OUT, Loaded, gradient_key
from .ways import every_way

FUNCTIONS = ("forward", "vjp", "backward")
_MOST_OPERANDS = 4
_MOST_TRIPS = 4


@dataclass(frozen=True)
class Pair:
    """One result, as the source computes it and as the graph does."""

    what: str
    printed: Any
    proved: Any


def requests(names: Sequence[str]) -> list[tuple[str, ...]]:
    """The values of `wrt` to try. A guard asks if any of some inputs is wanted."""
    return list(dict.fromkeys([tuple(names), *combinations(names, 1)]))


def start(
    subject: Subject, module: Loaded, machine: Machine, case: Case, args: list[Any]
) -> tuple[Reader, Scope]:
    rule = subject.rule
    reader = Reader(module, machine, list(subject.inputs(case) if rule.variadic else rule.inputs))
    given = rule.tupled(dict(zip(rule.arguments, args, strict=True)))
    return reader, {name: reader.given(value) for name, value in given.items()}


def pairs(
    subject: Subject,
    module: Loaded,
    function: str,
    machine: Machine,
    case: Case,
    args: list[Any],
    g: Any,
) -> Iterator[Pair]:
    graph = subject.program.stateless if function == "backward" else subject.program.vjp
    if function == "forward":
        out, proved = subject.output(machine, args), dict[str, Any]()
    else:
        out, proved = subject.run(machine, graph, case, args, g)
    for wrt in requests(list(proved)):
        reader, scope = start(subject, module, machine, case, args)
        cotangent, found = reader.given(g), dict[str, Any]()
        gradients: Held | None = None
        try:
            if function == "forward":
                found[OUT] = reader.intact(reader.call(function, dict(scope)))
            elif function == "backward":
                gradients = reader.call(function, {**scope, "g": cotangent, "wrt": Held(wrt)})
            else:
                output, pullback = reader.items(reader.call(function, {**scope, "wrt": Held(wrt)}))
                pullback.value(cotangent)  # it must survive a call
                gradients, found[OUT] = pullback.value(cotangent), reader.intact(output)
        except CALL_ERRORS as error:
            raise Unreadable(f"{function} raises {error!r}") from None
        if gradients:
            found.update(zip(map(gradient_key, wrt), reader.intact(gradients), strict=True))
        for held in (cotangent, *scope.values()):
            reader.intact(held)
        expected = {OUT: out, **{gradient_key(name): x for name, x in proved.items()}}
        yield from (Pair(name, x, expected[name]) for name, x in found.items())


def _presences(subject: Subject) -> Iterator[dict[str, Any]]:
    """For each argument: None if it is left out, else how many operands it holds, or 0."""
    rule, optional = subject.rule, subject.spec.optional

    def options(name: str) -> Sequence[int | None]:
        param = rule.params.get(name)
        if param is None:
            return (
                range(1, _MOST_OPERANDS + 1)
                if rule.variadic
                else [0, None][: 1 + (name in optional)]
            )
        asked = any(
            node.op.name == "is_none" and node.args[0] is graph.params[rule.arguments.index(name)]
            for graph in (subject.program.vjp, subject.program.stateless)
            for node in applications(graph)
        )
        return [0, None] if asked or param.default is None else [0]

    for values in product(*map(options, rule.arguments)):
        yield dict(zip(rule.arguments, values, strict=True))


def on_every_opaque_call(
    subject: Subject, holds: Callable[[OpaqueMachine, Case], bool], enough: int | None = None
) -> bool:
    rule = subject.rule

    def on_path(presence: dict[str, Any], machine: OpaqueMachine) -> bool:
        case: Case = dict.fromkeys(presence)
        for name, count in presence.items():
            if count is not None:
                kind = "param" if name in rule.params else "input"
                operands = tuple(machine.symbol(kind, name, i) for i in range(count))
                case[name] = operands or machine.symbol(kind, name)
        return holds(machine, case)

    is_real = not (rule.declaration.spec.complex or any(map(mentions_complex, subject.graphs)))
    try:
        trips = _MOST_TRIPS if subject.is_quick else 1
        return all(
            on_every_path(partial(on_path, x), is_real, trips, enough) for x in _presences(subject)
        )
    except (Unreadable, OutOfReach, RecursionError, *CALL_ERRORS):
        return False


def matches_on_every_path(subject: Subject, module: Loaded, function: str) -> bool:
    """Whether it applies the graph's primitives to the graph's values, whatever those mean."""

    def holds(machine: OpaqueMachine, case: Case) -> bool:
        args, g = [*case.values()], machine.symbol("g")
        found = pairs(subject, module, function, machine, case, args, g)
        return all(key(pair.printed) == key(pair.proved) for pair in found)

    return on_every_opaque_call(subject, holds)


def is_same(first: Any, second: Any) -> bool:
    """Up to the order of the two operands of a sum or a product."""
    if layout(first) != layout(second):
        return False
    roots = [any_entry(value)[1] for value in (first, second)]
    ordered: dict[Term, Term] = {}
    for node in terms.subterms(*roots) if roots[0] is not roots[1] else ():
        args = [ordered[arg] for arg in node.args]
        args = sorted(args, key=id) if node.op in ("add", "multiply") else args
        ordered[node] = terms.term(node.op, *args, data=node.data, at=node.at, bound=node.bound)
    return ordered.get(roots[0]) is ordered.get(roots[1])


def matches_in_every_case(
    subject: Subject, module: Loaded, function: str, runs: Sequence[Run]
) -> bool:
    """Whether its results are the terms that were proved, in each case of the proof."""
    try:
        return bool(runs) and all(
            is_same(pair.printed, pair.proved)
            for run in runs
            for machine in every_way(run.machine)
            for pair in pairs(subject, module, function, machine, run.case, run.args, run.g)
        )
    except (Unreadable, OutOfReach, RecursionError, *CALL_ERRORS):
        return False
