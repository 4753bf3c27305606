"""A call of an opaque function, as one node whose derivatives call its backward."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..errors import UserError
from ..ir.builder import Builder
from ..ir.calls import Differentiated, Gives, each_like, placeholders
from ..ir.external import External
from ..ir.graph import Atom, Var
from ..ir.types import UNKNOWN
from .context import Context
from .opaque import Opaque
from .signatures import Keywords
from .sorts import Sort
from .spelling import literal_text
from .values import Known, Spread, Value


@dataclass(eq=False, repr=False)
class _OpaqueCall(Differentiated):
    """Takes the function, its positional arguments, and then those that `keywords` name."""

    label: str = ""
    keywords: tuple[str, ...] = ()

    def arguments(self, count: int) -> str:
        first = count - len(self.keywords)
        named = (f"{name}=_{i}, " for i, name in enumerate(self.keywords, first))
        return placeholders(1, first - 1) + "".join(named)

    def _derivative(
        self, builder: Builder, method: str, places: Sequence[int], args: Sequence[Atom]
    ) -> Atom:
        """`args` end with a tangent or a cotangent, and the output."""
        count = len(args) - 2
        if max(places) >= count - len(self.keywords):
            raise UserError(f"{self.label} has gradients only for what is passed by position")
        asked = tuple(place - 1 for place in places)
        op = External(
            template=f"_0.{method}({asked}, {placeholders(count, 2)}{self.arguments(count)})",
            noun=method,
            refusal=f"{self.label} is opaque, so it has no second derivative",
            gives=self.gives,
        )
        return builder.emit(op, args)[0]

    def push(
        self, builder: Builder, args: Sequence[Atom], out: Atom, dots: dict[int, Atom]
    ) -> Atom:
        moved = builder.primitive("pack", *dots.values())
        found = self._derivative(builder, "tangent", [*dots], [*args, moved, out])
        return builder.primitive("like", found, out)

    def pull(
        self, builder: Builder, args: Sequence[Atom], out: Atom, g: Atom, places: Sequence[int]
    ) -> Sequence[Atom]:
        found = self._derivative(builder, "gradients", places, [*args, g, out])
        return each_like(builder, found, [args[i] for i in places])


def _by_reference(context: Context, obj: object, name: str) -> Atom:
    constants = context.findings.constants
    var = next((var for var, known in constants.items() if known is obj), None)
    if var is None:
        name = name if name.isidentifier() else "function"
        while any(other.name == name for other in constants):
            name += "_"
        constants[var := Var(name, pinned=True)] = obj
    return var


def call_opaque(
    context: Context, function: Opaque, args: Sequence[Value], keywords: Keywords
) -> Value:
    if any(isinstance(arg, Spread) for arg in args):
        raise UserError(f"the number of arguments of {function.name} is not known; write them out")
    args, keywords = [*args], dict(keywords)
    for place, parameter in enumerate(function.positional[len(args) :], len(args)):
        if not any(x.name in keywords for x in function.positional[place:]):
            break
        if parameter.name not in keywords and parameter.default is parameter.empty:
            raise UserError(f"{function.name} needs its argument {parameter.name!r}")
        default = context.lift(parameter.default, parameter.name, is_global=True)
        args.append(keywords.pop(parameter.name, default))

    def held(value: Value) -> Atom:
        if isinstance(value, Known) and literal_text(value.obj) is None:  # a handle, or `self`
            return _by_reference(context, value.obj, type(value.obj).__name__.lower())
        return context.handed_out(value)

    atoms = [
        _by_reference(context, function, function.name),
        *map(held, (*args, *keywords.values())),
    ]
    call = _OpaqueCall(
        label=function.name, keywords=tuple(keywords), gives=Gives(UNKNOWN), fresh=True
    )
    op: External = replace(call, template=f"_0.checked({call.arguments(len(atoms))})")
    if function.given_backward is None:
        refusal = f"{function.name} is opaque and has no backward; declare one with its .backward"
        op = External(template=op.template, gives=Gives(UNKNOWN), refusal=refusal)
    return context.value(context.emit(op, *atoms)[0], Sort.UNKNOWN)
