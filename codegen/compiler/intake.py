"""How a compiled function takes its arguments in, and what their types then are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from ..ir import shapes, types
from ..ir.external import External
from ..ir.graph import Apply, Block, Node, Var, applications
from ..ir.python_types import may_make_foreign
from ..ir.types import DType, Holds, Is, Type
from ..support.foreign import columns_of, without_labels
from ..support.functions import as_operand
from ..support.trees import as_tree, require_plain_items
from .argument_types import TABLE, is_plain_pattern, shape_of, type_of
from .meetings import Meetings, place_of
from .requests import Request
from .roles import Role, ambiguous_parameters
from .signatures import kind_of


@dataclass(frozen=True)
class _Step:
    """A line that gives these parameters new values, of these types, or else only checks them."""

    template: str
    places: Sequence[int]
    gives: Sequence[Type] = ()


@dataclass
class Intake:
    """`given` are the types of the parameters and the constants, and `taken` those after `steps`."""

    graph: Block
    given: list[Type]
    taken: list[Type]
    steps: list[_Step] = field(default_factory=list)
    has_tables: bool = False

    def add(self, step: _Step) -> None:
        self.steps.append(step)
        for place, known in zip(step.places, step.gives, strict=False):
            self.taken[place] = known

    def before(self, block: Block) -> Block:
        """A graph that takes the converted arguments, as one that takes the caller's."""
        params, nodes = list(block.params), list[Node]()
        for step in reversed(self.steps):
            results = tuple(params[place] for place in step.places) if step.gives else (Var(),)
            for place in step.places if step.gives else ():
                params[place] = params[place].twin()
            found = (
                step.gives[0] if len(step.gives) == 1 else Type(Is.TUPLE, items=tuple(step.gives))
            )
            op = External(
                template=step.template,
                results=len(results),
                effect=True,
                discrete=True,
                is_statement=step.template.startswith("raise "),
                gives=lambda _, found=found: found,  # type: ignore[misc]
            )
            nodes.append(Apply(op, tuple(params[place] for place in step.places), results))
        return Block(tuple(params), (*reversed(nodes), *block.nodes), block.results)


def _call(function: Callable[..., Any], label: str, *more: Any, **options: bool) -> str:
    words = [repr(label), "_0", *map(repr, more), *(f"{k}={x}" for k, x in options.items())]
    return f"{function.__name__}({', '.join(words)})"


