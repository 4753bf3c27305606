"""The code that a `Function` runs for one choice of outputs, and of those to differentiate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ..errors import UserError
from ..frontend.reader import Reading
from ..ir.external import External
from ..ir.graph import applications, reads
from ..ir.liveness import prune
from ..targets.request import Request
from .project import Project
from .tracing import Traced


@dataclass(frozen=True)
class Plan:
    """For each kept output, `sources` are its inputs, and `blocked` why one has no gradient."""

    source: str
    constants: list[str]
    outputs: tuple[str, ...]
    reads: set[str]
    draws: bool  # random numbers, so it cannot run twice
    candidates: tuple[str, ...]
    wrt: tuple[str, ...]
    sources: dict[str, list[str]]
    blocked: dict[str, dict[str, UserError]]


def make_plan(
    reading: Reading,
    captured: Sequence[Any],
    outputs: Sequence[str],
    kept: Sequence[str],
    candidates: Sequence[str],
    takes_complex: bool,
) -> Plan:
    results = [reading.graph.results[reading.labels.index(name)] for name in outputs]
    reading = replace(reading, graph=prune(reading.graph, results), labels=tuple(outputs))
    roots = tuple(map(outputs.index, kept))
    traced = Traced(reading.graph, candidates)
    sources = {
        name: traced.sources(traced.trace.results[i]) for name, i in zip(kept, roots, strict=True)
    }
    blocked = {name: traced.blocked(i) for name, i in zip(kept, roots, strict=True)}
    reached = {x for y in sources.values() for x in y} - {x for y in blocked.values() for x in y}
    wrt = tuple(name for name in candidates if name in reached)
    request = Request(
        reading,
        tuple(captured),
        wrt,
        allow_unused=True,
        takes_complex=takes_complex or reading.is_complex,
        selective=True,
        roots=roots,
    )
    graph = reading.graph
    used = {*reads(graph.nodes), *graph.results}
    read = {var.name for var in graph.params if var in used}
    draws = any(
        isinstance(x.op, External) and x.op.effect > x.op.discrete for x in applications(graph)
    )
    project = Project(request if wrt else replace(request, roots=()))
    source = project.running(["_vjp" if wrt else "forward"])
    return Plan(
        source,
        project.constant_names,
        tuple(outputs),
        read,
        draws,
        tuple(candidates),
        wrt,
        sources,
        blocked,
    )
