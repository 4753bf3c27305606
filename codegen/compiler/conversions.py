"""Plans how each argument is converted and checked, from its use and from what is known of it."""

import ast
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..frontend.arguments import has_objects
from ..ir import shapes, types
from ..ir.argument_types import TABLE, shape_of, type_of
from ..ir.graph import Block, Const, applications
from ..ir.kinds import kind_of
from ..ir.python_types import may_make_foreign
from ..ir.types import DType, Holds, Is, Type
from ..support.foreign import columns_of, without_labels
from ..support.functions import as_operand
from ..support.records import with_records
from ..support.trees import as_tree, require_plain_items, require_real_items
from ..targets.request import Request
from .declared import is_declared, take_declared
from .intake import Intake
from .labels import column_reads, is_blind_to_labels, meet
from .meetings import Meetings, place_of, spelt_without_labels
from .roles import Role, ambiguous_parameters


def _spelt(function: Callable[..., Any], label: str, *more: Any, **options: bool) -> str:
    words = [repr(label), "_0", *map(repr, more), *(f"{k}={x}" for k, x in options.items())]
    return f"{function.__name__}({', '.join(words)})"


def _without_labels(name: str, count: int) -> str:
    return spelt_without_labels(name, count) + "[0]" * (count == 1)


def _given_types(request: Request, graph: Block) -> list[Type]:
    names = [param.name for param in graph.params]
    count, wrt = len(request.reading.parameters), request.wrt
    if request.samples is None:
        found = [types.UNKNOWN if name in wrt else types.ANYTHING for name in names[:count]]
    else:
        found = [*map(type_of, request.samples, names)]
    for value, name in zip(request.captured, names[count:], strict=True):
        known = type_of(value, name)
        if known.is_(Is.ARRAY) and not request.is_running:
            known = known._replace(shape=shapes.Shape(tuple(map(shapes.size_of, value.shape))))
        found.append(known)
    return found


