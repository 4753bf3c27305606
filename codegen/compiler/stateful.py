"""`vjpgen.Function`: a compiled function by names, over minibatches of sequences."""

from __future__ import annotations

import copy
import inspect
import threading
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from ..errors import CompileError, UserError, suggestion
from ..frontend.outside import Outside
from ..frontend.reader import Reading
from ..support.trees import all_items
from .building import building
from .loading import load_source
from .minibatches import Arguments, Minibatch, split
from .pickling import from_bytes, to_bytes
from .plans import Plan, make_plan
from .requests import check_names, proved_reading
from .watching import Watched


@dataclass(frozen=True, eq=False, repr=False)
class State:
    """What a `forward` kept for its `backward`."""

    owner: Function
    plan: Plan
    batch: Minibatch
    pullbacks: list[Callable[..., Any]]


def _chosen(what: str, asked: Iterable[str] | str, known: Collection[str]) -> tuple[str, ...]:
    names = tuple(dict.fromkeys([asked] if isinstance(asked, str) else asked))
    for name in names:
        if name not in known:
            hint = suggestion(str(name), known) or f"; choose from {', '.join(known) or 'nothing'}"
            raise ValueError(f"{name!r} is not {what}{hint}")
    return names


def _kinds(value: Any) -> set[str]:
    """The kinds of dtype in an argument. What is sparse is a constant."""
    found = (x for x in all_items(value) if not hasattr(x, "tocsr"))
    return {
        np.asarray(x).dtype.kind if np.isscalar(x) or hasattr(x, "dtype") else "O" for x in found
    }


def _refuse_blocked(plan: Plan, roots: Sequence[str], wrt: Sequence[str]) -> None:
    for error in (plan.blocked[root][x] for root in roots for x in wrt if x in plan.blocked[root]):
        raise CompileError(error.message, error.position)


