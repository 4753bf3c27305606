"""What a rule asserts in one case, as terms: its output and gradients, beside its definition."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache, reduce
from typing import Any, NamedTuple

from ..ir.graph import Block, Loop, applications, walk
from ..ir.interpret import Machine
from ..ir.liveness import prune
from ..ir.primitives import PRIMITIVES
from ..passes.program import Program
from ..registry.rule import Rule
from ..registry.spec import ParamKind, RuleSpec
from ..transforms.inline import inline
from . import terms
from .algebra.indices import Indices
from .cases import Case, Fixed, Unknown
from .divisions import require_multiple
from .outcomes import OutOfReach
from .reach import reach
from .symbolic import dims
from .symbolic.dims import Dim
from .symbolic.elementwise import cast, elementwise
from .symbolic.layers import fixed_array
from .symbolic.machine import SymbolicMachine
from .symbolic.numbers import conj, real_part
from .symbolic.outputs import arranged, layout, outputs_of
from .symbolic.tensors import Field, Tensor, array, as_tensor, flat, free_index, summed
from .terms import Term

COTANGENT = "g"
_FIRST_OUTPUT_LEVEL = 3  # above those of a gradient's index and a Jacobian's

_SLOW = {name for name, op in PRIMITIVES.items() if op.factorises}

# What NumPy raises for a call that makes no sense, and so what the machines raise.
CALL_ERRORS = (ValueError, TypeError, LookupError, ArithmeticError)


_pruned = lru_cache(maxsize=64)(prune)


@dataclass(frozen=True)
class Subject:
    """A rule's program, with the graphs that it is held against."""

    program: Program
    # For all sizes, though it does not opt in to `tested`.
    lacks_proof: bool = field(default=False, kw_only=True)

    @cached_property
    def rule(self) -> Rule:
        return self.program.rule

    @cached_property
    def spec(self) -> RuleSpec:
        return self.rule.declaration.spec

    @cached_property
    def definition(self) -> Block:
        return inline(self.rule.formulas.definition, definitions=True)

    @cached_property
    def domain(self) -> list[Block]:
        return [inline(x.graph, definitions=True) for x in self.rule.formulas.domain]

    @cached_property
    def kinks(self) -> list[tuple[str, Block]]:
        stated = self.rule.formulas.kinks
        return [(x.text, inline(x.graph, definitions=True)) for x in stated]

    @cached_property
    def frozen(self) -> dict[str, Block]:
        stated = self.rule.formulas.frozen
        return {x.text: inline(x.graph, definitions=True) for x in stated}

    @cached_property
    def graphs(self) -> list[Block]:
        return [self.definition, *self.domain, self.program.vjp, self.program.stateless]

    @cached_property
    def primitives(self) -> set[str]:
        return {node.op.name for graph in self.graphs for node in applications(graph)}

    @cached_property
    def is_quick(self) -> bool:
        """False if each call factorises a matrix, or runs a loop that no proof follows."""
        loops = any(isinstance(node, Loop) for node in walk(self.definition.nodes))
        is_long = loops and (self.lacks_proof or self.spec.tested)
        return not is_long and self.primitives.isdisjoint(_SLOW)

    @cached_property
    def reach(self) -> float:
        """The size beyond which no constant of the rule's changes where its entries go."""
        rule = self.rule
        kinds = {x.name: x.kind in (ParamKind.SIZE, ParamKind.SHAPE) for x in rule.params.values()}
        slots = [slot for slot, name in enumerate(rule.arguments) if kinds.get(name)]
        return max(reach(x, [x.params[slot] for slot in slots]) for x in self.graphs)

    def affordable(self, calls: int) -> int:
        """How many of these sampled calls to make."""
        return calls if self.is_quick else calls // 3

    def has_other_than_one_axis(self, case: Case) -> bool:
        """A rule whose default is one axis may refuse None and tuples, as its module then does."""
        params = self.rule.params.values()
        single = (x.name for x in params if x.kind is ParamKind.AXIS and type(x.default) is int)
        return any(type(case[name]) is not int for name in single)

    def inputs(self, case: Case) -> dict[str, Any]:
        """The inputs that a case passes, under the names that `unknowns` gives them."""
        rule = self.rule
        if rule.variadic:
            return {f"{name}[{i}]": x for name in rule.inputs for i, x in enumerate(case[name])}
        return {name: case[name] for name in rule.inputs if case[name] is not None}

    def output(self, machine: Machine, args: list[Any]) -> Any:
        """The program's output, with none of the backward's work."""
        graph = _pruned(self.program.vjp, self.program.vjp.results[:1])
        return machine.run(graph, [*args, *[None] * (len(graph.params) - len(args))])[0]

    def run(
        self, machine: Machine, graph: Block, case: Case, args: list[Any], g: Any
    ) -> tuple[Any, dict[str, Any]]:
        """The first result of one of the program's graphs, and each passed input's gradient."""
        rule, inputs = self.rule, self.inputs(case)
        if rule.variadic:
            results = machine.run(graph, [*args, g, tuple(range(len(inputs)))])
            return results[0], dict(zip(inputs, results[-1], strict=True))
        gradients = dict(zip(rule.inputs, graph.results[-len(rule.inputs) :], strict=True))
        wanted = (*graph.results[: -len(gradients)], *(gradients[name] for name in inputs))
        results = machine.run(_pruned(graph, wanted), [*args, g])
        return results[0], dict(zip(inputs, results[-len(inputs) :], strict=True))


