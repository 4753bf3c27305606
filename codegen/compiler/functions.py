"""The text of each function of a compiled file."""

import ast
import inspect
from collections.abc import Iterable, Mapping, Sequence

from ..ir.external import External, Import
from ..ir.graph import Atom, Block, Var, applications, variables
from ..ir.inference import Types
from ..passes.schedule import Guards
from ..passes.simplify import Outlined, Typed
from ..targets.numpy.naming import Claim, Wish
from ..targets.numpy.routine import Routine
from ..targets.numpy.syntax import assign, fill, function, load
from .derivatives import Reverse
from .requests import Request

_P = inspect.Parameter
SUMMARIES = {
    "forward": "Return the output.",
    "vjp": "Return the output, and a function from its cotangent to the gradients.",
    "_vjp": "If `lasting`, the pullback keeps nothing that a caller can change.",
    "backward": "Return the gradients. Keeps no state.",
    "value_and_grad": "Return the output, one real number, and its gradients.",
    "grad": "Return the gradients of the output, one real number.",
    "jvp": "Return the output, and how it moves as the inputs move along their tangents.",
    "hvp": "Return the Hessian times v, as the gradient of the slope along v.",
}


class Writer:
    """Writes functions, and notes what they need from the rest of the file."""

    def __init__(self, request: Request, constants: Sequence[str]) -> None:
        self._request, self._reading, self._constants = request, request.reading, constants
        self._names = [parameter.name for parameter in self._reading.parameters]
        self.helpers: dict[Outlined, str] = {}
        self.imports: list[Import] = []
        self.globals: set[str] = {"Any"}
        self.hidden: set[str] = set()

    def _unused(self, name: str) -> str:
        while name in self._names:
            name += "_"
        return name

    def _routine(
        self,
        graph: Block,
        types: Types,
        more: Mapping[Var, str],
        reverse: Reverse | None = None,
        **options: object,
    ) -> Routine:
        count = len(self._names)
        routine = Routine(
            graph,
            types,
            {**dict(zip(graph.params, self._names, strict=False)), **more},
            constants=dict(zip(graph.params[count:], self._constants, strict=False)),
            twins=reverse.twins if reverse else None,
            **options,  # type: ignore[arg-type]
        )
        routine.helpers = self.helpers
        routine.silence = (
            "Quiet()" if self._request.samples is not None else "np.errstate(all='ignore')"
        )
        externals = (node.op for node in applications(graph) if isinstance(node.op, External))
        self.imports += [needed for op in externals for needed in op.imports]
        return routine

    def _signature(self, first: Sequence[str] = (), last: Sequence[str] = ()) -> str:
        kinds = [parameter.kind for parameter in self._reading.parameters]
        texts = [
            f"{x.name}: Any" + (f" = {x.default}" if x.default else "")
            for x in self._reading.parameters
        ]
        texts += last
        if (positional := len(kinds) - kinds.count(_P.KEYWORD_ONLY)) < len(texts):
            texts.insert(positional, "*")
        if _P.POSITIONAL_ONLY in kinds:
            texts.insert(kinds.count(_P.POSITIONAL_ONLY), "/")
        return ", ".join([*(f"{name}: Any" for name in first), *texts])

    def _passed_on(self, *more: str) -> str:
        given = (
            f"{x.name}=" * (x.kind is _P.KEYWORD_ONLY) + x.name for x in self._reading.parameters
        )
        return ", ".join([*given, *more])

    def _outputs(self, values: Sequence[ast.expr]) -> ast.expr:
        container = self._reading.container
        if container is dict:
            return ast.Dict([fill(repr(label)) for label in self._reading.labels], [*values])
        return (
            values[0]
            if container is None
            else (ast.List if container is list else ast.Tuple)([*values])
        )

    def _gradients(self, routine: Routine, results: Sequence[Atom]) -> ast.expr:
        values = [*map(routine.value, results)]
        return values[0] if self._request.bare else ast.Tuple(values)

    def _text(
        self,
        name: str,
        signature: str,
        lines: Iterable[str],
        returns: str = "Any",
        summary: str = "",
    ) -> str:
        body = [f'"""{summary or SUMMARIES[name]}"""', *lines]
        return "\n    ".join([f"def {name}({signature}) -> {returns}:", *body])

    def _lines(self, routine: Routine, body: list[ast.stmt]) -> list[str]:
        lines = routine.lines(body, self._constants)
        self.globals |= routine.globals
        self.hidden |= routine.hidden
        return lines

    def _name_outputs(self, graph: Block, suffixes: Sequence[str] = ("",)) -> None:
        labels = [
            x if isinstance(x, str) and x.isidentifier() else "out" for x in self._reading.labels
        ]
        names = (label + suffix for suffix in suffixes for label in labels)
        for result, name in zip(graph.results, names, strict=False):
            if isinstance(result, Var) and not result.pinned:
                result.name, result.pinned = name, True

    def forward(self, typed: Typed) -> str:
        graph, routine = typed.graph, self._routine(typed.graph, typed.types, {})
        body = routine.statements(graph.nodes, graph.results)
        body.append(routine.returning(self._outputs([*map(routine.value, graph.results)])))
        return self._text("forward", self._signature(), self._lines(routine, body))

    def _backward(
        self, routine: Routine, graph: Block, start: int
    ) -> tuple[list[ast.stmt], Sequence[Atom]]:
        gradients, routine.is_backward = graph.results[-len(self._request.wrt) :], True
        return routine.statements(
            graph.nodes[start:], gradients * (not self._request.selective)
        ), gradients

    def gradient(self, name: str, reverse: Reverse, summary: str = "") -> str:
        """`value_and_grad`, `grad` or `hvp`: one run, which keeps nothing."""
        graph, start = reverse.graph, reverse.start
        if name == "value_and_grad":
            self._name_outputs(graph)
        more = {graph.params[-1]: self._unused("v")} if name == "hvp" else {}
        quiet = [
            x.results[0] for x in applications(Block((), graph.nodes[start:], ()))
        ] * reverse.is_hopeful
        routine = self._routine(graph, reverse.types, more, reverse, split=start, quiet={*quiet})
        body = routine.statements(graph.nodes[:start])
        backward, gradients = self._backward(routine, graph, start)
        body += backward
        found = self._gradients(routine, gradients)
        if reverse.is_hopeful:
            kept = routine.names.fresh(Wish(("gradient",), Claim.NAMED))
            arguments = [routine.value(param) for param in graph.params[: len(self._names)]]
            call = self._passed_on_as(arguments, "_carefully")
            body.append(routine.noted(assign(kept, found), is_step=False))
            body.append(
                ast.If(fill("not is_finite(_0)", found := load(kept)), [ast.Return(call)], [])
            )
        results = [routine.value(graph.results[0])] if name == "value_and_grad" else []
        body.append(routine.returning(*results, found))
        returns = "tuple[Any, Any]" if results else "Any"
        return self._text(
            name, self._signature([*more.values()]), self._lines(routine, body), returns, summary
        )

    def _passed_on_as(self, arguments: Sequence[ast.expr], callee: str) -> ast.expr:
        pairs = list(zip(self._reading.parameters, arguments, strict=True))
        keywords = [ast.keyword(x.name, value) for x, value in pairs if x.kind is _P.KEYWORD_ONLY]
        return ast.Call(
            load(callee), [value for x, value in pairs if x.kind is not _P.KEYWORD_ONLY], keywords
        )

    def pullback(self, reverse: Reverse, lasting: Atom) -> str:
        """The function that `vjp` and `backward` share."""
        graph, start, wrt, guards = reverse.graph, reverse.start, self._request.wrt, None
        self._name_outputs(graph)
        if self._request.selective:
            always = [x for node in graph.nodes[:start] for x in node.results]
            guards = Guards(
                graph.nodes, always, dict(zip(wrt, graph.results[-len(wrt) :], strict=True))
            )
            graph = Block(
                graph.params,
                (*graph.nodes[:start], *guards.order(graph.nodes[start:])),
                graph.results,
            )
        flags = {var: self._unused("lasting") for var in variables([lasting])}
        routine = self._routine(graph, reverse.types, flags, reverse, start=start, guards=guards)
        taken = [routine.parameter(self._unused("g"), graph.params[-1], reverse.types)]
        if guards:
            routine.wanted = routine.parameter(self._unused("wrt"), Var(), reverse.types)
        outputs = graph.results[: -len(wrt)]
        body = routine.statements(graph.nodes[:start])
        backward, gradients = self._backward(routine, graph, start)
        skipped = [
            assign(routine.names[x], ast.Constant(None)) for x in variables(gradients) if guards
        ]
        ending = routine.returning(self._gradients(routine, gradients))
        inner = function(
            self._unused("pullback"),
            [*taken, *[routine.wanted] * bool(guards)],
            [*skipped, *backward, ending],
        )
        inner.returns = load("Any")
        for parameter in inner.args.args:
            parameter.annotation = load("Any")
        body += [
            inner,
            routine.returning(self._outputs([*map(routine.value, outputs)]), load(inner.name)),
        ]
        signature = self._signature(last=[f"{name}: bool" for name in flags.values()])
        return self._text("_vjp", signature, self._lines(routine, body), "tuple[Any, Any]")

    def jvp(self, typed: Typed) -> str:
        graph, count, given = typed.graph, len(self._reading.labels), self._unused("tangents")
        self._name_outputs(graph)
        routine = self._routine(graph, typed.types, {graph.params[-1]: given})
        body = routine.statements(graph.nodes, graph.results)
        values = [*map(routine.value, graph.results)]
        body.append(routine.returning(self._outputs(values[:count]), self._outputs(values[count:])))
        return self._text(
            "jvp", self._signature([given]), self._lines(routine, body), "tuple[Any, Any]"
        )

    def _global(self, name: str) -> str:
        self.globals.add(name)
        self.hidden.update([name] * (name in self._names))
        return name + "_" * (name in self._names)

    def shortcut(self, name: str) -> str:
        """A function that only calls `_vjp`, or `value_and_grad`."""
        request, g = self._request, self._unused("g")
        if name == "grad":
            return self._text(
                name,
                self._signature(),
                [f"return {self._global('value_and_grad')}({self._passed_on()})[1]"],
            )
        lasting = f"{self._unused('lasting')}={name == 'vjp'}"
        out, pullback = self._unused("out"), self._unused("pullback")
        lines = [
            f"{out if name != 'backward' else '_'}, {pullback} = {self._global('_vjp')}({self._passed_on(lasting)})"
        ]
        if name in ("value_and_grad", "_carefully"):
            lines.append(
                f"return {out}, {pullback}({self._global('unit_cotangent')}(_NAME, {out}))"
            )
            summary = "The same, where an entry that is discarded may be NaN or infinite." * (
                name[0] == "_"
            )
            return self._text(name, self._signature(), lines, "tuple[Any, Any]", summary)
        last = [] if "wrt" in self._names else ["wrt: Any = None"]
        chosen = f"{self._global('choosing')}(wrt, _WRT, {pullback})" if last else pullback
        if name == "vjp":
            return self._text(
                name,
                self._signature(last=last),
                [*lines, f"return {out}, {chosen}"],
                "tuple[Any, Any]",
            )
        return self._text(name, self._signature([g], last), [*lines, f"return {chosen}({g})"])

    def helper(self, op: Outlined) -> str:
        assert op.callee
        graph, names = op.callee.graph, list[str]()
        for var in graph.params:  # a rule's forward may assign the name of an argument again
            own = var.name or "dot"
            names.append(own + "_" * sum(name.rstrip("_") == own for name in names))
        routine = Routine(graph, op.callee.types, dict(zip(graph.params, names, strict=True)))
        routine.silence = "np.errstate(all='ignore')"
        body = routine.statements(graph.nodes, graph.results)
        lines = self._lines(routine, [*body, routine.returning(*graph.results)])
        rule, _, part = op.noun.rpartition("_")
        which = f" for {part[1:]}" * (part[0] == "d")
        summary = f"The {'tangent' if part == 'tangent' else 'backward'} of {rule}{which}, as its rule gives it."
        return self._text(
            self.helpers[op], ", ".join(f"{x}: Any" for x in names), lines, summary=summary
        )
