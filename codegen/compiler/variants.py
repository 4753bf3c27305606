"""Chooses the reading of a function that serves a call.

One reading, for any arguments, serves most functions. Another is made for the types of a call's
arguments if that one failed, or may refuse the call, or the arguments are objects.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import CompileError, UserError
from ..frontend.arguments import form_of, has_objects, holds_sparse
from ..ir.kinds import kind_of
from ..targets.methods import EXTRA, signature_of
from .building import building
from .editions import Edition, Editions, is_portable

if TYPE_CHECKING:
    from ..frontend.outside import Outside
    from .readings import Made
    from .requests import Options

Call = Callable[..., Any]

_MOST_VARIANTS = 256


def _edition(read: Callable[..., Made], live: frozenset[str]) -> tuple[Edition, Outside]:
    project, outside = read(live)
    return Edition(project, project.request.captured, outside.defaults), outside


def _small(value: Any) -> Any:
    """An argument of the same form. It is kept, for when the function has to be read again."""
    if hasattr(type(value), "tocsr"):
        return type(value)((1,) * value.ndim, dtype=value.dtype)
    return np.zeros((1,) * value.ndim, value.dtype) if type(value) is np.ndarray else value


class _Unread:
    """Stands for the general reading, where no call is to use it."""

    def __init__(self) -> None:
        self.functions: dict[Hashable, Call] = {}

    def current(self) -> _Unread:
        return self


class Variants:
    """`first` has the code that a call tries first. A pickled copy reads nothing anew."""

    def __init__(self, function: Call, options: Options) -> None:
        from ..frontend.parameters import free_parameters
        from ..frontend.reader import NeedsTypes, place_of
        from .readings import for_any

        self.source: tuple[Call, Options] | None = function, options
        self._parameters = [x.replace(annotation=x.empty) for x in free_parameters(function)]
        self._general: Editions | None = None
        self._widest: Editions | None = None
        self._typed: dict[Hashable, Editions] = {}
        with suppress(NeedsTypes):
            self._general = Editions(partial(_edition, partial(for_any, function, options)))
        is_first = self._general and not self._general.current().prefers_types
        self.first: Editions | _Unread = self._general if self._general and is_first else _Unread()
        wrt = ", ".join(options.inputs([x.name for x in self._parameters]))
        self.title = f"{place_of(function)[0]}, and its gradient with respect to {wrt}"

    def __getstate__(self) -> dict[str, Any]:
        typed = {key: x for key, x in self._typed.items() if is_portable(key)}
        state = {**vars(self), "_typed": typed, "source": None}
        state["_parameters"] = [
            x if x.default is x.empty else x.replace(default=None) for x in self._parameters
        ]
        try:
            return state | {"_widest": self.widest()}
        except CompileError:
            return state | {"source": self.source}

    def signature(self, name: str) -> inspect.Signature:
        if self._general:
            return self._general.current().signature(name)
        return signature_of(name, self._parameters)

    def widest(self) -> Editions:
        """The code that takes the most arguments."""
        if self._general and not (self._general.current().may_refuse and self.source):
            return self._widest or self._general
        if not self._widest:
            from .readings import for_file

            assert self.source
            with building():
                self._widest = Editions(partial(_edition, partial(for_file, *self.source)))
        return self._widest

    def _own(
        self, name: str, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> tuple[Sequence[Any], Mapping[str, Any]]:
        """The arguments of a method that are the function's own."""
        if name in EXTRA and len(args) > (place := EXTRA[name][1]):
            args = (*args[:place], *args[place + 1 :])
        others = (
            {*EXTRA.get(name, ())[:1], *["wrt"] * (name in ("vjp", "backward"))} if keywords else ()
        )
        if others:
            others = {*others} - {x.name for x in self._parameters}
            keywords = {word: x for word, x in keywords.items() if word not in others}
        return args, keywords

    def _for_types(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> Edition:
        key: tuple[Hashable, ...] = tuple([form_of(x) for x in args])
        key += tuple((word, form_of(x)) for word, x in keywords.items()) if keywords else ()
        if key not in self._typed:
            if len(self._typed) > _MOST_VARIANTS:
                del self._typed[next(iter(self._typed))]
            self._typed[key] = self._read(args, keywords)  # which keeps its objects alive
        return self._typed[key].current()

    def _read(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> Editions:
        if not self.source:
            return self.widest()
        from ..frontend.sparse_values import Shared
        from .readings import for_call

        function, options = self.source
        args, keywords = [*map(_small, args)], {word: _small(x) for word, x in keywords.items()}
        with building():
            try:
                return Editions(
                    partial(_edition, partial(for_call, function, options, args, keywords))
                )
            except UserError as error:
                if isinstance(error, Shared):  # the general code would take it for an array
                    raise
                if self._general and not any(map(has_objects, (*args, *keywords.values()))):
                    return self._general
                raise

    def edition(
        self, name: str, key: Hashable, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Edition:
        """For a call whose function the `first` code does not have at hand."""
        own, words = self._own(name, args, keywords)
        general = self.first.current()
        if isinstance(general, Edition) and key not in general.unfit:
            is_fit = not (general.prefers_types or any(map(has_objects, (*own, *words.values()))))
            if is_fit and holds_sparse([*own, *words.values()]):  # a gradient may enter one
                is_fit = not self._for_types(own, words).prefers_types
            if is_fit and "Refusal" not in general.function(name, key, args, keywords).__globals__:
                return general
            general.functions.pop(key, None)
            general.unfit.add(key)
        return self._for_types(own, words)

    def function(
        self, name: str, key: Hashable, args: Sequence[Any], keywords: Mapping[str, Any]
    ) -> Call:
        edition = self.edition(name, key, args, keywords)
        return edition.functions.get(key) or edition.function(name, key, args, keywords)

    def for_call(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> Edition:
        """The code that serves a call of the function with these arguments."""
        key = "forward", *map(kind_of, args), *((word, kind_of(x)) for word, x in keywords.items())
        return self.edition("forward", key, args, keywords)
