"""Chooses the graphs that `jacobian`, `hessian` and their sparse forms call."""

from collections.abc import Collection
from functools import cached_property

from ..ir.graph import Block, If, applications, walk
from ..targets.methods import MATRICES, PARTS
from ..targets.numpy.functions import Writer
from ..targets.request import Request
from .conversions import plan_intake
from .dead_ends import may_refuse
from .derivatives import acts, without
from .matrices import Matrices, Products
from .preparation import prepared
from .roles import Role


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

    def _branches_at_kinks(self, name: str) -> bool:
        """Then the pattern of a sparse matrix may be another beside the point."""
        graph = prepared(self._request, twice=True) if name == "sparse_hessian" else self._graph
        has_branches = name.startswith("sparse") and any(type(x) is If for x in walk(graph.nodes))
        return has_branches and without(graph, "at_kink").nodes != graph.nodes

    def functions(self, names: Collection[str]) -> list[str]:
        """A running program asks for each part when it first calls it."""
        methods = [name for name in MATRICES if name in names]
        called = {x for name in methods for x in MATRICES[name] if not self._request.is_running}
        parts = [x for x in PARTS if (x in names or x in called) and self._exists(x)]
        acting, refusing = any(map(acts, applications(self._graph))), may_refuse(self._graph)
        found = [
            self._writer.matrix(x, self._exists, acting, refusing, self._branches_at_kinks(x))
            for x in methods
        ]
        return [*found, *map(self._part, parts)]