class _Plans:
    """The code for one state of the function's globals."""

    def __init__(self, reading: Reading, constants: Sequence[Any]) -> None:
        self.reading, self._constants = reading, constants
        self._plans: dict[Any, Plan] = {}
        self._loaded: dict[Any, dict[str, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        with building():
            return _unpickled, (to_bytes(self.reading), self._constants)

    def with_constants(self, values: Sequence[Any]) -> Self:
        other = type(self)(self.reading, values)
        other._plans = self._plans
        return other

    def get(self, *key: Any) -> tuple[Plan, dict[str, Any]]:
        if key not in self._loaded:
            with building():
                plan = self._plans.get(key) or make_plan(self.reading, self._constants, *key)
                constants = dict(zip(plan.constants, self._constants, strict=True))
                self._plans[key], self._loaded[key] = plan, load_source(plan.source, constants)
        return self._plans[key], self._loaded[key]


def _unpickled(reading: bytes, constants: Sequence[Any]) -> _Plans:
    return _Plans(from_bytes(reading), constants)


def _read(function: Callable[..., Any], live: frozenset[str]) -> tuple[_Plans, Outside]:
    reading, outside = proved_reading(function, live)
    if reading.container is None:
        reading = replace(reading, container=dict, labels=("out",))
    if reading.container is not dict or not all(isinstance(x, str) for x in reading.labels):
        message = f"{reading.name} must return a dict whose keys are written out as strings"
        raise UserError(message, reading.position)
    return _Plans(reading, outside.values), outside


class Function:
    """A function that returns a dict of outputs, with a `forward` and a `backward` by names.

    Each input in `sequences` takes a list of arrays, and the function runs once for each.
    `carry` maps an input to the output that a continued sequence takes it from.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        sequences: Iterable[str] = (),
        carry: Mapping[str, str] | None = None,
        *,
        allow_unused: bool = False,
    ) -> None:
        self._sequences = (sequences,) if isinstance(sequences, str) else tuple(sequences)
        self._carry = dict(carry or {})
        with building():
            self._plans = Watched(partial(_read, function))
            reading = self._reading
            check_names(reading, "sequences", self._sequences)
            check_names(reading, "carry", self._carry)
        _chosen(f"an output of {reading.name}", self._carry.values(), reading.labels)
        if self._carry and not self._sequences:
            raise ValueError("carry needs `sequences`, whose slots hold what is carried")
        self._allow_unused = allow_unused
        self._endings: dict[int, Arguments] = {}  # what the last sequence in each slot left
        self._lock = threading.Lock()

    @property
    def _reading(self) -> Reading:
        return self._plans.current().reading

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    def _arguments(self, given: Any) -> Arguments:
        parameters = self._reading.parameters
        names = [x.name for x in parameters]
        required = [x.name for x in parameters if x.default is None] or names[:1]
        if not isinstance(given, Mapping):
            if len(required) != 1:
                raise TypeError(f"pass a dict of the arguments {', '.join(required)}")
            return {required[0]: given}
        _chosen(f"a parameter of {self._reading.name}", given, names)
        return dict(given)

    def _run(
        self,
        batch: Minibatch,
        outputs: tuple[str, ...],
        kept: tuple[str, ...],
        also: Collection[str],
    ) -> tuple[State, list[dict[str, Any]]]:
        """Gradients are prepared for the inputs that hold floats, and for those in `also`."""
        parameters, samples = self._reading.parameters, batch.calls or [batch.given]
        kinds = {x.name: _kinds([call.get(x.name) for call in samples]) for x in parameters}
        inputs = tuple(name for name, found in kinds.items() if found & {"f", "c"} or name in also)
        is_complex = any("c" in found for found in kinds.values())
        plan, module = self._plans.current().get(outputs, kept, inputs * bool(kept), is_complex)
        only = [x.name for x in parameters if x.kind is inspect.Parameter.POSITIONAL_ONLY]
        results, pullbacks = [], list[Callable[..., Any]]()
        for call in batch.calls:
            missing = [x.name for x in parameters if x.default is None and x.name not in call]
            if lacking := [name for name in missing if name in plan.reads]:
                raise ValueError(f"{self._reading.name} needs the argument {', '.join(lacking)}")
            named = {**dict.fromkeys(missing), **call}
            args = [named.pop(name) for name in only if name in named]
            found = module["_vjp" if plan.wrt else "forward"](*args, **named)
            results.append(found[0] if plan.wrt else found)
            pullbacks += found[1:] if plan.wrt else ()
        return State(self, plan, batch, pullbacks), results

    def forward(
        self,
        arguments: Any,
        outputs: Iterable[str] | None = None,
        keep_for_backward: Iterable[str] | None = None,
        *,
        sequence_starts: Sequence[bool] | None = None,
    ) -> tuple[State | None, dict[str, Any]]:
        """Compute these outputs, by default all. The state is None if nothing is kept."""
        labels, what = self._reading.labels, f"an output of {self._reading.name}"
        asked = labels if outputs is None else _chosen(what, outputs, labels)
        kept = _chosen(what, keep_for_backward or (), labels)
        needed = tuple(x for x in labels if x in (*asked, *kept, *self._carry.values()))
        given = self._arguments(arguments)
        with self._lock if self._carry else nullcontext():
            endings = self._endings if self._carry else None
            batch = split(given, self._sequences, sequence_starts, endings)
            state, results = self._run(batch, needed, tuple(x for x in labels if x in kept), ())
            for slot, result in enumerate(results if self._carry else ()):
                self._endings[slot] = copy.deepcopy({x: result[y] for x, y in self._carry.items()})
        found = {x: [y[x] for y in results] if self._sequences else results[0][x] for x in asked}
        return state if kept else None, found

    def backward(
        self, state: State | None, root_gradients: Any, variables: Iterable[str] | None = None
    ) -> dict[str, Any]:
        """The gradients of these inputs; by default, of all floating ones that have one."""
        if state is None:
            raise ValueError("the state is None: name outputs in forward's keep_for_backward")
        if not isinstance(state, State) or state.owner is not self:
            raise TypeError("the state must be one that this Function's forward returned")
        plan, batch = state.plan, state.batch
        if not isinstance(root_gradients, Mapping):
            if len(plan.sources) != 1:
                raise TypeError(f"pass a dict with gradients among {', '.join(plan.sources)}")
            root_gradients = dict.fromkeys(plan.sources, root_gradients)
        roots = _chosen("an output that forward kept", root_gradients, plan.sources)
        known = [x.name for x in self._reading.parameters]
        usual = [x for x in known if any(x in plan.sources[root] for root in roots)]
        wrt = _chosen(
            f"a parameter of {self._reading.name}", usual if variables is None else variables, known
        )
        if absent := [name for name in wrt if any(name not in call for call in batch.calls)]:
            raise ValueError(f"pass {', '.join(absent)} to forward, to get a gradient for it")
        if any(
            name not in plan.wrt for name in wrt if name in usual or name not in plan.candidates
        ):
            state = self._again(state, roots, wrt)
        self._check_request(state.plan, roots, wrt)
        reached = tuple(name for name in wrt if name in state.plan.wrt)
        shares = {root: batch.shares(root, root_gradients[root]) for root in roots}
        slots = [state.plan.wrt.index(name) for name in reached]
        found = [
            pullback({root: shares[root][i] for root in roots}, reached)
            for i, pullback in enumerate(state.pullbacks if reached else ())
        ]
        return {
            name: batch.gradient(
                name, [x[slots[reached.index(name)]] for x in found] if name in reached else None
            )
            for name in wrt
        }

    def _again(self, state: State, roots: tuple[str, ...], wrt: Sequence[str]) -> State:
        """Run the forward once more, for an input that it took for a constant.

        That is one of integers, or one from which another kept output has no gradient.
        """
        plan = state.plan
        _refuse_blocked(plan, roots, wrt)
        for name in (name for name in wrt if name not in plan.candidates):
            if not _kinds([call[name] for call in state.batch.calls]) & {"b", "i", "u"}:
                raise ValueError(f"{name} is a constant: only dense numbers have a gradient")
        if plan.draws:
            raise ValueError(
                "this would draw other random numbers; pass floats for what needs a gradient, "
                "and keep only outputs that have one"
            )
        return self._run(state.batch, plan.outputs, roots, wrt)[0]

    def _check_request(self, plan: Plan, roots: Sequence[str], wrt: Sequence[str]) -> None:
        _refuse_blocked(plan, roots, wrt)
        unused = [x for x in wrt if not any(x in plan.sources[root] for root in roots)]
        unmoved = [root for root in roots if not set(wrt) & set(plan.sources[root])]
        if (unused or unmoved) and not self._allow_unused:
            outputs, inputs = (roots, unused) if unused else (unmoved, wrt or ["any input"])
            raise ValueError(
                f"{', '.join(outputs) or 'nothing'} does not depend differentiably on "
                f"{', '.join(inputs)}; leave it out, or pass allow_unused=True to get zeros"
            )
