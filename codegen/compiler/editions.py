"""The code of a compiled function for one state of its globals, built as calls need it."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

from ..ir.kinds import kind_of
from ..support.trees import all_items
from ..targets.methods import MATRICES, PARTS, signature_of
from .building import building
from .loading import load_source
from .watching import Watched

if TYPE_CHECKING:
    from .project import Project

Call = Callable[..., Any]

# The functions that are built together.
_GROUPS = {
    **dict.fromkeys(("value_and_grad", "grad"), ("value_and_grad", "grad")),
    **dict.fromkeys(("vjp", "backward", "_carefully"), ("vjp", "backward", "_carefully")),
    **{name: (name,) for name in ("forward", "jvp", "hvp", "hessp", *MATRICES, *PARTS)},
}
# Beyond this many, the arguments' forms must be data, and the general code serves.
_MOST_TEXTS = 64


def _is_complex(args: Sequence[Any]) -> bool:
    dtypes = (getattr(x, "dtype", type(x)) for x in all_items(args))
    return any(getattr(dtype, "kind", dtype) in ("c", complex) for dtype in dtypes)


class Edition:
    """A pickled copy has the texts that were built, and the general one for other calls."""

    def __init__(
        self, project: Project, constants: Sequence[Any], defaults: Mapping[str, Any]
    ) -> None:
        self._project: Project | bytes = project
        self._constants = dict(zip(project.constant_names, constants, strict=True))
        self._defaults, self._is_copy = defaults, False
        self.title, self._signature = project.request.title, project.signature
        self._has_gradient = project.request.reading.container is None
        self.prefers_types = project.request.reading.prefers_types
        self.may_refuse = project.may_refuse
        self.unfit: set[Hashable] = set()  # the keys of calls that another reading serves
        self._texts: dict[Hashable, str] = {}
        self._loaded: dict[Hashable, dict[str, Any]] = {}
        self.functions: dict[Hashable, Call] = {}  # by name and by the kinds of the arguments

    def __getstate__(self) -> dict[str, Any]:
        from .pickling import to_bytes

        state = {**vars(self), "_loaded": {}, "functions": {}, "unfit": set(), "_is_copy": True}
        with building():
            if not isinstance(self._project, bytes):
                state["_project"] = to_bytes(self._project.portable())
            portable = {key: text for key, text in self._texts.items() if is_portable(key)}
            return state | {"_texts": portable | {"source": self.source}}

    def with_constants(self, values: Sequence[Any]) -> Self:
        other = object.__new__(type(self))
        vars(other).update(vars(self), _loaded={}, functions={})
        other._constants = dict(zip(self._constants, values, strict=True))
        return other

    def _opened(self) -> Project:
        if isinstance(self._project, bytes):
            from .pickling import from_bytes
            from .project import Project

            self._project = Project.of_portable(
                from_bytes(self._project), [*self._constants.values()]
            )
        return self._project

    @property
    def source(self) -> str:
        if "source" not in self._texts:
            with building():
                self._texts["source"] = self._opened().file()
        return self._texts["source"]

    @property
    def module(self) -> dict[str, Any]:
        """The globals of `source`."""
        if "source" not in self._loaded:
            self._loaded["source"] = load_source(self.source, self._constants, self._defaults)
        return self._loaded["source"]

    def signature(self, name: str) -> inspect.Signature:
        """That of one of the functions, with the user's own defaults."""
        own = self._signature.parameters.values()
        given = [x.replace(default=self._defaults.get(x.name, x.empty)) for x in own]
        return signature_of(name, given)

    def _samples(self, name: str, args: Sequence[Any], keywords: Mapping[str, Any]) -> list[Any]:
        """A value for each of the function's own parameters."""
        given = self.signature(name).bind(*args, **keywords).arguments
        return [given[x] if x in given else self._defaults[x] for x in self._signature.parameters]

    def source_for(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> str:
        with building():
            return self._opened().specialised(self._samples("forward", args, keywords)).file()

    def _namespace(self, name: str, samples: list[Any]) -> dict[str, Any]:
        group, is_first_order = _GROUPS[name], name == "forward" or len(_GROUPS[name]) > 1
        key: Hashable = group, tuple(map(kind_of, samples))
        is_general = key not in self._texts and (self._is_copy or len(self._texts) > _MOST_TEXTS)
        if is_general and is_first_order and not _is_complex(samples):
            return self.module
        if key not in self._texts:
            with building():
                self._texts[key] = self._opened().specialised(samples).running(group)
        if key not in self._loaded:
            namespace = load_source(self._texts[key], self._constants, self._defaults)

            def carefully(*args: Any, **keywords: Any) -> Any:
                found = self._namespace("_carefully", self._samples("forward", args, keywords))
                return (found.get("_carefully") or found["value_and_grad"])(*args, **keywords)

            def on_demand(part: str, first: Any, *args: Any) -> Any:
                namespace[part] = self._namespace(part, [*args])[part]
                return namespace[part](first, *args)

            self._loaded[key] = namespace
            namespace.update({part: partial(on_demand, part) for part in MATRICES.get(name, ())})
            namespace.update({"_carefully": carefully} if name in _GROUPS["grad"] else {})
        return self._loaded[key]

    def function(
        self, name: str, key: Hashable, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Call:
        if name in _GROUPS["grad"] and not self._has_gradient:
            raise TypeError(f"{name} needs one real number, but there are several outputs; use vjp")
        found: Call = self._namespace(name, self._samples(name, args, keywords))[name]
        if len(self.functions) < 16 * _MOST_TEXTS:
            self.functions[key] = found
        return found


def is_portable(key: Any) -> bool:
    """Whether a text's key names no class that another process may lack."""
    if isinstance(key, tuple | frozenset):
        return all(map(is_portable, key))
    return not isinstance(key, type) or (
        key.__module__ in ("builtins", "numpy") and key is not object
    )


Editions = Watched[Edition]
