"""`vjpgen.compile`, and the object that it gives. Loading a pickled one needs only NumPy."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cached_property
from inspect import Parameter, Signature, signature
from types import MethodType
from typing import Any

from numpy import ndarray

from ..ir.kinds import kind_of
from ..targets.methods import SUMMARIES
from .building import building
from .variants import Variants

Call = Callable[..., Any]


def _dispatching(name: str) -> Call:
    def method(self: Compiled, /, *args: Any, **keywords: Any) -> Any:
        variants = self._variants
        # Written out, since an optimiser calls this again and again.
        key: tuple[Hashable, ...] = (
            name,
            *[(x.dtype, x.ndim) if type(x) is ndarray else kind_of(x) for x in args],
        )
        if keywords:
            key += tuple((word, kind_of(value)) for word, value in keywords.items())
        known = variants.first.current().functions.get(key)
        return (known or variants.function(name, key, args, keywords))(*args, **keywords)

    method.__name__, method.__qualname__ = name, f"Compiled.{name}"
    return method


def _method(name: str) -> cached_property[Call]:
    """Each object has a method of its own, which shows the parameters of the user's function."""

    def bound(self: Compiled) -> Call:
        method, own = _dispatching(name), self._signature(name)
        method.__doc__ = SUMMARIES[name]
        first = Parameter("_compiled_", Parameter.POSITIONAL_ONLY)
        vars(method)["__signature__"] = own.replace(parameters=[first, *own.parameters.values()])
        return MethodType(method, self)

    bound.__doc__ = SUMMARIES[name]
    return cached_property(bound)


class Compiled:
    """A function with its derivatives, which specialise to the arguments of their first call."""

    def __init__(self, variants: Variants, annotations: Mapping[str, Any] | None = None) -> None:
        self._variants, self._annotations = variants, annotations or {}
        self.__signature__ = self._signature("forward")

    def __reduce__(self) -> tuple[Any, ...]:
        return Compiled, (self._variants,)  # an annotation may name what another process lacks

    def _signature(self, name: str) -> Signature:
        given = self._variants.signature(name).parameters.values()
        return Signature(
            [x.replace(annotation=self._annotations.get(x.name, x.empty)) for x in given]
        )

    def _read_inside(self, context: Any, name: str, args: Any, keywords: Any) -> Any:
        """A call of one of its methods, in another function that is being compiled."""
        from .nesting import read_method

        return read_method(context, self._variants, name, args, keywords)

    def __repr__(self) -> str:
        return f"<compiled {self._variants.title}>"

    @property
    def source(self) -> str:
        """The text of a module that takes any arguments."""
        return self._variants.widest().current().source

    @property
    def _module(self) -> dict[str, Any]:
        return self._variants.widest().current().module

    def source_for(self, /, *args: Any, **keywords: Any) -> str:
        """The text that runs for arguments of these kinds, ranks and dtypes, of any sizes."""
        return self._variants.for_call(args, keywords).source_for(args, keywords)

    __call__ = _dispatching("forward")
    forward = _method("forward")
    vjp = _method("vjp")
    backward = _method("backward")
    value_and_grad = _method("value_and_grad")
    grad = _method("grad")
    jvp = _method("jvp")
    hvp = _method("hvp")
    hessp = _method("hessp")
    jacobian = _method("jacobian")
    hessian = _method("hessian")
    sparse_jacobian = _method("sparse_jacobian")
    sparse_hessian = _method("sparse_hessian")


def compile(
    function: Call,
    wrt: str | int | Sequence[str | int] | None = None,
    *,
    has_aux: bool = False,
    target: str = "numpy",
    shapes: Mapping[str, str] | None = None,
    allow_unused: bool = False,
    complex: bool = False,
) -> Compiled:
    """Differentiate a NumPy function for the parameters in `wrt`, by default the first.

    With `has_aux` it returns `(value, aux)`, and only the value is differentiated. With
    `target="numba"` its loops and its runs of array steps become compiled kernels.
    """
    from .requests import Options

    with building():
        variants = Variants(
            function, Options(wrt, dict(shapes or {}), allow_unused, complex, has_aux, target)
        )
    return Compiled(
        variants, {x.name: x.annotation for x in signature(function).parameters.values()}
    )
