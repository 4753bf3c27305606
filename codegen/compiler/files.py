"""A compiled function as the text of one module."""

from __future__ import annotations

import builtins
import copy
import inspect
import re
import textwrap
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import PurePath
from typing import Any, Self

from ..errors import UserError
from ..frontend.opaque import Opaque
from ..frontend.spelling import constant_text
from ..ir.external import Import
from ..ir.graph import Const, Var, applications
from ..targets.numpy.imports import HELPERS, import_lines
from ..targets.numpy.layout import formatted, formatted_functions
from ..targets.numpy.module import template
from ..targets.numpy.vendoring import inlined_support, support_homes, support_names
from ..verify.assumptions import assumed_in
from ..verify.verdict import assumption
from .argument_types import has_complex, type_of
from .conversions import plan_intake
from .dead_ends import may_refuse
from .declared import described_shapes, is_declared
from .derivatives import Derivatives, Reverse, acts
from .functions import Writer
from .headers import MATRICES, OF_ONE_NUMBER, SUMMARIES
from .matrix_methods import MatrixWriter
from .preparation import prepared
from .requests import Request
from .roles import Role, roles_of
from .signatures import kind_of
from .tracing import Traced

FIRST_ORDER = ("forward", "vjp", "backward", "value_and_grad", "grad")
METHODS = (*FIRST_ORDER, "jvp", "hvp", "hessp", *MATRICES)
_OWN_NAMES = (
    *SUMMARIES,
    "_NAME",
    "_WRT",
    "_MODES",
    "_PLANS",
    "_HESSIAN_PLANS",
    "pullback",
    "scipy",
    "math",
)


def _constant_names(request: Request) -> Iterator[str]:
    reading = request.reading
    taken = {*_OWN_NAMES, *HELPERS, *support_names(), *dir(builtins)}
    taken.update(parameter.name for parameter in reading.parameters)
    for constant in reading.graph.params[len(reading.parameters) :]:
        name = constant.name.lstrip("_") or "constant"
        while name in taken:
            name += "_data"
        taken.add(name)
        yield name


def _fixed_outputs(request: Request, traced: Traced) -> list[Any]:
    """Those that depend on no input. An input that none depends on is likely a mistake too."""
    reading, found = request.reading, [*map(traced.sources, traced.trace.results)]
    unused = [name for name in request.wrt if not any(name in sources for sources in found)]
    if unused and not request.allow_unused:
        raise UserError(
            f"no output of {reading.name} depends differentiably on {', '.join(unused)}; leave "
            "that out of wrt, or pass allow_unused=True to get zeros",
            reading.position,
        )
    for root in range(len(found)) if request.roots is None else request.roots:
        for error in traced.blocked(root).values():
            raise error
    return [
        x for x, y in zip(reading.labels, found, strict=True) if not (y or request.allow_unused)
    ]


@contextmanager
def _within_limits(request: Request) -> Iterator[None]:
    try:
        yield
    except (RecursionError, SyntaxError, MemoryError) as error:
        if isinstance(error, SyntaxError) and "too many" not in error.msg:
            raise
        message = "its branches or loops nest too deeply for Python; flatten them"
        raise UserError(message, request.reading.position) from None


