"""The kernels of a rule's forward, pullback and backward, for one form of call."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

from ...ir.graph import Block, Node, Var, free_values, variables
from ...ir.liveness import prune
from ...passes.program import Program, split_at_output
from ...passes.pullbacks import derive_early, measure_early
from ...passes.rule_types import types_of
from .borders import Entrance, entrances
from .carving import naming_of
from .draft import Draft
from .forms import ROW_LENGTH, Form
from .kernels import Kernel, kernel_of
from .loops import FLOAT, Exit, Index, Inexpressible, Run, each, loads
from .lowering import Lowering, Scope, value_of
from .values import Tensor, Value, axes, integer, is_constant, slots_of, tensor


@dataclass(frozen=True)
class RuleKernels:
    """The pullback takes the cotangent, and what `vjp` gives after the output."""

    form: Form
    forward: Kernel
    vjp: Kernel
    pullback: Kernel
    backward: Kernel
    kept: Sequence[str]


@dataclass(frozen=True)
class _Kept:
    """Stands for a tensor that the pullback gets, at this place among its arguments."""

    place: int
    leading: int


class _Rows:
    """Applies a graph to each index of the leading axes."""

    def __init__(self, draft: Draft, outer: Index, index: Index) -> None:
        self._draft, self._outer, self._index = draft, outer, index

    def row(self, whole: Value, leading: int) -> Value:
        if not leading:
            return whole
        own = self._index[len(self._index) - leading :]
        return whole.viewed(whole.shape[leading:], [*own, *axes(whole.rank - leading)])

    def stored(self, value: Value, name: str) -> Tensor:
        """An array that has the value of each row."""
        draft, given = self._draft, tensor(value)
        if not self._outer:
            return given
        if not all(size.is_fixed for size in given.shape):
            raise Inexpressible("a size that varies between rows")
        draft.names, draft.is_named = (name, f"{name}_rows"), True
        whole = Tensor.of(draft.slot(given.dtype, (*self._outer, *given.shape)))
        draft.assign(self.row(whole, len(self._outer)), given)
        return whole


class _Drafter:
    def __init__(self, program: Program, form: Form) -> None:
        self._program, self._rule, self._form = program, program.rule, form
        self._kept: list[Entrance] = []
        self._leading: list[int] = []
        self._models: dict[Var, Any] = {}  # of what the pullback reads
        self._out = tensor(0.0)

    def _entrances(self) -> list[Entrance]:
        found = [entrances(x.known, (name,)) for name, x in self._form.operands.items()]
        return [
            replace(x, spelling="float(_0)") if x.is_weak and x.dtype == FLOAT else x for x in found
        ]

    def _cotangent(self) -> Entrance:
        spelling = "_0" if self._out.shape else "_0[()]"
        return Entrance(spelling, ("g",), self._out.dtype, [None] * self._out.rank)

    @contextmanager
    def _rows(self, draft: Draft, arrays: Sequence[tuple[Value, int]]) -> Iterator[_Rows]:
        draft.is_generic = True
        outer = draft.broadcast(*(x.shape[:leading] for x, leading in arrays if leading))
        with draft.nest(outer) as index:
            yield _Rows(draft, outer, index)

    def _scope(self, graph: Block, rows: _Rows, given: Mapping[str, Value]) -> Scope:
        form, first = self._form, next(iter(given.values()))
        values = {x: rows.row(given[x], y.leading) for x, y in form.operands.items()}
        for name, value in form.fixed.items():
            values[name] = (integer(first.shape[-1]),) if value is ROW_LENGTH else value
        return ChainMap(
            {x: values[y] for x, y in zip(graph.params, self._rule.arguments, strict=False)}
        )

    def _run(
        self, draft: Draft, graph: Block, nodes: Sequence[Node], scope: Scope, later: Sequence[Var]
    ) -> None:
        naming = naming_of(graph, types_of(self._rule, graph), {})
        Lowering(draft, naming, weak=True).run(nodes, scope, later)

    def _gradients(
        self,
        draft: Draft,
        graph: Block,
        nodes: Sequence[Node],
        arrays: Sequence[tuple[Value, int]],
        scope_of: Any,
    ) -> list[Value]:
        """That of an input which every row shares is summed over the rows."""
        operands, results = self._form.operands, graph.results[-len(self._rule.inputs) :]
        wanted = {x: y for x, y in zip(self._rule.inputs, results, strict=True) if x in operands}
        nodes = prune(Block((), tuple(nodes), tuple(wanted.values()))).nodes
        found, totals = {}, {}
        with self._rows(draft, arrays) as rows:
            scope = scope_of(rows)
            self._run(draft, graph, nodes, scope, [*variables(wanted.values())])
            for name, result in wanted.items():
                value, leading = tensor(value_of(scope, result)), operands[name].leading
                if leading == self._form.leading:
                    found[name] = rows.stored(value, f"d{name}")
                    continue
                shape = (
                    *arrays[0][0].shape[self._form.leading - leading : self._form.leading],
                    *value.shape,
                )
                with draft.region(draft.top):
                    totals[name] = Tensor.of(draft.slot(FLOAT, shape, (f"d{name}_sum",)))
                    draft.assign(totals[name], tensor(0.0))
                draft.assign(rows.row(totals[name], leading), value, adds=True)
        for name, total in totals.items():
            draft.names = (f"d{name}",)
            found[name] = draft.copied(total, self._out.dtype)
        return [found[name] for name in wanted]

    def _model(
        self,
        value: Value,
        var: Var,
        rows: _Rows,
        wholes: Mapping[Value, tuple[Value, int]],
        kept: list[Value],
    ) -> Any:
        if is_constant(value):
            return value
        if isinstance(value, tuple):
            return tuple(self._model(x, var, rows, wholes, kept) for x in value)
        name = var.name or "kept"
        is_shared = all(x.is_fixed and not x.shape for x in slots_of(value))
        whole, leading = wholes.get(value) or (
            (value, 0) if is_shared else (None, self._form.leading)
        )
        if whole is None or whole not in kept:
            kept.append(whole or rows.stored(value, name))
            given, names = tensor(kept[-1]), [x.names[0] for x in self._kept]
            own = next(x for x in (name, f"{name}_{len(kept)}") if x not in (*names, "g"))
            numbers = [1 if size.number == 1 else None for size in given.shape]
            self._kept.append(Entrance("_0", (own,), given.dtype, numbers, given.is_weak))
            self._leading.append(leading)
        return _Kept(kept.index(whole or kept[-1]), leading)

    def _forward(self, graph: Block, nodes: Sequence[Node], crossing: Sequence[Var]) -> Kernel:
        operands = self._form.operands

        def compute(draft: Draft, values: list[Value]) -> list[Value]:
            given, kept = dict(zip(operands, values, strict=True)), list[Value]()
            arrays = [(given[x], y.leading) for x, y in operands.items()]
            with self._rows(draft, arrays) as rows:
                scope = self._scope(graph, rows, given)
                self._run(draft, graph, nodes, scope, [*crossing, *variables(graph.results[:1])])
                out = tensor(value_of(scope, graph.results[0]))
                if out.dtype != values[0].dtype or any(
                    x.is_input and x.shape for x in slots_of(out)
                ):
                    raise Inexpressible("an output that is a view, or of another dtype")
                self._out, self._kept, self._leading = rows.stored(out, "out"), [], []
                wholes = {rows.row(*x): x for x in arrays}
                self._models = {x: self._model(scope[x], x, rows, wholes, kept) for x in crossing}
            return [self._out, *kept]

        return kernel_of(self._entrances(), compute)

    def _pullback(self, graph: Block, nodes: Sequence[Node]) -> Kernel:
        g = graph.params[len(self._rule.arguments)]

        def compute(draft: Draft, values: list[Value]) -> list[Value]:
            def restored(model: Any, rows: _Rows) -> Value:
                if isinstance(model, tuple):
                    return tuple(restored(x, rows) for x in model)
                return (
                    rows.row(values[1 + model.place], model.leading)
                    if isinstance(model, _Kept)
                    else model
                )

            def scope_of(rows: _Rows) -> Scope:
                known = {x: restored(model, rows) for x, model in self._models.items()}
                return ChainMap({**known, g: rows.row(values[0], self._form.leading)})

            arrays = [*zip(values, [self._form.leading, *self._leading], strict=True)]
            return self._gradients(draft, graph, nodes, arrays, scope_of)

        kernel = kernel_of([self._cotangent(), *self._kept], compute)
        tests = (
            x
            for step in each(kernel.statements)
            if isinstance(step, Exit | Run)
            for x in loads(step.value)
        )
        if any(x.slot.dtype.kind == "f" and (x.index or not x.slot.is_input) for x in tests):
            raise Inexpressible("a pullback that may decline")
        return kernel

    def _backward(self) -> Kernel:
        graph, operands = self._program.stateless, self._form.operands
        g = graph.params[len(self._rule.arguments)]

        def compute(draft: Draft, values: list[Value]) -> list[Value]:
            def scope_of(rows: _Rows) -> Scope:
                scope = self._scope(graph, rows, dict(zip(operands, values[1:], strict=True)))
                scope[g] = rows.row(values[0], self._form.leading)
                return scope

            leading = [self._form.leading, *(x.leading for x in operands.values())]
            return self._gradients(
                draft, graph, graph.nodes, [*zip(values, leading, strict=True)], scope_of
            )

        return kernel_of([self._cotangent(), *self._entrances()], compute)

    def kernels(self) -> RuleKernels:
        graph, count = self._program.vjp, len(self._rule.arguments)
        types, (first, later) = types_of(self._rule, graph), split_at_output(graph)
        forward = self._forward(graph, prune(graph, graph.results[:1]).nodes, ())
        block, start = derive_early(
            replace(graph, nodes=(*first, *later)), len(first), types, graph.params[count:], later
        )
        block, start = measure_early(block, start, types)
        later = [*block.nodes[start:]]
        crossing = [x for x in free_values(later) if x not in block.params[count:]]
        vjp = self._forward(block, block.nodes[:start], crossing)
        pullback, kept = self._pullback(block, later), [x.names[0] for x in self._kept]
        return RuleKernels(self._form, forward, vjp, pullback, self._backward(), kept)


def rule_kernels(program: Program, form: Form) -> RuleKernels:
    try:
        return _Drafter(program, form).kernels()
    except (LookupError, ValueError) as error:
        raise Inexpressible(str(error)) from error
