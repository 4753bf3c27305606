"""A call of a module as the frameworks see one: a flat list of arrays in, and one out."""

import copy
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..support.arrays import Array
from . import chance
from .trees import Path, at, leaves, mapped

Pullback = Callable[[Sequence[Array | None]], list[Array]]


def _code(function: Any) -> str:
    """Without its source, a function is taken to do the worst."""
    try:
        return re.sub(r"(?m)^ *#.*", "", inspect.getsource(function))
    except OSError:
        return "while random.random()"


def _is_data(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "copy")


class Wrapped:
    """A generated module, a compiled file, or what `vjpgen.compile` returns."""

    def __init__(self, module: Any) -> None:
        namespace = getattr(module, "_module", None) or getattr(module, "__dict__", {})
        self.module = module
        if op := namespace.get("_OP"):
            self.name, self.inputs = op.name, [name.lstrip("*") for name in op._inputs]
            # Whether a lone tangent is passed in a tuple. That of a list is the list.
            self.always_tuple = op._always_tuple and type(op).__name__ != "ListOp"
        elif wrt := namespace.get("_WRT"):
            self.name, self.always_tuple = namespace["_NAME"], isinstance(wrt, tuple)
            self.inputs = [*wrt] if self.always_tuple else [wrt]
        else:
            raise TypeError(
                f"expected a module that vjpgen wrote, not {module!r}; a compiled file needs vjp, "
                "and one from an earlier version must be compiled again"
            )
        self.signature = inspect.signature(namespace["forward"])
        if inside := [name for name in self.inputs if name not in self.signature.parameters]:
            raise TypeError(
                f"{self.name} takes {inside[0]} inside a tuple; "
                "compile a function that takes it alone, and wrap that"
            )
        self._doc = namespace.get("__doc__")
        # A rule's output follows from its arguments and seeds. A function may read other state.
        self.is_rule = bool(op)
        parameters = self.signature.parameters.values()
        self.seeds = {
            x.name: x.default for x in parameters if op and "Generator" in str(x.annotation)
        }
        code = "" if op else _code(namespace["forward"])
        self.may_draw, self.may_hang = chance.may_draw(code), bool(re.search(r"\bwhile\b", code))

    def as_function(self, apply: Callable[["Wrapped", dict[str, Any]], Any]) -> Callable[..., Any]:
        def op(*args: Any, **keywords: Any) -> Any:
            try:
                arguments = self.signature.bind(*args, **keywords).arguments
            except TypeError as error:
                raise TypeError(f"{self.name}: {error}") from None
            return apply(self, dict(arguments))

        parameters = [x.replace(annotation=x.empty) for x in self.signature.parameters.values()]
        vars(op)["__signature__"] = inspect.Signature(parameters)
        op.__name__ = op.__qualname__ = self.name
        op.__doc__ = self._doc
        return op