class Project:
    """A request that has been checked, from which any of its texts can be written."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.constant_names = list(_constant_names(request))
        with _within_limits(request):
            self._graph = prepared(request)
            traced = Traced(self._graph, request.wrt)
            self._fixed, self._roles = _fixed_outputs(request, traced), roles_of(request, traced)

    @property
    def title(self) -> str:
        name, wrt = self.request.reading.name, ", ".join(self.request.wrt)
        return f"{name}, and its gradient with respect to {wrt}"

    @property
    def signature(self) -> inspect.Signature:
        empty = inspect.Parameter.empty
        given = self.request.reading.parameters
        return inspect.Signature(
            [inspect.Parameter(x.name, x.kind, default=x.default or empty) for x in given]
        )

    @property
    def may_refuse(self) -> bool:
        """Whether some path of the function could not be compiled."""
        return may_refuse(self._graph)

    @property
    def numeric(self) -> list[str]:
        """The parameters that are taken in as an array or a number."""
        given = (x.name for x in self.request.reading.parameters if not x.may_be_none)
        return [name for name in given if self._roles.get(name) in (Role.ARRAY, Role.DENSE)]

    def portable(self) -> Request:
        return replace(self.request, captured=())

    @classmethod
    def of_portable(cls, request: Request, captured: Sequence[Any]) -> Self:
        return cls(replace(request, captured=tuple(captured)))

    def specialised(self, samples: Sequence[Any]) -> Self:
        other, request = copy.copy(self), self.request
        is_complex = request.takes_complex or any(
            has_complex(type_of(kind_of(x), "")) for x in samples
        )
        other.request = replace(request, samples=tuple(samples), takes_complex=is_complex)
        return other

    def _product(self, name: str) -> Reverse:
        """Of the Hessian and a direction."""
        request, first = self.request, self.request.reading.parameters[0].name
        if name == "hessp" and request.wrt != (first,):
            message = f"hessp is for a gradient in the first parameter alone, {first}; use hvp"
            raise UserError(message, request.reading.position)
        request = replace(request, bare=request.bare or name == "hessp")
        intake = plan_intake(request, prepared(request, twice=True), self._roles)
        return Derivatives(request, intake, ()).hvp()

    def _functions(self, writer: Writer, names: Collection[str]) -> list[str]:
        """Each has code of its own, unless it can call another that is there."""
        request, reading = self.request, self.request.reading
        if reading.container and (wanting := [x for x in names if x in OF_ONE_NUMBER]):
            message = f"{wanting[0]} needs one real number, but {reading.name} returns several"
            raise UserError(message, reading.position)
        derive = Derivatives(request, plan_intake(request, self._graph, self._roles), self._fixed)
        matrices = MatrixWriter(request, writer, self._graph, self._roles)
        shares = "vjp" in names or "backward" in names
        summary = f"Take {described_shapes(request)}." if is_declared(request, self._roles) else ""
        found = [writer.forward(derive.forward())] if "forward" in names else []
        if "_vjp" in names:
            found.append(writer.pullback(derive.pullback(Const(True)), Const(True)))
        if shares:
            lasting = Var("lasting")
            found.append(writer.pullback(derive.pullback(lasting, writer.natives), lasting))
            found += (writer.shortcut(name) for name in ("vjp", "backward") if name in names)
        for name in [x for x in ("value_and_grad", "grad") if x in names][:1]:
            if shares and request.samples is None:
                found.append(writer.shortcut("value_and_grad"))
            else:
                # A running program can afford to hope, and to start again if it finds NaN.
                is_careful = request.samples is None or any(map(acts, applications(self._graph)))
                reverse = derive.gradient(is_careful, name != "grad")
                found.append(writer.gradient(name, reverse, summary))
                names = [*names, *["_carefully"] * (shares and reverse.is_hopeful)]
            if "grad" in names and (name != "grad" or shares):
                found.append(writer.shortcut("grad"))
        found += [writer.shortcut("_carefully")] if "_carefully" in names else []
        found += [writer.jvp(derive.jvp())] if "jvp" in names else []
        found += (writer.gradient(x, self._product(x)) for x in ("hvp", "hessp") if x in names)
        found += matrices.functions(names)
        found += writer.helper_texts()
        wrt = request.wrt[0] if request.bare else request.wrt
        return [*found, *[f"_NAME, _WRT = {reading.name!r}, {wrt!r}"] * shares]

    def _written(self, names: Collection[str]) -> tuple[str, Writer, dict[str, str], list[Import]]:
        """The functions, and the names that they need from support code and from libraries."""
        writer, known = Writer(self.request, self.constant_names), support_homes() | HELPERS
        with _within_limits(self.request):
            code = "\n\n\n".join(self._functions(writer, names))
            compile(code, "", "exec", dont_inherit=True) if "    " * 16 in code else None
        defaults = (x.default or "" for x in self.request.reading.parameters)
        words = writer.globals | {
            x for text in defaults for x in re.findall(r"\b(np|stored_array)\b", text)
        }
        homes = {name: known[name] for name in sorted(words & known.keys())}
        imports = [(home, None if x == "np" else x) for x, home in homes.items() if home[0] != "."]
        support = {name: home[1:] for name, home in homes.items() if home[0] == "."}
        return code, writer, support, [*imports, *writer.imports, *self.request.reading.imports]

    def running(self, names: Collection[str]) -> str:
        """These functions for a running program, which has the support code and the constants."""
        code, writer, support, imports = self._written(names)
        imports += [(f"vjpgen.support.{home}", name) for name, home in support.items()]
        aliases = "".join(f"{name}_ = {name}\n" for name in writer.hidden)
        return f"{import_lines(imports)}\n\n{code}\n\n{aliases}"

    def _docstring(
        self, command: str, constants: Sequence[str], code: str, writer: Writer
    ) -> list[str]:
        request, reading = self.request, self.request.reading
        file = PurePath(reading.position.file).name
        place = f" in {file}" if file.endswith(".py") and not file[0].isdigit() else ""
        made = f"Generated by {command} from {reading.name}{place}. Do not edit."
        if request.samples is not None:
            made += " It takes arguments of the kinds, ranks and dtypes that it was made for."
        elif not request.is_brief:
            made += f" It takes real{' and complex' * request.takes_complex} values, of any size."
        paragraphs = [f"{self.title}.", reading.summary, made, assumption(assumed_in(code))]
        if trusted := [x.name for x in request.captured if isinstance(x, Opaque)]:
            paragraphs.append(f"It assumes the backward of {', '.join(trusted)}: opaque code.")
        if request.is_running and constants:
            paragraphs.append(f"It reads {', '.join(constants)} from the running program.")
        elif not request.is_running and reading.captured:
            paragraphs.append(f"It captured {', '.join(reading.captured)} when it was written.")
        paragraphs += writer.natives.remarks() if writer.natives else ()
        escaped = (x.replace("\\", "\\\\").replace('"', "'") for x in paragraphs if x)
        return [textwrap.fill("".join(filter(str.isprintable, x)), 85) for x in escaped]

    def file(self, names: Collection[str] | None = None, command: str = "vjpgen") -> str:
        """A module that holds the support code that it needs."""
        request, settings = self.request, list[str]()
        names = names or FIRST_ORDER[: 3 if request.reading.container else None]
        code, writer, support, imports = self._written(names)
        constants = zip(self.constant_names, request.captured, strict=True)
        used = {name: value for name, value in constants if name in writer.globals}
        for name, value in used.items():
            text, needed = ("None", ()) if request.is_running else constant_text(value)
            settings.append(_assignment(f"{name}: Any", text))
            imports += [*needed, *[("numpy", None)] * ("np." in text[:400])]
            if "stored_array(" in text:
                support["stored_array"] = support_homes()["stored_array"][1:]
        settings += [f"{name}_ = {name}\n" for name in sorted(writer.hidden)]
        definitions, more = inlined_support(set(support.values()), support)
        text = template("function").render(
            paragraphs=self._docstring(command, [*used], code, writer),
            imports=formatted(import_lines([*imports, *more])),
            functions=formatted_functions(code),
            support=definitions,
            is_first=bool(writer.natives)
            or "stored_array" in "".join(x.default or "" for x in request.reading.parameters),
            settings="".join(settings),
        )
        return text.rstrip() + "\n"


def _assignment(target: str, text: str) -> str:
    """Black would take minutes over the lines of a large array, which are laid out already."""
    pieces = re.findall(r"stored_array\(([^)]*)\)", text)
    laid_out = formatted(
        f"{target} = {re.sub(r'stored_array[(][^)]*[)]', 'stored_array(_)', text)}"
    )
    for piece in pieces:
        lines = "".join(f'    "{chunk[1:-1]}"\n' for chunk in piece.split())
        laid_out = laid_out.replace("stored_array(_)", f"stored_array(\n{lines})", 1)
    return laid_out
