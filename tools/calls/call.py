"""One call of an op, and the nests of arrays that go in and come out."""

import importlib
import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any

import numpy as np

from vjpgen.registry.rule import REQUIRED, Rule

_PACKAGE = os.environ.get("VJPGEN_MODULES", "vjpgen.generated")  # or one for another target


def leaves(tree: Any) -> list[Any]:
    """The arrays in nested lists and tuples."""
    if isinstance(tree, list | tuple):
        return [leaf for item in tree for leaf in leaves(item)]
    return [] if tree is None else [tree]


def mapped(function: Callable[..., Any], tree: Any, *others: Any) -> Any:
    if not isinstance(tree, list | tuple):
        return None if tree is None else function(tree, *others)
    items = [mapped(function, *row) for row in zip(tree, *others, strict=True)]
    return items if isinstance(tree, list) else tuple(items)


def inner(first: Any, second: Any) -> float:
    """The real inner product, which for a cotangent and an output is the loss."""
    pairs = zip(leaves(first), leaves(second), strict=True)
    return float(sum(np.vdot(x, y).real for x, y in pairs))


def narrowed(x: Any) -> Any:
    return x.astype(np.complex64 if np.iscomplexobj(x) else np.float32)


def widened(x: Any) -> Any:
    return np.array(x, complex if np.iscomplexobj(x) else float)


@dataclass(frozen=True, eq=False)
class Call:
    """`arguments` holds only those that are passed."""

    rule: Rule
    arguments: dict[str, Any]

    def __repr__(self) -> str:
        given = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.rule.name}({given})"

    @property
    def module(self) -> ModuleType:
        return importlib.import_module(f"{_PACKAGE}.{self.rule.name}")

    @property
    def _is_starred(self) -> bool:
        return bool(self.rule.variadic and not self.rule.takes_list)

    @property
    def slots(self) -> dict[str, Any]:
        """What gets a gradient, in order, under the names that `wrt` takes."""
        given = {name: self.arguments.get(name) for name in self.rule.inputs}
        if self._is_starred:
            return {f"{name}[{i}]": x for name in given for i, x in enumerate(self.arguments[name])}
        return {name: x for name, x in given.items() if x is not None}

    @property
    def inputs(self) -> tuple[Any, ...]:
        return tuple(self.slots.values())

    @property
    def is_complex(self) -> bool:
        return any(map(np.iscomplexobj, leaves(self.inputs)))

    @property
    def is_empty(self) -> bool:
        return not all(map(np.size, leaves(self.inputs)))

    def with_inputs(self, inputs: tuple[Any, ...]) -> "Call":
        names, values = (self.rule.inputs, (inputs,)) if self._is_starred else (self.slots, inputs)
        return replace(self, arguments={**self.arguments, **dict(zip(names, values, strict=True))})

    def converted(self, convert: Callable[..., Any], *others: Any) -> "Call":
        return self.with_inputs(mapped(convert, self.inputs, *others))

    def spread(self) -> tuple[list[Any], dict[str, Any]]:
        """Required arguments go by position, and the others by name."""
        args, keywords, given = [], {}, self.rule.tupled(self.arguments)
        for name, parameter in self.rule.module_signature.parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                args += given[name]
            elif parameter.default is REQUIRED and parameter.kind is not parameter.KEYWORD_ONLY:
                args.append(given[name])
            elif self.rule.name == "gradient" and given.get(name) is not None and name == "spacing":
                args.append(given[name])  # NumPy's has no name
            elif name in given:
                keywords[name] = given[name]
        return args, keywords

    def run(self, function: str, *first: Any, **more: Any) -> Any:
        """One of the module's functions. `first` is a cotangent or the tangents."""
        args, keywords = self.spread()
        return getattr(self.module, function)(*first, *args, **keywords, **more)

    @property
    def _is_bare(self) -> bool:
        return len(self.slots) == 1 and not self._is_starred

    def packed(self, each: tuple[Any, ...]) -> Any:
        """A value for each slot, as a module takes tangents and gives gradients."""
        return each[0] if self._is_bare else each

    def unpacked(self, gradients: Any) -> Any:
        return (gradients,) if self._is_bare else gradients
