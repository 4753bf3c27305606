"""`vjpgen.compile`, and the object that it gives. Loading a pickled one needs only NumPy."""

from __future__ import annotations

import gc
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ..errors import CompileError, UserError
from .loading import load_source

if TYPE_CHECKING:
    from .derivatives import Request

# The passes name values as they go, and share what they cache.
_BUILDING = threading.RLock()

_FIRST_ORDER = ("forward", "vjp")


@contextmanager
def building() -> Iterator[None]:
    with _BUILDING:
        # The collector would walk the growing graph again and again, for a third of the time.
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            yield
        except UserError as error:
            raise CompileError(error.message, error.position) from None
        finally:
            if was_collecting:
                gc.enable()


class Compiled:
    """A function with its derivatives. `source` is the text of the module that computes them."""

    def __init__(self, source: str, request: Request | bytes) -> None:
        self.source = source
        self._request = request
        self._module = load_source(source)
        self._more: dict[tuple[tuple[str, ...], bool], dict[str, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._request, bytes):
            return Compiled, (self.source, self._request)
        from .pickling import to_bytes

        with building():
            return Compiled, (self.source, to_bytes(self._request))

    def __repr__(self) -> str:
        return f"<compiled {self._module['__doc__'].partition('.')[0]}>"

    def _built(self, parts: tuple[str, ...], takes_complex: bool) -> dict[str, Any]:
        if (parts, takes_complex) not in self._more:
            from .files import render_file
            from .pickling import from_bytes

            with building():
                request = (
                    from_bytes(self._request) if isinstance(self._request, bytes) else self._request
                )
                request = replace(request, takes_complex=request.takes_complex or takes_complex)
                if (parts, takes_complex) not in self._more:
                    self._more[parts, takes_complex] = load_source(render_file(request, parts))
        return self._more[parts, takes_complex]

    def _call(self, name: str, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        parts = (name,) if name in ("jvp", "hvp") else _FIRST_ORDER
        module = self._module if parts is _FIRST_ORDER else self._built(parts, False)
        if name not in module:
            raise TypeError(f"{name} needs one real number, but there are several outputs; use vjp")
        try:
            return module[name](*args, **keywords)
        except TypeError as error:
            if not isinstance(error, module["ComplexError"]):
                raise
        return self._built(parts, True)[name](*args, **keywords)

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return self._call("forward", args, keywords)

    def forward(self, /, *args: Any, **keywords: Any) -> Any:
        """Return the output."""
        return self._call("forward", args, keywords)

    def vjp(self, /, *args: Any, **keywords: Any) -> Any:
        """Return the output, and a function from its cotangent to the gradients."""
        return self._call("vjp", args, keywords)

    def backward(self, /, *args: Any, **keywords: Any) -> Any:
        """Take a cotangent and then the arguments, and return the gradients."""
        return self._call("backward", args, keywords)

    def value_and_grad(self, /, *args: Any, **keywords: Any) -> Any:
        """Return the output, which must be one real number, and its gradients."""
        try:  # written out, since an optimiser calls this again and again
            return self._module["value_and_grad"](*args, **keywords)
        except (KeyError, TypeError) as error:
            if "value_and_grad" in self._module and type(error) is not self._module["ComplexError"]:
                raise
        return self._call("value_and_grad", args, keywords)

    def grad(self, /, *args: Any, **keywords: Any) -> Any:
        """Return the gradients of the output, which must be one real number."""
        return self._call("grad", args, keywords)

    def jvp(self, /, *args: Any, **keywords: Any) -> Any:
        """Take the tangents and then the arguments, and return the output and its tangent."""
        return self._call("jvp", args, keywords)

    def hvp(self, /, *args: Any, **keywords: Any) -> Any:
        """Take a direction and then the arguments, and return the Hessian times the direction."""
        return self._call("hvp", args, keywords)


def compile(
    function: Callable[..., Any],
    wrt: str | int | Sequence[str | int] | None = None,
    *,
    shapes: Mapping[str, str] | None = None,
    allow_unused: bool = False,
    complex: bool = False,
) -> Compiled:
    """Differentiate a NumPy function for the parameters in `wrt`, by default the first."""
    from .files import render_file
    from .requests import make_request

    with building():
        request = make_request(function, wrt, shapes, allow_unused, complex)
        return Compiled(render_file(request, _FIRST_ORDER), request)