@dataclass(eq=False)
class Call:
    """The arguments of one call, less the framework's arrays, which are at `paths`.

    Each method takes those as NumPy's, in that order. `active` are the positions among them of
    those that are differentiated. The first output that is seen settles `outputs`, their form.
    """

    op: Wrapped
    arguments: dict[str, Any]
    paths: list[Path]
    outputs: Any = None
    _seeded: dict[Path, Callable[[Array], Any]] = field(default_factory=dict)
    _generators: dict[Path, Any] = field(default_factory=dict)  # as they were before the call
    _has_run: bool = False

    @classmethod
    def split(
        cls,
        op: Wrapped,
        arguments: dict[str, Any],
        is_array: Callable[[Any], bool],
        draw: Callable[[Any], Any],
        is_traced: Callable[[], bool],
    ) -> tuple["Call", list[Any]]:
        """`draw` makes an array of the next seed of a generator, or of None.

        The framework then hands that seed to the derivatives, and draws it anew in each run.
        """
        call, arrays = cls(op, op.seeds | arguments, []), {}
        for path, x in leaves(call.arguments).items():
            if is_array(x):
                arrays[path] = x
            elif path[0] in op.seeds and (x is None or isinstance(x, np.random.Generator)):
                arrays[path], call._seeded[path] = draw(x), chance.as_integer
            elif chance.is_generator(x) and is_traced():
                arrays[path], call._seeded[path] = draw(x), chance.generator_maker(x)
            elif chance.is_generator(x):
                call._generators[path] = x
        call.arguments = mapped(lambda path, x: 0 if path in arrays else x, call.arguments)
        call.paths, call._generators = list(arrays), copy.deepcopy(call._generators)
        return call, list(arrays.values())

    def copy_data(self) -> None:
        """For a call that runs again later: the framework watches only its own arrays."""
        self.arguments = mapped(lambda _, x: x.copy() if _is_data(x) else x, self.arguments)

    def refuse_params(self, active: Sequence[int], remedy: str) -> None:
        for name in (self.paths[index][0] for index in active):
            if name not in self.op.inputs:
                raise ValueError(
                    f"{self.op.name} has no gradient for {name}, only for "
                    f"{', '.join(self.op.inputs)}; {remedy}"
                )

    def joined(self, outputs: Sequence[Any]) -> Any:
        """Flat outputs in the form that the module gives them."""
        waiting = iter(outputs)
        return mapped(lambda path, x: x and next(waiting), self.outputs)

    def _flat(self, out: Any) -> list[Array]:
        form = mapped(lambda path, x: None if x is None else True, out)
        if self.outputs is None:
            self.outputs = form
        elif form != self.outputs:
            raise ValueError(
                f"{self.op.name}: the outputs are not those that were traced. Their number "
                "depends on the values, so make them static, or call the op without tracing"
            )
        return [np.asarray(x) for x in leaves(out).values() if x is not None]

    def _filled(self, values: Sequence[Any]) -> dict[str, Any]:
        given = copy.deepcopy(self._generators) if self._has_run else {}
        for path, x in zip(self.paths, values, strict=True):
            if path in self._seeded:
                x = self._seeded[path](x)
            elif isinstance(x, np.ndarray) and not x.ndim and x.dtype.kind in "iu":
                x = x[()]  # a seed or a count must be an Integral
            given[path] = x
        filled: dict[str, Any] = mapped(given.get, self.arguments)
        return filled

    def repeated(self, run: Callable[[], list[Any]], values: Sequence[Any]) -> list[Any]:
        """What `run` gives, which stands for an earlier run, so must be the same every time."""
        first = run()
        if self.op.may_draw and not chance.is_repeatable(run, first, max(map(np.size, values))):
            raise ValueError(
                f"{self.op.name} must run again here, and would draw other random numbers, such as "
                "another dropout mask; give it its rng, a seed or a Generator, as an argument"
            )
        return first

    def _run(self, name: str, first: tuple[Any, ...], values: Sequence[Any], **more: Any) -> Any:
        bound = self.op.signature.bind_partial()
        bound.arguments.update(self._filled(values))
        self._has_run = True
        return getattr(self.op.module, name)(*first, *bound.args, **bound.kwargs, **more)

    def _slots(self) -> Iterator[Path]:
        """Where each input that has a gradient stands, in the order of the gradients."""
        for name in self.op.inputs:
            parameter = self.op.signature.parameters[name]
            if parameter.kind is parameter.VAR_POSITIONAL:
                yield from ((name, index) for index in range(len(self.arguments.get(name, ()))))
            elif self.arguments.get(name, parameter.default) is not None:
                yield (name,)

    def _wanted(self, active: Sequence[int]) -> dict[int, Path]:
        paths = [self.paths[index] for index in active]
        slots = enumerate(self._slots())
        return {n: slot for n, slot in slots if any(x[: len(slot)] == slot for x in paths)}

    def _picked(self, gradients: Sequence[Any], active: Sequence[int]) -> list[Array]:
        by_slot = dict(zip(self._wanted(active).values(), gradients, strict=True))
        return [
            np.asarray(at(gradient, path[len(slot) :]))
            for path in (self.paths[index] for index in active)
            for slot, gradient in by_slot.items()
            if path[: len(slot)] == slot
        ]

    def forward(self, values: Sequence[Any]) -> list[Array]:
        return self._flat(self._run("forward", (), values))

    def vjp(self, values: Sequence[Any], active: Sequence[int]) -> tuple[list[Array], Pullback]:
        out, pullback = self._run("vjp", (), values, wrt=tuple(self._wanted(active)))
        return self._flat(out), lambda g: self._picked(pullback(self.joined(g)), active)

    def backward(
        self, g: Sequence[Array | None], values: Sequence[Any], active: Sequence[int]
    ) -> list[Array]:
        first, wrt = (self.joined(g),), tuple(self._wanted(active))
        return self.repeated(
            lambda: self._picked(self._run("backward", first, values, wrt=wrt), active), values
        )

    def jvp(self, tangents: Mapping[int, Array], values: Sequence[Any]) -> list[Array | None]:
        if not hasattr(self.op.module, "jvp"):
            raise NotImplementedError(f"{self.op.name} has no jvp; compile it with --jvp")
        given = {self.paths[index]: tangent for index, tangent in tangents.items()}
        defaults = {name: x.default for name, x in self.op.signature.parameters.items()}
        arguments = defaults | self._filled(values)
        slots = tuple(
            mapped(
                lambda path, x: given[path] if path in given else np.zeros(np.shape(x)),
                at(arguments, slot),
                slot,
            )
            for slot in self._slots()
        )
        first = slots if self.op.always_tuple or len(slots) > 1 else slots[0]

        def push() -> list[Any]:
            moved = self._run("jvp", (first,), values)[1]
            return [at(moved, path) for path, x in leaves(self.outputs).items() if x]

        return [x if x is None else np.asarray(x) for x in self.repeated(push, values)]
