"""Holds a module's `jvp` against its proved backward, of which it must be the adjoint."""

import ast
from collections.abc import Mapping
from random import Random
from typing import Any

import numpy as np

from ..ir.interpret import Machine
from ..support.arrays import Array
from ..verify import terms
from ..verify.cases import Case
from ..verify.claims import CALL_ERRORS, Claim, Run, Subject, inner
from ..verify.essence import essence, instances, merged
from ..verify.index_prover import prove_indexed
from ..verify.outcomes import OutOfReach, Unproved
from ..verify.symbolic.elementwise import cast
from ..verify.symbolic.outputs import layout
from ..verify.symbolic.tensors import array
from ..verify.terms import Term
from ..verify.verify import Verification
from .matching import is_same, on_every_opaque_call, start
from .opaque import OpaqueMachine, key
from .reading import Unreadable
from .running import Loaded
from .ways import every_way

JVP = "jvp"
# A claim costs as much as one of the backward's proof did.
_MOST_CLAIMS = 60
_MOST_MATRIX_CLAIMS = 12
_MOST_CASES = 400
_MOST_SIZES_TO_COMBINE = 4  # the sets of a convolution's axes would take minutes to list
_ENOUGH_PATHS = 64


def has_jvp(module: Loaded) -> bool:
    return JVP in module.functions and not isinstance(module.functions[JVP].body[-1], ast.Raise)


def drawn_tangents(inputs: Mapping[str, Array]) -> dict[str, Array]:
    random = Random(0)

    def part(x: Array) -> Array:
        return np.reshape([random.randint(33, 127) / 64 for _ in x.flat], x.shape)

    return {
        name: part(x) - 1j * part(x) if np.iscomplexobj(x) else part(x)
        for name, x in inputs.items()
    }


def _in_slots(subject: Subject, tangents: Mapping[str, Any]) -> tuple[Any, ...]:
    """With None for each input that is left out."""
    rule = subject.rule
    return tuple(map(tangents.get, tangents if rule.variadic else rule.inputs))


def read_jvp(
    subject: Subject,
    module: Loaded,
    machine: Machine,
    case: Case,
    args: list[Any],
    tangents: Mapping[str, Any],
) -> tuple[Any, Any]:
    """The output and its tangent."""
    reader, scope = start(subject, module, machine, case, args)
    if isinstance(machine, OpaqueMachine):
        reader.ignore_memory()
    scope[module.functions[JVP].args.args[0].arg] = reader.given(_in_slots(subject, tangents))
    try:
        out, tangent = reader.intact(reader.call(JVP, dict(scope)))
    except CALL_ERRORS as error:
        raise Unreadable(f"jvp raises {error!r}") from None
    for held in scope.values():
        reader.intact(held)
    return out, tangent


def matches_its_graph(subject: Subject, module: Loaded) -> bool:
    """Whether the text adds nothing to the tangent's graph, such as a branch of its own.

    This only excuses a branch that no sampled call takes, which the verdict then says.
    """
    graph = subject.program.jvp

    def holds(machine: OpaqueMachine, case: Case) -> bool:
        assert not isinstance(graph, str)
        args = list(case.values())
        tangents = {name: machine.symbol("tangent", name) for name in subject.inputs(case)}
        slots = _in_slots(subject, tangents)
        out, tangent = machine.run(graph, [*args, *([slots] if subject.rule.variadic else slots)])
        if subject.rule.outputs:
            delivered = machine.apply("cotangents", [tangent, out])
        else:
            delivered = machine.apply("as_dtype", [tangent, machine.apply("dtype", [out])])
        return bool(
            key(read_jvp(subject, module, machine, case, args, tangents)) == key((out, delivered))
        )

    return not isinstance(graph, str) and on_every_opaque_call(subject, holds, _ENOUGH_PATHS)


def _inner(first: Any, second: Any) -> Term:
    if layout(first) != layout(second):
        raise Unproved
    return inner(first, second)


def _adjoint_claim(subject: Subject, module: Loaded, run: Run, machine: Machine) -> Claim:
    """That <g, jvp(t)> is defined, and is <backward(g), t>, wherever the latter is defined."""
    inputs = subject.inputs(run.case)
    tangents = {name: array(f"<{name} dot>", x.shape, x.field) for name, x in inputs.items()}
    out, gradients = subject.run(machine, subject.program.vjp, run.case, run.args, run.g)
    printed, tangent = read_jvp(subject, module, machine, run.case, run.args, tangents)
    if not is_same(printed, out):
        raise Unproved
    parts = (_inner(cast(gradients[name], x.field), x) for name, x in tangents.items())
    backward, forward = sum(parts, terms.ZERO), _inner(run.g, tangent)
    return Claim(run.conditions(), (), backward, forward, terms.ZERO, ())


def proves_jvp(found: Verification, module: Loaded) -> bool:
    most = _MOST_MATRIX_CLAIMS if "matrix" in found.report.prover else _MOST_CLAIMS
    if not 0 < len(found.runs) <= _MOST_CASES or found.claims > most:
        return False
    try:
        claims = dict.fromkeys(
            _adjoint_claim(found.subject, module, run, machine)
            for run in found.runs
            for machine in every_way(run.machine)
        )
        known: set[Claim] = set()
        for claim in reversed(claims):
            if (key := essence(claim)) not in known:
                prove_indexed(merged(claim))
                known.add(key)
                known.update(instances(key, known, _MOST_SIZES_TO_COMBINE))
    except (Unreadable, Unproved, OutOfReach, RecursionError, *CALL_ERRORS):
        return False
    return True