class _Planner:
    def __init__(self, request: Request, graph: Block, roles: dict[str, Role]) -> None:
        self._request, self._roles, self._name = request, roles, request.reading.name
        self._names = [parameter.name for parameter in request.reading.parameters]
        self._params = graph.params  # with the constants
        self._inputs = [x for x in graph.params[: len(self._names)] if x.name in request.wrt]
        self._samples = [*(request.samples or [None] * len(self._names)), *request.captured]
        given = _given_types(request, graph)
        self.intake = Intake(graph, given, [*given])
        has_lists = request.samples and any(x.is_(Is.CONTAINER | Is.RANGE) for x in given)
        self.ambiguous = ambiguous_parameters(graph, self.meetings() if has_lists else None)

    def meetings(self) -> Meetings:
        return Meetings(self.intake.graph, self._inputs, self.intake.taken)

    def _conversion(self, place: int, met: Meetings | None) -> partial[Any] | None:
        """The support function that takes a parameter in."""
        name, role = self._names[place], self._roles.get(self._names[place])
        node = met.first_met(self._params[place]) if met else None
        label = f"{self._name}{place_of(node.position if node else None)}: {name}"
        real = {"real": False} if self._request.takes_complex else {}
        options = real | ({"lists": False} if name in self.ambiguous else {})
        sparse = {"sparse": True} if role in (Role.FACTOR, Role.OTHER, None) else {}
        match role:
            case Role.ARRAY:
                return partial(as_operand, label, floats=True, **options)
            case Role.TREE:
                return partial(as_tree, label, **options)
            case Role.DENSE | Role.FACTOR:
                return partial(as_operand, label, **sparse, **options)
        if self._request.samples is not None:
            return None
        if node:
            return partial(require_plain_items, label, **sparse, **real)
        return partial(require_real_items, label) if role and not real else None

    def _general_type(self, place: int, call: partial[Any]) -> Type:
        if call.func is not as_operand:
            return types.ANYTHING if call.func is require_real_items else types.UNKNOWN
        parameter = self._request.reading.parameters[place]
        shape = shape_of(self._request.shapes.get(parameter.name))
        holds = Holds.FLOAT if "floats" in call.keywords else Holds.ANY
        dtype, absent = DType(holds, frozenset([parameter.name])), Is.NONE * parameter.may_be_none
        if "sparse" in call.keywords:
            return Type(Is.ARRAY | Is.FOREIGN | absent, dtype, shape, keys=types.SPARSE)
        return Type((Is.ARRAY if shape and shape.sizes else Is.NUMERIC) | absent, dtype, shape)

    def general(self) -> None:
        self._tables()
        for place in self._trees() if self._request.reading.reads_fields else ():
            self.intake.convert("with_records(_0)", [place], [self.intake.taken[place]])
        met, params = self.meetings(), self._params
        found = {place: self._conversion(place, met) for place in range(len(self._names))}
        calls = {place: call for place, call in found.items() if call}
        tables = (i for i, call in calls.items() if call.func is not require_real_items)
        blind = [i for i in tables if is_blind_to_labels(met, [params[i]])]
        unmet = [i for i in found if not found[i] or calls[i].func is require_real_items]
        # Once they are arrays, these would no longer be aligned with the others.
        for i in unmet if blind else ():
            if meet(met, [params[i]], [params[place] for place in blind]):
                blind += [i] * is_blind_to_labels(met, [params[i]])
                calls[i] = partial(
                    require_plain_items,
                    f"{self._name}: {self._names[i]}",
                    sparse=True,
                    real=not self._request.takes_complex,
                )
        if blind:
            self.intake.ask_for_tables(blind)
            template = _without_labels(self._name, len(blind))
            self.intake.convert(template, blind, [types.ANYTHING] * len(blind))
        for place, call in calls.items():
            text = _spelt(call.func, *call.args, **call.keywords)
            self.intake.convert(text, [place], [self._general_type(place, call)])

    def _take(self, template: str, places: Sequence[int], found: Sequence[Any]) -> None:
        """Arguments of the same kinds as the samples come out as the same kinds too."""
        for place, value in zip(places, found, strict=True):
            self._samples[place] = value
        known = [type_of(self._samples[i], self._params[i].name) for i in places]
        self.intake.convert(template, places, known)

    def _tables(self) -> None:
        """Those that are at hand, if the function would compute the same on arrays."""
        if not (places := [i for i, known in enumerate(self.intake.taken) if known.keys == TABLE]):
            return
        met, params = self.meetings(), self._params
        places = [i for i in places if params[i] in self._inputs or met.first_met(params[i])]
        tables = [self._samples[place] for place in places]
        is_frame = len(tables) == 1 and tables[0].ndim == 2
        if is_frame and (columns := column_reads(met.graph, params[places[0]])):
            if is_blind_to_labels(met, columns, alone=True):
                keys = dict.fromkeys(columns.values())
                found = columns_of(self._name, *tables, *keys)
                self._take(_spelt(columns_of, self._name, *keys), places, [found])
        elif places and is_blind_to_labels(met, [params[i] for i in places], alone=True):
            arrays = without_labels(self._name, *tables)
            self._take(_without_labels(self._name, len(places)), places, arrays)
        self.intake.has_tables = Const(bool(self.intake.converted))

    def _trees(self) -> list[int]:
        return [i for i, name in enumerate(self._names) if self._roles.get(name) is Role.TREE]

    def specialised(self) -> None:
        for place in (i for i in self._trees() if has_objects(self._samples[i])):
            self._take("with_records(_0)", [place], [with_records(self._samples[place])])
        self._tables()
        taken = self.intake.taken
        met = self.meetings() if any(map(types.may_hold_foreign, taken)) else None
        for place, (name, sample) in enumerate(zip(self._names, self._samples, strict=False)):
            call = self._conversion(place, met)
            if call and (taken[place].keys != TABLE or name in self._request.wrt):
                value = call(sample)
                if kind_of(value) != kind_of(sample):
                    self._take(_spelt(call.func, *call.args, **call.keywords), [place], [value])

    def checking_shapes(self) -> None:
        patterns, intake = self._request.shapes, self.intake
        names = {i: name for i, name in enumerate(self._names) if name in patterns}
        arrays = "".join(f", {name}=_{i}" for i, name in enumerate(names.values()))
        wanted = tuple(map(patterns.get, names.values()))
        intake.check(f"check_shapes({self._name!r}, {wanted!r}{arrays})", [*names])
        for place, name in names.items():
            known, shape = intake.taken[place], shape_of(patterns[name])
            if self._request.samples is not None and shape and known.rank == len(shape.sizes):
                # Only from here on, or the types would prove the check and fold it away.
                intake.convert("_0", [place], [known._replace(shape=shape)])


def plan_intake(request: Request, graph: Block, roles: dict[str, Role]) -> Intake:
    planner = _Planner(request, graph, roles)
    intake = planner.intake
    if is_declared(request, roles):
        intake.is_declared = True
        take_declared(intake, request, planner.ambiguous)
    else:
        planner.general() if request.samples is None else planner.specialised()
        planner.checking_shapes() if request.shapes else None
    operations = {node.op for node in applications(graph)}
    makes_others = (
        may_make_foreign(op) or getattr(op, "display", None) is ast.List for op in operations
    )
    if any(x.may_be(Is.CONTAINER | Is.FOREIGN) for x in intake.taken) or any(makes_others):
        met = planner.meetings()
        # What the function selects from a table is converted where a gradient meets it.
        operands = met.foreign_operands() if any(x.keys == TABLE for x in intake.taken) else []
        at_top = {*graph.params, *(x for node in graph.nodes for x in node.results)}
        is_data = at_top.issuperset(operands) and not met.is_active(operands)
        if operands and is_data and is_blind_to_labels(met, operands, alone=True):
            met.unlabelled, intake.has_tables = operands, Const(True)
        intake.graph = met.guarded(not request.takes_complex)
    return intake