class _Planner:
    def __init__(self, request: Request, graph: Block, roles: dict[str, Role]) -> None:
        self._request, self._roles, self._name = request, roles, request.reading.name
        self._parameters = request.reading.parameters
        self._inputs = [x for x in graph.params[: len(self._parameters)] if x.name in request.wrt]
        self._ambiguous = ambiguous_parameters(request.reading)
        constants = [
            _of_constant(x, request.is_running, var.name)
            for x, var in zip(request.captured, graph.params[len(self._parameters) :], strict=True)
        ]
        if request.samples is None:
            given = [
                types.UNKNOWN if x.name in request.wrt else types.ANYTHING for x in self._parameters
            ]
        else:
            given = [
                type_of(kind_of(x), y.name)
                for x, y in zip(request.samples, self._parameters, strict=True)
            ]
        self.intake = Intake(graph, [*given, *constants], [*given, *constants])

    def _meetings(self) -> Meetings:
        return Meetings(self.intake.graph, self._inputs, self.intake.taken)

    def _conversion(self, place: int, met: Meetings) -> partial[Any] | None:
        """The support function that takes a parameter in."""
        name, param = self._parameters[place].name, self.intake.graph.params[place]
        role, node = self._roles.get(name), met.first_met(param)
        label = f"{self._name}{place_of(node and node.position)}: {name}"
        options = {"real": False} if self._request.takes_complex else {}
        lists = {"lists": False} if name in self._ambiguous else {}
        match role:
            case Role.ARRAY:
                return partial(as_operand, label, floats=True, **lists, **options)
            case Role.TREE:
                return partial(as_tree, label, **lists, **options)
            case Role.DENSE | Role.FACTOR:
                sparse = {"sparse": True} if role is Role.FACTOR else {}
                return partial(as_operand, label, **lists, **sparse, **options)
        if self._request.samples is not None or not (node or (role and not options)):
            return None
        sparse = {"sparse": True} if role is not Role.HOLDS_DENSE else {}
        return partial(
            require_plain_items, label, **(sparse if node else {"tables": True}), **options
        )

    def _general_type(self, place: int, call: partial[Any]) -> Type:
        parameter = self._parameters[place]
        if call.func is not as_operand:
            return types.ANYTHING if "tables" in call.keywords else types.UNKNOWN
        shape, absent = (
            shape_of(self._request.shapes.get(parameter.name)),
            Is.NONE * parameter.may_be_none,
        )
        dtype = DType(
            Holds.FLOAT if "floats" in call.keywords else Holds.ANY, frozenset([parameter.name])
        )
        if "sparse" in call.keywords:
            return Type(Is.ARRAY | Is.FOREIGN | absent, dtype, shape, keys=types.SPARSE)
        return Type((Is.ARRAY if shape and shape.sizes else Is.NUMERIC) | absent, dtype, shape)

    def _without_labels(self, places: Sequence[int]) -> str:
        return (
            f"without_labels({self._name!r}, {', '.join(f'_{i}' for i in range(len(places)))})"
            + "[0]" * (len(places) == 1)
        )

    def general(self) -> None:
        met, params = self._meetings(), self.intake.graph.params
        calls = {place: self._conversion(place, met) for place in range(len(self._parameters))}
        arrays = (place for place, call in calls.items() if call and call.func is as_operand)
        if blind := [place for place in arrays if met.is_blind_to_labels([params[place]])]:
            self.intake.add(
                _Step(self._without_labels(blind), blind, [types.ANYTHING] * len(blind))
            )
        for place, call in calls.items():
            if call:
                text = _call(call.func, *call.args, **call.keywords)
                self.intake.add(_Step(text, [place], [self._general_type(place, call)]))

    def _take(
        self, template: str, places: Sequence[int], samples: list[Any], found: Sequence[Any]
    ) -> None:
        """Arguments of the same kinds as the samples come out as the same kinds too."""
        for place, value in zip(places, found, strict=True):
            samples[place] = value
        known = [type_of(kind_of(samples[i]), self._parameters[i].name) for i in places]
        self.intake.add(_Step(template, places, known))

    def _tables(self, samples: list[Any]) -> None:
        met, params = self._meetings(), self.intake.graph.params
        tables = [i for i in range(len(samples)) if self.intake.taken[i].keys == TABLE]
        tables = [i for i in tables if params[i] in self._inputs or met.first_met(params[i])]
        columns = met.columns(params[tables[0]]) if len(tables) == 1 else None
        if columns and samples[tables[0]].ndim == 2:
            keys = dict.fromkeys(getattr(node.args[1], "value", "") for node in columns)
            if met.is_blind_to_labels([node.results[0] for node in columns]):
                found = columns_of(self._name, samples[tables[0]], *keys)
                self._take(_call(columns_of, self._name, *keys), tables, samples, [found])
        elif tables and met.is_blind_to_labels([params[place] for place in tables]):
            arrays = without_labels(self._name, *(samples[place] for place in tables))
            self._take(self._without_labels(tables), tables, samples, arrays)
        self.intake.has_tables = bool(self.intake.steps)

    def specialised(self, samples: list[Any]) -> None:
        if any(known.keys == TABLE for known in self.intake.taken):
            self._tables(samples)
        met = self._meetings()
        for place, parameter in enumerate(self._parameters):
            call, known = self._conversion(place, met), self.intake.taken[place]
            if call and (known.keys != TABLE or parameter.name in self._request.wrt):
                value = call(samples[place])
                if value is not samples[place] and not (
                    type(value) is float and known.dtype.holds == Holds.FLOAT
                ):
                    self._take(
                        _call(call.func, *call.args, **call.keywords), [place], samples, [value]
                    )

    def checking_shapes(self) -> None:
        patterns = self._request.shapes
        places = [i for i, x in enumerate(self._parameters) if x.name in patterns]
        names = [self._parameters[place].name for place in places]
        arrays = "".join(f", {name}=_{i}" for i, name in enumerate(names))
        self.intake.add(
            _Step(
                f"check_shapes({self._name!r}, {tuple(map(patterns.get, names))!r}{arrays})", places
            )
        )
        for place, name in zip(places, names, strict=True):
            known, shape = self.intake.taken[place], shape_of(patterns[name])
            if self._request.samples is not None and shape and known.rank == len(shape.sizes):
                self.intake.taken[place] = known = known._replace(shape=shape)
                if place not in {
                    x for step in self.intake.steps if step.gives for x in step.places
                }:
                    self.intake.given[place] = known

    def lean(self) -> None:
        """A few lines of NumPy, for arrays of declared shapes."""
        request, intake = self._request, self.intake
        places = [i for i, x in enumerate(self._parameters) if x.name in request.shapes]
        names = [self._parameters[place].name for place in places]
        given = ", ".join(f"_{i}" for i in range(len(places))) + "," * (len(places) == 1)
        lists = " or isinstance(x, list)" * any(name in self._ambiguous for name in names)
        test = f"any(getattr(x, '__array_priority__', 0) > 0{lists} for x in ({given}))"
        intake.add(
            _Step(
                f"raise TypeError({f'{self._name}: takes plain arrays; convert with np.asarray'!r}) if {test} else None",
                places,
            )
        )
        for place, name in zip(places, names, strict=True):
            shape, floats = shape_of(request.shapes[name]), name in request.wrt
            dtype = DType(Holds.FLOAT if floats else Holds.ANY, frozenset([name]))
            if shape and shape.sizes:
                text = (
                    "np.asarray(_0, np.result_type(np.asarray(_0), 0.0))"
                    if floats
                    else "np.asarray(_0)"
                )
                intake.add(_Step(text, [place], [Type(Is.ARRAY, dtype, shape)]))
            else:  # a Python number stays one, and so leaves float32 as it is
                kind = Is.NUMBER | Is.SCALAR if floats else Is.NUMERIC
                intake.add(
                    _Step("_0 * 1.0" if floats else "_0", [place], [Type(kind, dtype, shape)])
                )
        if not request.takes_complex:
            message = f"{self._name}: takes real numbers"
            intake.add(
                _Step(
                    f"raise TypeError({message!r}) if np.result_type({given}).kind not in 'biuf' else None",
                    places,
                )
            )
        patterns = [request.shapes[name].split() for name in names]
        message = f"{self._name}: needs {described_shapes(request)}"
        intake.add(
            _Step(f"raise ValueError({message!r}) if {_shapes_differ(patterns)} else None", places)
        )


