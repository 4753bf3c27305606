"""The text of each function of a compiled file."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...ir.calls import Callback
from ...ir.external import Attempt, External, Import
from ...ir.graph import Apply, Atom, Block, Var, applications, variables
from ...ir.inference import Types
from ...passes.callbacks import typed_callback
from ...passes.pullbacks import Reverse
from ...passes.schedule import Guards
from ...passes.simplify import Outlined, Typed
from ..methods import EXTRA, MATRICES, PARTS
from ..request import Request
from .naming import Claim, Wish
from .routine import Routine
from .signatures import Signatures, function_text, untyped
from .syntax import assign, fill, function, load

# What a function remembers between calls: its name, type and first value.
MEMORIES = {
    "jacobian": ("_MODES", "dict[Any, bool]", "{}"),
    "sparse_jacobian": ("_PLANS", "list[Any]", "[]"),
    "sparse_hessian": ("_HESSIAN_PLANS", "list[Any]", "[]"),
}


def _aux(graph: Block, aside: str = "aux") -> list[Var]:
    """What is set aside under this name, if anything is."""
    steps = (x for x in graph.nodes if isinstance(x, Apply))
    return [x.results[0] for x in steps if isinstance(x.op, External) and x.op.aside == aside]


class Writer:
    """Writes functions, and notes what they need from the rest of the file."""

    is_support_first = False  # it runs as the functions are defined

    def __init__(self, request: Request, constants: Sequence[str]) -> None:
        self.request, self._reading, self.constants = request, request.reading, constants
        self.header = Signatures(request.reading)
        self.helpers: dict[Outlined | Callback, str] = {}
        self.imports: list[Import] = []
        self.globals: set[str] = {"Any"}
        self.hidden: set[str] = set()
        self._settings: dict[str, str] = {}  # the assignments that follow the functions

    def lowered(self, typed: Typed) -> Typed:
        """With the steps of another target in it."""
        return typed

    def lowered_reverse(self, reverse: Reverse, runs_again: bool = False) -> Reverse:
        return reverse

    def remarks(self) -> Iterator[str]:
        """What another target adds to the file's docstring."""
        yield from ()

    def _routine(self, typed: Typed | Reverse, more: Mapping[Var, str], **options: Any) -> Routine:
        params, names = typed.graph.params, self.header.names
        asides = (*_aux(typed.graph), *_aux(typed.graph, "at_kink"))
        routine = Routine(
            replace(typed.graph, results=(*typed.graph.results, *asides)),
            typed.types,
            {**dict(zip(params, names, strict=False)), **more},
            constants=dict(zip(params[len(names) :], self.constants, strict=False)),
            twins=getattr(typed, "twins", None),
            **options,
        )
        return self._set_up(routine)

    def _set_up(self, routine: Routine) -> Routine:
        request, routine.helpers = self.request, self.helpers
        routine.is_running = request.samples is not None
        routine.is_plain = not routine.is_running and bool(request.is_brief or request.shapes)
        routine.silence = "Quiet()" if routine.is_running else "np.errstate(all='ignore')"
        return routine

    def _lines(self, routine: Routine, graph: Block, body: list[ast.stmt]) -> list[str]:
        lines = routine.lines(body)
        self.globals |= routine.globals
        self.hidden |= routine.hidden
        externals = (node.op for node in applications(graph) if isinstance(node.op, External))
        self.imports += [needed for op in externals for needed in op.imports]
        return lines

    def _outputs(self, routine: Routine, results: Sequence[Atom]) -> ast.expr:
        container, values = self._reading.container, [*map(routine.value, results)]
        if container is dict:
            return ast.Dict([fill(repr(label)) for label in self._reading.labels], values)
        if container is None:
            return values[0]
        return ast.List(values) if container is list else ast.Tuple(values)

    def _gradients(self, routine: Routine, graph: Block, bare: bool = False) -> ast.expr:
        values = [*map(routine.value, graph.results[-len(self.request.wrt) :])]
        return values[0] if bare or self.request.bare else ast.Tuple(values)

    def _name_outputs(self, graph: Block) -> None:
        for result, label in zip(graph.results, self._reading.labels, strict=False):
            if isinstance(result, Var) and not result.pinned:
                is_name = isinstance(label, str) and label.isidentifier()
                result.name, result.pinned = label if is_name else "out", True

    def _across_kinks(
        self,
        routine: Routine,
        graph: Block,
        body: list[ast.stmt],
        found: ast.expr,
        name: str,
        flags: Sequence[str] = (),
    ) -> ast.expr:
        """A derivative or a pullback, which the function `name` finds again beside a kink."""
        if not (at_kink := _aux(graph, "at_kink")):
            return found
        names, wrt = self.header.names, self.request.wrt
        places, fixed = [f"_{i}" for i in range(len(names))], [x for x in names if x not in wrt]
        inputs, others = (
            ", ".join(places[names.index(x)] for x in chosen) for chosen in (wrt, fixed)
        )
        derivative, extra = f"_{len(names)}", f"_{len(names) + 1}"
        words = self.header.passing(places).split(", ") if name not in PARTS else [extra, *places]
        if name in EXTRA:
            words.insert(EXTRA[name][1], extra)
        call = f"{name}({', '.join([*words, *(f'{x}=False' for x in flags)])})"
        call += "[1]" if name in ("value_and_grad", "jvp", "_vjp") else "[0]" * (name in PARTS)
        call += "[0]" * (name == "grad" and self._reading.has_aux)
        value = f"forward({self.header.passing(places)})" + "[0]" * self._reading.has_aux
        taken = ", ".join([*wrt, *fixed] if name == "_vjp" else wrt)
        both = f"lambda {taken}: {value}, lambda {taken}: {call}"
        template = f"across_kinks({derivative}, {both}, {inputs})"
        if name == "_vjp":
            template = f"pullback_across_kinks({derivative}, {both}, [{inputs}], [{others}])"
        given = [*map(routine.value, (*graph.params[: len(names)], graph.params[-1]))]
        kept = routine.names.fresh(Wish(("slopes",), Claim.NAMED))
        if isinstance(found, ast.Name):
            kept = found.id
        else:
            body.append(routine.noted(assign(kept, found), is_step=False))
        mended = assign(kept, fill(template, *given[:-1], load(kept), given[-1]))
        body.append(ast.If(routine.value(*at_kink), [routine.noted(mended, is_step=False)], []))
        return load(kept)

    def forward(self, typed: Typed) -> str:
        typed = self.lowered(typed)
        graph, routine = typed.graph, self._routine(typed, {}, split=len(typed.graph.nodes))
        body = routine.statements(graph.nodes, graph.results)
        body.append(routine.returning(self._outputs(routine, graph.results), *_aux(graph)))
        return function_text("forward", self.header.signature(), self._lines(routine, graph, body))

    def gradient(self, name: str, reverse: Reverse, summary: str = "") -> str:
        """`value_and_grad`, `grad`, `hvp` or `hessp`: one run, which keeps nothing."""
        reverse = self.lowered_reverse(reverse)
        graph, start, outputs = reverse.graph, reverse.start, int(name == "value_and_grad")
        if outputs:
            self._name_outputs(graph)
        more = {graph.params[-1]: self.header.extra(name)} if name in EXTRA else {}
        hoped = applications(Block((), graph.nodes[start:], ())) if reverse.is_hopeful else ()
        routine = self._routine(reverse, more, split=start, quiet={x.results[0] for x in hoped})
        body = routine.both_ways(graph.nodes[:start], graph.nodes[start:], graph.results[outputs:])
        found, aux = self._gradients(routine, graph, bare=name == "hessp"), _aux(graph)
        if reverse.is_hopeful:
            kept = routine.names.fresh(Wish(("gradient",), Claim.NAMED))
            body.append(routine.noted(assign(kept, found), is_step=False))
            places = range(len(self.header.names))
            template = f"_carefully({self.header.passing([f'_{i}' for i in places])})"
            again = fill(template, *(routine.value(graph.params[i]) for i in places))
            again = again if outputs else fill("_0[1]", again)
            again = fill("(_0, _1)", again, routine.value(*aux)) if aux and not outputs else again
            body.append(ast.If(fill("not is_finite(_0)", load(kept)), [ast.Return(again)], []))
            found = load(kept)
        found = self._across_kinks(routine, graph, body, found, name)
        if outputs:
            value = [*map(routine.value, (graph.results[0], *aux))]
            body.append(routine.returning(ast.Tuple(value) if aux else value[0], found))
        else:
            body.append(routine.returning(found, *aux))
        signature = self.header.signature(name)
        return function_text(name, signature, self._lines(routine, graph, body), summary)

    def pullback(self, reverse: Reverse, lasting: Atom) -> str:
        """The function that `vjp` and `backward` share."""
        graph, wrt, unused, guards = reverse.graph, self.request.wrt, self.header.unused, None
        forward, backward = graph.nodes[: reverse.start], graph.nodes[reverse.start :]
        outputs, gradients = graph.results[: -len(wrt)], graph.results[-len(wrt) :]
        self._name_outputs(graph)
        if self.request.selective:
            always = [x for node in forward for x in node.results]
            guards = Guards(graph.nodes, always, dict(zip(wrt, gradients, strict=True)))
            backward = tuple(guards.order(backward))
            reverse = replace(reverse, graph=replace(graph, nodes=(*forward, *backward)))
        flags = {var: unused("lasting") for var in variables([lasting])}
        routine = self._routine(reverse, flags, start=reverse.start, guards=guards)
        taken = [routine.parameter(unused("g"), graph.params[-1], reverse.types)]
        if guards:
            routine.wanted = routine.parameter(unused("wrt"), Var(), reverse.types)
            taken.append(routine.wanted)
        body = routine.statements(forward)
        routine.is_backward = True
        steps = routine.statements(backward, () if guards else gradients)
        skipped = [assign(routine.names[x], ast.Constant(None)) for x in variables(gradients)]
        ending = routine.returning(self._gradients(routine, graph))
        inner = function(unused("pullback"), taken, [*skipped * bool(guards), *steps, ending])
        inner.returns = load("Any")
        for parameter in inner.args.args:
            parameter.annotation = load("Any")
        aux = (fill("deep_copy(_0)", routine.value(x)) for x in _aux(graph))  # the caller's own
        body.append(inner)
        pullback = self._across_kinks(
            routine, graph, body, load(inner.name), "_vjp", [*flags.values()]
        )
        body.append(routine.returning(self._outputs(routine, outputs), pullback, *aux))
        signature = self.header.signature(last=[f"{name}: bool" for name in flags.values()])
        return function_text("_vjp", signature, self._lines(routine, graph, body))

    def jvp(self, typed: Typed) -> str:
        typed = self.lowered(typed)
        graph, count, given = (
            typed.graph,
            len(self._reading.labels),
            self.header.extra("jvp"),
        )
        self._name_outputs(graph)
        routine = self._routine(typed, {graph.params[-1]: given})
        body = routine.statements(graph.nodes, graph.results)
        out, moved = (
            self._outputs(routine, x) for x in (graph.results[:count], graph.results[count:])
        )
        moved = self._across_kinks(routine, graph, body, moved, "jvp")
        body.append(routine.returning(out, moved, *_aux(graph)))
        lines = self._lines(routine, graph, body)
        return function_text("jvp", self.header.signature("jvp"), lines)

    def part(self, name: str, found: Typed | Reverse, first: str, mode: str) -> str:
        """One of `PARTS`. Its graph gives the products, the outputs and the inputs, or nothing.

        `mode` is the part whose products it gives, or stands for.
        """
        if name == mode:  # a pattern is found seldom
            found = (
                self.lowered_reverse(found) if isinstance(found, Reverse) else self.lowered(found)
            )
        graph, slots, first = found.graph, len(self.request.wrt), self.header.unused(first)
        start = found.start if isinstance(found, Reverse) else 0
        count = len(self._reading.labels) if mode == "_by_columns" else slots
        products, outputs = graph.results[:count], graph.results[count:-slots]
        routine = self._routine(found, {graph.params[-1]: first}, split=start)
        body = routine.statements(graph.nodes[:start])
        routine.is_backward = bool(start)
        body += routine.statements(graph.nodes[start:], graph.results)

        def several(values: Sequence[Atom], are_slots: bool) -> ast.expr:
            return (
                ast.Tuple([*map(routine.value, values)])
                if are_slots
                else self._outputs(routine, values)
            )

        if graph.results:
            first_part = several(products, mode != "_by_columns")
            if name == mode:
                first_part = self._across_kinks(routine, graph, body, first_part, name)
            parts = first_part, several(outputs, mode == "_curvature")
            body.append(
                routine.returning(*parts, several(graph.results[-slots:], True), *_aux(graph))
            )
        elif at_kink := _aux(graph, "at_kink"):
            body.append(routine.returning(*at_kink))
        signature = untyped([first, *self.header.names])
        return function_text(name, signature, self._lines(routine, graph, body) if body else [])

    def global_name(self, name: str) -> str:
        """How a function that has the user's parameters spells a name of the file."""
        is_hidden = name in self.header.names
        self.globals.add(name)
        self.hidden.update([name] * is_hidden)
        return name + "_" * is_hidden

    def shortcut(self, name: str) -> str:
        """A function that only calls `_vjp`, or `value_and_grad`."""
        header, arguments = self.header, self.header.passing(self.header.names)
        g, out, pullback, lasting = map(header.unused, ("g", "out", "pullback", "lasting"))
        aux = f", {header.unused('aux')}" * self._reading.has_aux
        if name == "grad":
            call, gradient = (
                f"{self.global_name('value_and_grad')}({arguments})",
                header.unused("gradient"),
            )
            lines = [f"(_{aux}), {gradient} = {call}", f"return {gradient}{aux}"]
            return function_text(name, header.signature(), lines if aux else [f"return {call}[1]"])
        call = f"{self.global_name('_vjp')}({arguments}, {lasting}={name == 'vjp'})"
        names = (
            f"_, {pullback}{', _' * bool(aux)}" if name == "backward" else f"{out}, {pullback}{aux}"
        )
        first = f"{names} = {call}"
        if name not in ("vjp", "backward"):
            value = f"({out}{aux})" if aux else out
            last = f"return {value}, {pullback}({self.global_name('unit_cotangent')}(_NAME, {out}))"
            return function_text(name, header.signature(), [first, last])
        inputs = self.request.wrt[0] if self.request.bare else self.request.wrt
        self._settings["_NAME, _WRT"] = f"{self._reading.name!r}, {inputs!r}"
        wrt = [] if "wrt" in header.names else ["wrt: Any = None"]
        chosen = f"{self.global_name('choosing')}(wrt, _WRT, {pullback})" if wrt else pullback
        last = f"return {out}, {chosen}{aux}" if name == "vjp" else f"return {chosen}({g})"
        return function_text(name, header.signature(name, wrt), [first, last])

    def matrix(
        self, name: str, exists: Callable[[str], bool], acts: bool, refuses: bool, beside: bool
    ) -> str:
        """One of `MATRICES`. A function that `acts` prints or draws, so must not run twice."""
        request, spelt, header = self.request, self.global_name, self.header
        parts = [spelt(x) if exists(x) else "None" for x in MATRICES[name]]
        args, inputs = (f"[{', '.join(names)}]" for names in (header.names, request.wrt))
        words = [*parts[:1] * (name == "sparse_hessian"), *parts, args]
        words += [*[inputs] * (name == "jacobian"), f"bare={request.bare}"]
        if name in MEMORIES:
            memory, annotation, start = MEMORIES[name]
            self._settings[f"{memory}: {annotation}"] = start
            words += [f"memory={spelt(memory)}", *[f"run={spelt('rehearsed')}"] * acts]
        if beside:
            moved = {x: f"*{spelt('point_beside')}([{x}])" for x in request.wrt}
            words.append(f"beside=lambda: [{', '.join(moved.get(x, x) for x in header.names)}]")
        if request.is_running and refuses:  # which a caller finds by this name
            spelt("Refusal")
        called = spelt("coloured_matrix" if name.startswith("sparse") else f"dense_{name}")
        return function_text(name, header.signature(), [f"return {called}({', '.join(words)})"])

    def _trying(self, attempt: Attempt, lines: Sequence[str]) -> list[str]:
        if attempt.raising:
            settings = ", ".join(f"{kind}='raise'" for kind in attempt.raising)
            lines = [
                f"with np.errstate(all='ignore', {settings}):",
                *(f"    {line}" for line in lines),
            ]
        found = ["try:", *(f"    {line}" for line in lines)]
        for kinds, number in attempt.catches:
            found += [f"except {kinds}:", f"    return {number}"]
        self.globals.update(re.findall(r"\b(np|Refusal)\b", " ".join(found)))
        return found

    def code(self, functions: Sequence[str]) -> str:
        """With the functions that these call, and that those call in turn."""
        found, written = [*functions], 0
        while written < len(self.helpers):
            op, written = [*self.helpers][written], written + 1
            found.append(self._helper(op))
        settings = "\n".join(map(" = ".join, self._settings.items()))
        return "\n\n\n".join([*found, settings]).rstrip()

    def _helper_routine(
        self, graph: Block, types: Types, names: Sequence[str], **options: Any
    ) -> Routine:
        parameters = dict(zip(graph.params, names, strict=True))
        return self._set_up(Routine(graph, types, parameters, **options))

    def _helper(self, op: Outlined | Callback) -> str:
        """A solver's callback, or a rule's derivative that branches on what types leave open."""
        is_complex = self.request.takes_complex
        callee = typed_callback(op, is_complex) if isinstance(op, Callback) else op.callee
        assert callee
        graph, names = callee.graph, list[str]()
        for own in (var.name or "dot" for var in graph.params):  # a rule may assign a name again
            while own in names:
                own += "_"
            names.append(own)
        routine = self._helper_routine(graph, callee.types, names)
        body = routine.statements(graph.nodes, graph.results)
        lines = self._lines(routine, graph, [*body, routine.returning(*graph.results)])
        signature = untyped(names)
        if isinstance(op, Callback):
            return function_text(self.helpers[op], signature, lines, op.phrase)
        if op.attempt:
            summary = "Return the number of the `except` that these steps end in, or 0."
            return function_text(
                self.helpers[op], signature, self._trying(op.attempt, lines), summary
            )
        rule, _, part = op.noun.rpartition("_")
        what = f"backward of {rule} for {part[1:]}" if part[0] == "d" else f"{part} of {rule}"
        return function_text(self.helpers[op], signature, lines, f"The {what}, by its rule.")
