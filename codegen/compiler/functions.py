"""The text of each function of a compiled file."""

import inspect
from collections.abc import Iterable, Mapping, Sequence

from ..emit.control import indent
from ..emit.function_bodies import FunctionPrinter
from ..emit.variables import Wish
from ..ir.external import External, Import
from ..ir.graph import Block, Node, Var, applications, variables
from ..optimize.function_facts import FunctionFacts
from ..optimize.function_simplify import Outlined, Simplified
from ..optimize.quiet import absorbs_infinities
from ..optimize.schedule import Guards
from .derivatives import Request, Reverse

_P = inspect.Parameter
_QUIET = "@np.errstate(all='ignore')"
_VJP_SUMMARY = """Return the output, and a function from its cotangent to the gradients.

    That pullback may be called again. It keeps references to the arguments and the
    output, so do not change them before calling it.
    """


class Writer:
    """Writes functions, and notes what they need from the rest of the file."""

    def __init__(
        self, request: Request, roles: Mapping[str, str], constants: Sequence[str]
    ) -> None:
        self._request, self._reading = request, request.reading
        self._roles = roles
        self._constants = constants
        self._has_wrt = all(parameter.name != "wrt" for parameter in self._reading.parameters)
        self.helpers: dict[Outlined, str] = {}
        self.imports: list[Import] = []
        self.globals: set[str] = {"Any"}
        self.hidden: set[str] = set()

    def _printer(
        self, simplified: Simplified, start: int = 0, guards: Guards | None = None
    ) -> tuple[FunctionPrinter, dict[str, str]]:
        graph, count = simplified.graph, len(self._reading.parameters)
        constants = dict(zip(graph.params[count:], self._constants, strict=False))
        printer = FunctionPrinter(graph, simplified.facts, constants, self.helpers, start, guards)
        names = {
            x.name: printer.names.fresh(Wish(x.name, True, is_parameter=True), var)
            for x, var in zip(self._reading.parameters, graph.params, strict=False)
        }
        externals = (node.op for node in applications(graph) if isinstance(node.op, External))
        self.imports += [needed for op in externals for needed in op.imports]
        return printer, names

    def _unused_name(self, name: str) -> str:
        while any(parameter.name == name for parameter in self._reading.parameters):
            name += "_"
        return name

    def _own_parameter(self, printer: FunctionPrinter, name: str) -> str:
        return printer.names.fresh(Wish(self._unused_name(name), True, is_parameter=True))

    def _signature(self, names: Mapping[str, str], first: str = "", wrt: str = "") -> str:
        kinds = [parameter.kind for parameter in self._reading.parameters]
        texts = [
            f"{names[x.name]}: Any" + (f" = {x.default}" if x.default else "")
            for x in self._reading.parameters
        ]
        texts += [f"{wrt}: Any = None"] * bool(wrt)
        if (positional := len(kinds) - kinds.count(_P.KEYWORD_ONLY)) < len(texts):
            texts.insert(positional, "*")
        if _P.POSITIONAL_ONLY in kinds:
            texts.insert(kinds.count(_P.POSITIONAL_ONLY), "/")
        return ", ".join([f"{first}: Any"] * bool(first) + texts)

    def _passed_on(self, names: Mapping[str, str]) -> str:
        return ", ".join(
            f"{x.name}=" * (x.kind is _P.KEYWORD_ONLY) + names[x.name]
            for x in self._reading.parameters
        )

    def _prologue(
        self, printer: FunctionPrinter, names: Mapping[str, str], wrt: str = ""
    ) -> list[str]:
        taken = "".join(f"{names[name]}, " for name in self._roles)
        lines = [f"({taken}), {printer.wanted} = _CALL.accept({wrt or None}, {taken})"] * bool(
            taken
        )
        if shapes := self._request.shapes:
            arrays = "".join(f", {name}={names[name]}" for name in shapes)
            lines.append(
                f"check_shapes({self._reading.name!r}, {tuple(shapes.values())!r}{arrays})"
            )
        return lines

    def _outputs(self, texts: Sequence[str]) -> str:
        container, labels = self._reading.container, self._reading.labels
        if container is dict:
            return f"{{{', '.join(f'{k!r}: {x}' for k, x in zip(labels, texts, strict=True))}}}"
        items = "".join(f"{text}, " for text in texts)
        return (
            texts[0] if container is None else f"[{items}]" if container is list else f"({items})"
        )

    def _function(
        self,
        printer: FunctionPrinter,
        header: str,
        summary: str,
        body: Iterable[str],
        quiet: bool = False,
    ) -> str:
        lines = [_QUIET] * quiet + [f"def {header}:", *indent([repr(summary), *body])]
        text, used, hidden = printer.finish("\n".join(lines), self._constants, header[0] != "_")
        self.globals |= used
        self.hidden |= hidden
        return text

    def _is_quiet(self, nodes: Sequence[Node]) -> bool:
        return self._reading.is_quiet or absorbs_infinities(nodes)

    def _name_results(self, graph: Block, names: Iterable[str]) -> None:
        for result, name in zip(graph.results, names, strict=False):
            if isinstance(result, Var) and not result.pinned:
                result.name, result.pinned = name, True

    def _output_names(self) -> list[str]:
        return [
            x if isinstance(x, str) and x.isidentifier() else "out" for x in self._reading.labels
        ]

    def forward(self, simplified: Simplified) -> str:
        graph = simplified.graph
        printer, names = self._printer(simplified)
        body = [*self._prologue(printer, names), *printer.statements(graph.nodes, graph.results)]
        body.append(f"return {self._outputs([*map(printer.text, graph.results)])}")
        header = f"forward({self._signature(names)}) -> Any"
        return self._function(
            printer, header, "Return the output.", body, self._is_quiet(graph.nodes)
        )

    def _backward_lines(self, printer: FunctionPrinter, graph: Block, start: int) -> list[str]:
        gradients = graph.results[-len(self._request.wrt) :]
        lines = [
            f"{printer.names[x]} = None" for x in variables(gradients) if self._request.selective
        ]
        lines += printer.statements(graph.nodes[start : start + 1])
        printer.quoting = True
        lines += printer.statements(graph.nodes[start + 1 :])
        return [
            *lines,
            f"return {printer.chosen}.deliver({', '.join(map(printer.text, gradients))})",
        ]

    def vjp(self, reverse: Reverse) -> str:
        simplified, start, wrt = reverse.simplified, reverse.start, self._request.wrt
        graph, guards = simplified.graph, None
        self._name_results(graph, [*self._output_names(), *(f"d{name}" for name in wrt)])
        forward, backward = graph.nodes[:start], graph.nodes[start:]
        if self._request.selective:
            always = [x for node in graph.nodes[: start + 1] for x in node.results]
            guards = Guards(
                graph.nodes, always, dict(zip(wrt, graph.results[-len(wrt) :], strict=True))
            )
            graph = Block(
                graph.params, (*forward, backward[0], *guards.order(backward[1:])), graph.results
            )
        printer, names = self._printer(Simplified(graph, simplified.facts), start, guards)
        choice = self._own_parameter(printer, "wrt") if self._has_wrt else ""
        pullback, g = self._unused_name("pullback"), printer.names[graph.params[-1]]
        body = [*self._prologue(printer, names, choice), *printer.statements(forward)]
        outputs = self._outputs([*map(printer.text, graph.results[: -len(wrt)])])
        lines, taken = self._backward_lines(printer, graph, start), f"{g}: Any"
        if self._request.selective:
            names_asked = printer.names.fresh(Wish("wrt", is_large=False))
            lines, taken = (
                [f"{printer.chosen} = {printer.wanted}.only({names_asked})", *lines],
                f"{taken}, {names_asked}: Any",
            )
        body += [_QUIET if guards else "@quietly"] * self._is_quiet(backward) + [
            f"def {pullback}({taken}) -> Any:"
        ]
        body += [*indent(lines), f"return {outputs}, {pullback}"]
        header = f"vjp({self._signature(names, wrt=choice)}) -> tuple[Any, Any]"
        return self._function(printer, header, _VJP_SUMMARY, body, self._is_quiet(forward))

    def _tangent_lines(
        self, printer: FunctionPrinter, names: Mapping[str, str], graph: Block, given: str
    ) -> list[str]:
        first = len(self._reading.parameters) + len(self._constants)
        dots = graph.params[first : first + len(self._request.wrt)]
        targets = "".join(f"{printer.names[dot]}, " for dot in dots)
        inputs = ", ".join(names[name] for name in self._request.wrt)
        return [*self._prologue(printer, names), f"{targets} = _CALL.tangents({given}, {inputs})"]

    def jvp(self, simplified: Simplified) -> str:
        graph, outputs = simplified.graph, self._output_names()
        self._name_results(graph, [*outputs, *(f"{name}_dot" for name in outputs)])
        printer, names = self._printer(simplified)
        given = self._own_parameter(printer, "tangents")
        body = [
            *self._tangent_lines(printer, names, graph, given),
            *printer.statements(graph.nodes),
        ]
        texts = [*map(printer.text, graph.results)]
        both = ", ".join(map(self._outputs, (texts[: len(outputs)], texts[len(outputs) :])))
        body.append(f"return _CALL.with_tangent({both})")
        header = f"jvp({self._signature(names, given)}) -> tuple[Any, Any]"
        summary = "Return the output, and how it moves as the inputs move along their tangents."
        return self._function(printer, header, summary, body, self._is_quiet(graph.nodes))

    def hvp(self, reverse: Reverse) -> str:
        graph, start = reverse.simplified.graph, reverse.start
        printer, names = self._printer(reverse.simplified, start)
        given = self._own_parameter(printer, "v")
        body = [
            *self._tangent_lines(printer, names, graph, given),
            *printer.statements(graph.nodes[:start]),
        ]
        body += self._backward_lines(printer, graph, start)
        header = f"hvp({self._signature(names, given)}) -> Any"
        summary = "Return the Hessian times v, as the gradient of the slope along v."
        return self._function(printer, header, summary, body, self._is_quiet(graph.nodes))

    def shortcuts(self) -> list[str]:
        """The functions that only call `vjp`."""
        found = []
        for name, summary, text in [
            ("backward", "Return the gradients. Keeps no state.", "vjp({}{wrt})[1]({g})"),
            (
                "value_and_grad",
                "Return the output, one real number, and its gradients.",
                "_CALL.with_gradient(*vjp({}))",
            ),
            (
                "grad",
                "Return the gradients of the output, one real number.",
                "value_and_grad({})[1]",
            ),
        ][: 3 if self._reading.container is None else 1]:
            params = tuple(Var() for _ in self._reading.parameters)
            printer, names = self._printer(Simplified(Block(params, (), ()), FunctionFacts(False)))
            g = self._own_parameter(printer, "g") if name == "backward" else ""
            wrt = self._own_parameter(printer, "wrt") if g and self._has_wrt else ""
            call = text.format(self._passed_on(names), g=g, wrt=f", wrt={wrt}" * bool(wrt))
            header = f"{name}({self._signature(names, g, wrt)}) -> Any"
            found.append(self._function(printer, header, summary, [f"return {call}"]))
        return found

    def helper(self, op: Outlined) -> str:
        assert op.body
        graph = op.body.graph
        printer = FunctionPrinter(graph, op.body.facts, {}, {})
        taken: list[str] = []
        for var in graph.params:  # a rule's forward may assign the name of an argument again
            taken.append(var.name + "_" * sum(name.rstrip("_") == var.name for name in taken))
        names = [
            printer.names.fresh(Wish(x, True, True), var)
            for x, var in zip(taken, graph.params, strict=True)
        ]
        body = printer.statements(graph.nodes, graph.results)
        body.append(f"return {', '.join(map(printer.text, graph.results))}")
        header = f"{self.helpers[op]}({', '.join(f'{name}: Any' for name in names)}) -> Any"
        rule, _, part = op.noun.rpartition("_")
        which = f" for {part[1:]}" * (part != "backward")
        summary = f"The backward of {rule}{which}, as its rule gives it."
        return self._function(printer, header, summary, body, absorbs_infinities(graph.nodes))
