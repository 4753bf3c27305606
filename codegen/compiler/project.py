"""A checked request, whose derivatives are taken and handed to the writer of its target."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

from ..errors import UserError
from ..ir.argument_types import has_complex, type_of
from ..ir.graph import Const, Var, applications
from ..passes.pullbacks import Reverse
from ..targets.methods import OF_ONE_NUMBER
from ..targets.numba.functions import KernelWriter
from ..targets.numpy.function_file import constant_names, file_text, running_text
from ..targets.numpy.functions import Writer
from ..targets.request import Request
from .conversions import plan_intake
from .dead_ends import may_refuse
from .declared import described_shapes, is_declared
from .derivatives import Derivatives, acts
from .matrix_methods import MatrixWriter
from .preparation import prepared
from .roles import Role, roles_of
from .tracing import Traced


class Unused(UserError):
    """No output depends on one of the inputs."""


def _fixed_outputs(request: Request, traced: Traced) -> list[Any]:
    """Those that depend on no input. An input that none depends on is likely a mistake too."""
    reading, found = request.reading, [*map(traced.sources, traced.trace.results)]
    unused = [name for name in request.wrt if not any(name in sources for sources in found)]
    if unused and not request.allow_unused:
        raise Unused(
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
        self.constant_names = [*constant_names(request)]
        with _within_limits(request):
            self._graph = prepared(request)
            traced = Traced(self._graph, request.wrt)
            self._fixed, self._roles = _fixed_outputs(request, traced), roles_of(request, traced)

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
        is_complex = request.takes_complex or any(has_complex(type_of(x, "")) for x in samples)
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
            found.append(
                writer.pullback(derive.pullback(Const(True), writer.lowered_reverse), Const(True))
            )
        if shares:
            lasting = Var("lasting")
            found.append(writer.pullback(derive.pullback(lasting, writer.lowered_reverse), lasting))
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
        if "forward" not in names and writer.globals & {"across_kinks", "pullback_across_kinks"}:
            found.append(writer.forward(derive.forward()))  # it tells a kink from a jump
        return found

    def _written(self, names: Collection[str]) -> tuple[Writer, str]:
        kind = KernelWriter if self.request.target == "numba" else Writer
        writer = kind(self.request, self.constant_names)
        with _within_limits(self.request):
            code = writer.code(self._functions(writer, names))
            compile(code, "", "exec", dont_inherit=True) if "    " * 16 in code else None
        return writer, code

    def running(self, names: Collection[str]) -> str:
        return running_text(*self._written(names))

    def file(self, names: Collection[str] | None = None, command: str = "vjpgen") -> str:
        return file_text(*self._written(names or self.request.usual_methods), command)
