"""The text of `jacobian`, `hessian` and their sparse forms, and of the parts that they call."""

from collections.abc import Collection
from functools import cached_property

from ..ir.graph import Block, applications
from .conversions import plan_intake
from .dead_ends import may_refuse
from .derivatives import acts
from .functions import Writer
from .headers import MATRICES, PARTS, function_text
from .matrices import Matrices, Products
from .preparation import prepared
from .requests import Request
from .roles import Role

_MEMORIES = {
    "jacobian": "_MODES: dict[Any, bool] = {}",
    "sparse_jacobian": "_PLANS: list[Any] = []",
    "sparse_hessian": "_HESSIAN_PLANS: list[Any] = []",
}


class MatrixWriter:
    def __init__(
        self, request: Request, writer: Writer, graph: Block, roles: dict[str, Role]
    ) -> None:
        self._request, self._writer, self._graph, self._roles = request, writer, graph, roles

    def _matrices(self, graph: Block) -> Matrices:
        return Matrices(self._request, plan_intake(self._request, graph, self._roles), ())

    @cached_property
    def _first_order(self) -> Matrices:
        return self._matrices(self._graph)

    @cached_property
    def _by_columns(self) -> Products:
        return self._first_order.columns()

    @cached_property
    def _by_rows(self) -> Products:
        return self._first_order.rows()

    @cached_property
    def _curvature(self) -> Products:
        return self._matrices(prepared(self._request, twice=True)).curvature()

    def _exists(self, part: str) -> bool:
        return part != "_by_columns" or self._first_order.has_forward_mode

    def _part(self, name: str) -> str:
        mode = "_by_columns" if self._exists("_by_columns") else "_by_rows"
        mode = "_curvature" if name in MATRICES["sparse_hessian"] else mode
        if name.endswith("pattern"):
            return self._writer.part(name, getattr(self, mode).pattern(), "links", mode)
        if name.endswith("structure"):
            return self._writer.part(name, getattr(self, mode).structure(), "notes", mode)
        return self._writer.part(name, getattr(self, name).batched(), "seeds", name)

    def _method(self, name: str) -> str:
        request, spelt, header = self._request, self._writer.global_name, self._writer.header
        parts = [spelt(x) if self._exists(x) else "None" for x in MATRICES[name]]
        args, inputs = (f"[{', '.join(names)}]" for names in (header.names, request.wrt))
        words = [*parts[:1] * (name == "sparse_hessian"), *parts, args]
        words += [*[inputs] * (name == "jacobian"), f"bare={request.bare}"]
        if name in _MEMORIES:
            words.append(f"memory={spelt(_MEMORIES[name].partition(':')[0])}")
            words += [f"run={spelt('rehearsed')}"] * any(map(acts, applications(self._graph)))
        if request.is_running and may_refuse(self._graph):  # which a caller finds by this name
            spelt("Refusal")
        function = spelt("coloured_matrix" if name.startswith("sparse") else f"dense_{name}")
        return function_text(name, header.signature(), [f"return {function}({', '.join(words)})"])

    def functions(self, names: Collection[str]) -> list[str]:
        """A running program asks for each part when it first calls it."""
        methods = [name for name in MATRICES if name in names]
        called = {x for name in methods for x in MATRICES[name] if not self._request.is_running}
        parts = [x for x in PARTS if (x in names or x in called) and self._exists(x)]
        memories = "\n".join(_MEMORIES[name] for name in methods if name in _MEMORIES)
        return [*map(self._method, methods), *map(self._part, parts), *[memories] * bool(memories)]
