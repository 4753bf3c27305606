"""The first lines of a compiled file's functions, which take the parameters of the user's."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ..frontend.reader import Reading

_P = inspect.Parameter
SUMMARIES = {
    "forward": "Return the output.",
    "vjp": "Return the output, and a function from its cotangent to the gradients.",
    "_vjp": "If `lasting`, the pullback keeps nothing that a caller can change.",
    "backward": "Return the gradients. Keeps no state.",
    "value_and_grad": "Return the output, one real number, and its gradients.",
    "_carefully": "The same, where an entry that is discarded may be NaN or infinite.",
    "grad": "Return the gradients of the output, one real number.",
    "jvp": "Return the output, and how it moves as the inputs move along their tangents.",
    "hvp": "Return the Hessian times v, as the gradient of the slope along v.",
}
_GIVE_PAIRS = ("vjp", "_vjp", "value_and_grad", "_carefully", "jvp")


def function_text(name: str, signature: str, lines: Iterable[str], summary: str = "") -> str:
    returns = "tuple[Any, Any]" if name in _GIVE_PAIRS else "Any"
    body = [f'"""{summary or SUMMARIES[name]}"""', *lines]
    return "\n    ".join([f"def {name}({signature}) -> {returns}:", *body])


class Header:
    def __init__(self, reading: Reading) -> None:
        self._parameters = reading.parameters
        self.names = [parameter.name for parameter in reading.parameters]

    def unused(self, name: str) -> str:
        while name in self.names:
            name += "_"
        return name

    def signature(self, first: Sequence[str] = (), last: Sequence[str] = ()) -> str:
        """With the names `first` before the user's parameters, and keywords after them."""
        kinds = [parameter.kind for parameter in self._parameters]
        texts = [f"{x.name}: Any" + f" = {x.default}" * bool(x.default) for x in self._parameters]
        texts += last
        if (positional := len(kinds) - kinds.count(_P.KEYWORD_ONLY)) < len(texts):
            texts.insert(positional, "*")
        if _P.POSITIONAL_ONLY in kinds:
            texts.insert(kinds.count(_P.POSITIONAL_ONLY), "/")
        return ", ".join([*(f"{name}: Any" for name in first), *texts])

    def passing(self, values: Sequence[str]) -> str:
        """The arguments of a call that gives these to the same parameters."""
        words = (f"{x.name}=" * (x.kind is _P.KEYWORD_ONLY) for x in self._parameters)
        return ", ".join(map(str.__add__, words, values))