class Gradient(NamedTuple):
    name: str
    at: Indices
    is_complex: bool
    value: Term


class Stated(NamedTuple):
    """What `kinks` says of one input's gradient, at an entry of an elementwise output."""

    condition: Term
    name: str
    value: Term


@dataclass(frozen=True)
class Claim:
    """`loss` is the real inner product of the cotangent and the definition."""

    domain: tuple[Term, ...]
    at: Indices
    definition: Term
    forward: Term
    loss: Term
    gradients: tuple[Gradient, ...]
    kinks: tuple[Stated, ...] = ()


def _symbolic(name: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(_symbolic(f"{name}[{i}]", item) for i, item in enumerate(value))
    if isinstance(value, Fixed):
        return fixed_array(name, value.shape, value.field, value.holds_floats)
    if isinstance(value, Unknown):
        return array(name, value.shape, value.field)
    return value.as_value() if isinstance(value, Dim) else value


class Run:
    """The definition in one case. Raises one of CALL_ERRORS if it does not take this call."""

    def __init__(self, subject: Subject, case: Case) -> None:
        self._subject = subject
        self.case = case
        self.machine = SymbolicMachine()
        self.args = [_symbolic(name, case[name]) for name in subject.rule.arguments]
        for graph in subject.domain:
            require_multiple(subject.rule, graph, self.machine, self.args)
        self._domain = [self.machine.run(graph, self.args)[0] for graph in subject.domain]
        if not all(self._domain):
            raise ValueError("the call is outside the domain")
        value = self.machine.run(subject.definition, self.args)[0]
        self._definition = value if subject.rule.outputs else as_tensor(value)
        cotangents = [
            array(f"{COTANGENT}[{i}]" if i else COTANGENT, out.shape, max(out.field, Field.REAL))
            for i, out in enumerate(outputs_of(self._definition))
        ]
        self.g = arranged(cotangents, self._definition)

    def conditions(self) -> tuple[Term, ...]:
        """The domain, at an index that stands for every entry."""
        conditions = [cast(condition, Field.BOOLEAN) for condition in self._domain]
        return tuple(condition.entry(free_index(condition.shape)) for condition in conditions)

    def stated(self) -> tuple[Stated, ...]:
        """For an elementwise rule."""
        subject, out = self._subject, self._definition
        at, found = free_index(out.shape), []
        for _, graph in subject.kinks:
            holds, *values = self.machine.run(graph, [*self.args, out, self.g])
            condition = cast(holds, Field.BOOLEAN).broadcast_entry(at)
            for name, value in zip(subject.rule.inputs, values, strict=True):
                found.append(Stated(condition, name, as_tensor(value).broadcast_entry(at)))
        return tuple(found)

    def _where_it_moves(self) -> Any:
        """The definition, with other unknowns in place of the frozen entries."""
        subject, args = self._subject, dict(zip(self.case, self.args, strict=True))
        if not subject.frozen:
            return self._definition
        for name in (name for name in subject.frozen if args[name] is not None):
            (frozen,), x = self.machine.run(subject.frozen[name], self.args), args[name]
            args[name] = elementwise(
                "where", frozen, array(f"<frozen {name}>", x.shape, x.field), x
            )
        value = self.machine.run(subject.definition, list(args.values()))[0]
        return value if subject.rule.outputs else as_tensor(value)

    @cached_property
    def claim(self) -> Claim:
        """Raises one of CALL_ERRORS if the rule's own graphs fail where the definition did not."""
        subject, definition, g = self._subject, self._definition, self.g
        self.machine.in_definition = False
        (out, kept), (_, recomputed) = (
            subject.run(self.machine, graph, self.case, self.args, g)
            for graph in (subject.program.vjp, subject.program.stateless)
        )
        inputs = subject.inputs(self.case)
        gradients = [
            _gradient(name, inputs[name], as_tensor(value))
            for results in (kept, recomputed)
            for name, value in results.items()
        ]
        if layout(out) != layout(definition):
            raise ValueError("the output does not have the shape that it should")
        at, defined = any_entry(definition)
        claim = Claim(
            self.conditions(),
            at,
            defined,
            any_entry(out)[1],
            terms.ZERO if subject.rule.is_stop else inner(g, self._where_it_moves()),
            tuple(dict.fromkeys(gradients)),
        )
        return require_finite(claim)


def require_finite(claim: Claim) -> Claim:
    if any(x.op == "not_finite" for x in terms.subterms(claim.definition, *claim.domain)):
        raise OutOfReach("the provers take no infinity or NaN in a definition or a domain")
    return claim


def any_entry(value: Any) -> tuple[Indices, Term]:
    """An entry at a free index. Of several outputs, a sum of such entries with unknown weights."""
    outputs = outputs_of(value)
    if len(outputs) == 1:
        at = free_index(outputs[0].shape)
        return flat(at), outputs[0].entry(at)
    places = [free_index(x.shape, _FIRST_OUTPUT_LEVEL + i) for i, x in enumerate(outputs)]
    weighted = (terms.entry(f"<output {i}>") * x.entry(places[i]) for i, x in enumerate(outputs))
    return flat(map(flat, places)), sum(weighted, terms.ZERO)


def inner(first: Any, second: Any) -> Term:
    """The real inner product of two values of one layout."""

    def part(x: Tensor, y: Tensor) -> Term:
        total = summed(x.shape, (), lambda at: conj(x.entry(at)) * y.entry(at))
        return real_part(total) if x.is_complex or y.is_complex else total

    return reduce(Term.__add__, map(part, outputs_of(first), outputs_of(second)))


def is_cotangent(name: str) -> bool:
    return name.partition("[")[0] == COTANGENT


def _require_shape(what: str, value: Tensor, shape: dims.Shape) -> None:
    if value.shape != shape:
        raise ValueError(f"{what} does not have the shape that it should")


def _gradient(name: str, unknown: Unknown, value: Tensor) -> Gradient:
    _require_shape(f"the gradient of {name}", value, unknown.shape)
    at = free_index(unknown.shape, level=1)
    is_complex = unknown.field is Field.COMPLEX
    return Gradient(name, flat(at), is_complex, cast(value, unknown.field).entry(at))
