"""A call of a module as the frameworks see one: a flat list of arrays in, and one out."""

import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..support.arrays import Array

Path = tuple[Any, ...]


def _mapped(change: Callable[[Path, Any], Any], tree: Any, path: Path = ()) -> Any:
    """Lists, tuples and dicts are built anew, around what `change` makes of each other value."""
    if isinstance(tree, dict):
        return {key: _mapped(change, item, (*path, key)) for key, item in tree.items()}
    if isinstance(tree, list | tuple):
        items = [_mapped(change, item, (*path, index)) for index, item in enumerate(tree)]
        built = getattr(tree, "_make", type(tree))(items)
        getattr(built, "__dict__", {}).update(getattr(tree, "__dict__", {}))  # the outputs' names
        return built
    return change(path, tree)


def _leaves(tree: Any) -> dict[Path, Any]:
    found: dict[Path, Any] = {}
    _mapped(found.__setitem__, tree)
    return found


def _at(tree: Any, path: Path) -> Any:
    for key in path:
        tree = tree[key]
    return tree


class Wrapped:
    """A generated module, a compiled file, or what `vjpgen.compile` returns."""

    def __init__(self, module: Any) -> None:
        namespace = getattr(module, "_module", None) or getattr(module, "__dict__", {})
        self.module = module
        if op := namespace.get("_OP"):
            self.name, self.inputs = op.name, [name.lstrip("*") for name in op._inputs]
            # Whether a lone tangent is passed in a tuple. That of a list is the list.
            self.always_tuple = op._always_tuple and type(op).__name__ != "ListOp"
        elif call := namespace.get("_CALL"):
            self.name, self.inputs, self.always_tuple = call._name, call._wrt, not call._bare
        else:
            raise TypeError(f"expected a module that vjpgen wrote, not {module!r}")
        self.signature = inspect.signature(namespace["forward"])
        if inside := [name for name in self.inputs if name not in self.signature.parameters]:
            raise TypeError(
                f"{self.name} takes {inside[0]} inside a tuple; "
                "compile a function that takes it alone, and wrap that"
            )
        self._doc = namespace.get("__doc__")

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

    @classmethod
    def split(
        cls, op: Wrapped, arguments: dict[str, Any], is_array: Callable[[Any], bool]
    ) -> tuple["Call", list[Any]]:
        arrays = {path: x for path, x in _leaves(arguments).items() if is_array(x)}
        rest = _mapped(lambda path, x: 0 if path in arrays else x, arguments)
        return cls(op, rest, list(arrays)), list(arrays.values())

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
        return _mapped(lambda path, x: next(waiting), self.outputs)

    def _flat(self, out: Any) -> list[Array]:
        self.outputs = _mapped(lambda path, x: None, out)
        return [np.asarray(x) for x in _leaves(out).values()]

    def _filled(self, values: Sequence[Any]) -> dict[str, Any]:
        given = dict(zip(self.paths, values, strict=True))
        filled: dict[str, Any] = _mapped(given.get, self.arguments)
        return filled

    def _run(self, name: str, first: tuple[Any, ...], values: Sequence[Any], **more: Any) -> Any:
        bound = self.op.signature.bind_partial()
        bound.arguments.update(self._filled(values))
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
            np.asarray(_at(gradient, path[len(slot) :]))
            for path in (self.paths[index] for index in active)
            for slot, gradient in by_slot.items()
            if path[: len(slot)] == slot
        ]

    def forward(self, values: Sequence[Any]) -> list[Array]:
        return self._flat(self._run("forward", (), values))

    def vjp(
        self, values: Sequence[Any], active: Sequence[int]
    ) -> tuple[list[Array], Callable[[Sequence[Array | None]], list[Array]]]:
        out, pullback = self._run("vjp", (), values, wrt=tuple(self._wanted(active)))
        return self._flat(out), lambda g: self._picked(pullback(self.joined(g)), active)

    def backward(
        self, g: Sequence[Array | None], values: Sequence[Any], active: Sequence[int]
    ) -> list[Array]:
        wrt = tuple(self._wanted(active))
        return self._picked(self._run("backward", (self.joined(g),), values, wrt=wrt), active)

    def jvp(self, tangents: Mapping[int, Array], values: Sequence[Any]) -> list[Array | None]:
        if not hasattr(self.op.module, "jvp"):
            raise NotImplementedError(f"{self.op.name} has no jvp; compile it with --jvp")
        given = {self.paths[index]: tangent for index, tangent in tangents.items()}
        defaults = {name: x.default for name, x in self.op.signature.parameters.items()}
        arguments = defaults | self._filled(values)
        slots = tuple(
            _mapped(
                lambda path, x: given[path] if path in given else np.zeros(np.shape(x)),
                _at(arguments, slot),
                slot,
            )
            for slot in self._slots()
        )
        first = slots if self.op.always_tuple or len(slots) > 1 else slots[0]
        moved = self._run("jvp", (first,), values)[1]
        return [x if x is None else np.asarray(x) for x in _leaves(moved).values()]