def _shapes_differ(patterns: Sequence[Sequence[str]]) -> str:
    tests, sizes = [], dict[str, str]()
    for i, words in sorted(enumerate(patterns), key=lambda x: -len(x[1])):
        known = [word if word.isdigit() else sizes.get(word) for word in words]
        if words and None not in known:
            tests.append(f"_{i}.shape != ({''.join(f'{x}, ' for x in known)})")
            continue
        tests.append(f"_{i}.ndim != {len(words)}" if words else f"np.ndim(_{i})")
        for axis, word in enumerate(words):
            own = f"_{i}.shape[{axis}]" if axis else f"len(_{i})"
            size = word if word.isdigit() else sizes.setdefault(word, own)
            tests += [f"{own} != {size}"] * (size != own)
    return " or ".join(tests)


def described_shapes(request: Request) -> str:
    named = (
        (x.name, request.shapes[x.name].split())
        for x in request.reading.parameters
        if x.name in request.shapes
    )
    return ", ".join(
        f"{name} ({', '.join(words)}{',' * (len(words) == 1)})" for name, words in named
    )


def _of_constant(value: Any, is_running: bool, name: str) -> Type:
    known = type_of(kind_of(value), name)
    is_fixed = known.is_(Is.ARRAY) and not is_running
    return (
        known._replace(shape=shapes.Shape(tuple(map(shapes.size_of, value.shape))))
        if is_fixed
        else known
    )


def is_lean(request: Request, roles: dict[str, Role]) -> bool:
    """Whether a few plain checks do: only some functions are asked for, and all shapes are given."""
    optional = (x.name for x in request.reading.parameters if x.may_be_none)
    has_all = roles.keys() <= request.shapes.keys() and request.shapes.keys().isdisjoint(optional)
    return request.is_brief and has_all and all(map(is_plain_pattern, request.shapes.values()))


def plan_intake(request: Request, graph: Block, roles: dict[str, Role]) -> Intake:
    planner = _Planner(request, graph, roles)
    if is_lean(request, roles):
        planner.lean()
    else:
        if request.samples is None:
            planner.general()
        else:
            planner.specialised([*request.samples])
        if request.shapes:
            planner.checking_shapes()
    intake = planner.intake
    has_lists = any(x.may_be(Is.CONTAINER) for x in intake.taken)
    if (
        has_lists
        or any(map(types.may_hold_foreign, intake.taken))
        or any(
            may_make_foreign(x.op) or getattr(x.op, "display", None) for x in applications(graph)
        )
    ):
        intake.graph = planner._meetings().guarded(not request.takes_complex)
    return intake
