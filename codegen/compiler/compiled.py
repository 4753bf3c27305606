"""`vjpgen.compile`, and the object that it gives. Loading a pickled one needs only NumPy."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from numpy import ndarray

from .building import building
from .editions import Edition, Editions
from .signatures import kind_of

if TYPE_CHECKING:
    from ..frontend.outside import Outside

Call = Callable[..., Any]


def _method(name: str, summary: str) -> Call:
    def method(self: Compiled, /, *args: Any, **keywords: Any) -> Any:
        edition = self._editions.current()
        # Written out, since an optimiser calls this again and again.
        key: tuple[Hashable, ...] = (
            name,
            *[(x.dtype, x.ndim) if type(x) is ndarray else kind_of(x) for x in args],
        )
        if keywords:
            key += tuple((word, kind_of(value)) for word, value in keywords.items())
        function = edition.functions.get(key) or edition.function(name, key, args, keywords)
        return function(*args, **keywords)

    method.__name__, method.__qualname__, method.__doc__ = name, f"Compiled.{name}", summary
    return method


class Compiled:
    """A function with its derivatives, which specialise to the arguments of their first call."""

    def __init__(self, editions: Editions) -> None:
        self._editions = editions

    def __repr__(self) -> str:
        return f"<compiled {self._editions.current().title}>"

    @property
    def source(self) -> str:
        """The text of a module that takes any arguments."""
        return self._editions.current().source

    @property
    def _module(self) -> dict[str, Any]:
        return self._editions.current().module

    def source_for(self, /, *args: Any, **keywords: Any) -> str:
        """The text that runs for arguments of these kinds, ranks and dtypes, of any sizes."""
        return self._editions.current().source_for(args, keywords)

    forward = __call__ = _method("forward", "Return the output.")
    vjp = _method("vjp", "Return the output, and a function from its cotangent to the gradients.")
    backward = _method("backward", "Take a cotangent and the arguments, and return the gradients.")
    value_and_grad = _method(
        "value_and_grad", "Return the output, one real number, and its gradients."
    )
    grad = _method("grad", "Return the gradients of the output, which must be one real number.")
    jvp = _method("jvp", "Take tangents and the arguments, and return the output and its tangent.")
    hvp = _method("hvp", "Take a direction and the arguments, and return the Hessian times it.")


def _edition(
    function: Call, options: tuple[Any, Any, bool, bool], live: frozenset[str]
) -> tuple[Edition, Outside]:
    from .files import Project
    from .requests import make_request

    request, outside = make_request(function, *options, live=live)
    return Edition(Project(request), request.captured, outside.defaults), outside


def compile(
    function: Call,
    wrt: str | int | Sequence[str | int] | None = None,
    *,
    shapes: Mapping[str, str] | None = None,
    allow_unused: bool = False,
    complex: bool = False,
) -> Compiled:
    """Differentiate a NumPy function for the parameters in `wrt`, by default the first."""
    with building():
        options = wrt, dict(shapes or {}), allow_unused, complex
        return Compiled(Editions(partial(_edition, function, options)))
