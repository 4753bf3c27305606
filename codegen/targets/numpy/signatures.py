"""The first lines of a compiled file's functions, which take the parameters of the user's."""

import inspect
from collections.abc import Iterable, Sequence

from ...frontend.reader import Reading
from ..methods import EXTRA, SUMMARIES, unused, with_extra

_P = inspect.Parameter
_GIVE_TUPLES = ("vjp", "_vjp", "value_and_grad", "_carefully", "jvp")


def function_text(name: str, signature: str, lines: Iterable[str], summary: str = "") -> str:
    returns = "tuple[Any, ...]" if name in _GIVE_TUPLES else "Any"
    body = [f'"""{summary or SUMMARIES[name]}"""', *lines]
    return "\n    ".join([f"def {name}({signature}) -> {returns}:", *body])


def untyped(names: Iterable[str]) -> str:
    return ", ".join(f"{name}: Any" for name in names)


class Signatures:
    def __init__(self, reading: Reading) -> None:
        self._parameters = reading.parameters
        self.names = [parameter.name for parameter in reading.parameters]

    def unused(self, name: str) -> str:
        return unused(name, self.names)

    def extra(self, function: str) -> str:
        return self.unused(EXTRA[function][0])

    def signature(self, function: str = "", last: Sequence[str] = ()) -> str:
        """With the function's extra parameter, and with keywords after the user's."""
        given = (_P(x.name, x.kind, default=x.default or _P.empty) for x in self._parameters)
        parameters = with_extra(function, [*given])
        kinds = [parameter.kind for parameter in parameters]
        texts = [
            f"{x.name}: Any" + f" = {x.default}" * (x.default is not x.empty) for x in parameters
        ]
        texts += last
        if (positional := len(kinds) - kinds.count(_P.KEYWORD_ONLY)) < len(texts):
            texts.insert(positional, "*")
        if _P.POSITIONAL_ONLY in kinds:
            texts.insert(kinds.count(_P.POSITIONAL_ONLY), "/")
        return ", ".join(texts)

    def passing(self, values: Sequence[str]) -> str:
        """The arguments of a call that gives these to the same parameters."""
        words = (f"{x.name}=" * (x.kind is _P.KEYWORD_ONLY) for x in self._parameters)
        return ", ".join(map(str.__add__, words, values))
