"""Makes objects, and answers the built-in functions that look into them."""

import abc
import copy
import dataclasses
import inspect
import sys
import types
from collections.abc import Callable, Sequence
from typing import Any

from ..errors import UserError
from ..ir.types import Is
from . import standard
from .attributes import (
    attribute_names,
    attribute_table,
    get_attribute,
    has_attribute,
    set_attribute,
)
from .classes import (
    ABSENT,
    class_member,
    classes_of,
    is_readable,
    own_class,
    result_fields,
    special_method,
)
from .constants import constant_of
from .context import Context
from .externals import discrete
from .merging import branch
from .operators import truth
from .sharing import Region
from .signatures import Keywords
from .sorts import Sort
from .values import (
    NONE,
    Cell,
    Failure,
    Fields,
    Held,
    Instance,
    Keyed,
    Known,
    Spread,
    Super,
    Tupled,
    Value,
)

# Gives None to leave the call to run time.
Handler = Callable[[Context, Sequence[Value], Keywords], Value | None]


def bind_call(
    signature: inspect.Signature, name: str, args: Sequence[Value], keywords: Keywords
) -> Any:
    if any(isinstance(x, Spread) for x in args):
        raise UserError(f"the number of these arguments of {name} is not known; write them out")
    try:
        return signature.bind(*args, **keywords)
    except TypeError as error:
        raise Failure(TypeError, f"{name}: {error}") from None


def _named_tuple(context: Context, kind: Any, args: Sequence[Value], keywords: Keywords) -> Value:
    defaults = getattr(kind, "_field_defaults", {})
    given = {k: context.lift(x, k, is_global=True) for k, x in defaults.items()}
    given |= {**dict(zip(kind._fields, args, strict=False)), **keywords}
    if given.keys() != set(kind._fields) or len(args) > len(kind._fields):
        raise Failure(TypeError, f"{kind.__name__} takes {', '.join(kind._fields)}")
    return Tupled(tuple(given[name] for name in kind._fields), Fields.of(kind))


def _is_written_by_dataclass(function: Any) -> bool:
    return getattr(getattr(function, "__code__", None), "co_filename", "") == "<string>"


def fill_fields(
    context: Context, kind: type, owner: Value, args: Sequence[Value], keywords: Keywords
) -> Value:
    """What the `__init__` of a dataclass does, which has no source."""
    signature = inspect.signature(types.MethodType(vars(kind)["__init__"], kind))
    given = bind_call(signature, kind.__name__, args, keywords).arguments
    for field in dataclasses.fields(kind):
        if field.name in given or field.default is not dataclasses.MISSING:
            value = given.get(field.name) or context.lift(field.default, field.name, True)
            set_attribute(context, owner, field.name, value, is_raw=True)
        elif field.default_factory is not dataclasses.MISSING:
            value = context.call(field.default_factory)
            set_attribute(context, owner, field.name, value, is_raw=True)
    if after := special_method(context, owner, "__post_init__"):
        kept = {field.name for field in dataclasses.fields(kind)}
        others = (x for x in signature.parameters.values() if x.name not in kept)
        context.call(after, owner, *(given.get(x.name) or context.lift(x.default) for x in others))
    return NONE


def dataclass_of(function: Any, owner: Value) -> type | None:
    """The dataclass whose `__init__` this is."""
    kinds = getattr(own_class(owner), "__mro__", ()) if _is_written_by_dataclass(function) else ()
    found = (x for x in kinds if vars(x).get("__init__") is function)
    return next((x for x in found if isinstance(x, type) and dataclasses.is_dataclass(x)), None)


def construct(context: Context, kind: type, args: Sequence[Value], keywords: Keywords) -> Value:
    if hasattr(kind, "_fields") and issubclass(kind, tuple) and not result_fields(kind):
        return _named_tuple(context, kind, args, keywords)
    made: Value = Instance(kind)
    if result_fields(kind):
        given = bind_call(inspect.signature(kind.__new__), kind.__name__, [made, *args], keywords)
        for name, value in (given.arguments | given.kwargs).items():
            set_attribute(context, made, name, value) if name in result_fields(kind) else None
    elif isinstance(kind.__new__, types.FunctionType):
        made = context.call(kind.__new__, Known(kind), *args, **keywords)
    start = class_member(kind, "__init__")
    if kind is types.SimpleNamespace:
        for name, value in keywords.items():
            set_attribute(context, made, name, value)
    elif isinstance(made, Instance) and start is not object.__init__:
        context.call(start, made, *args, **keywords)
    return made


def bound_arguments(
    context: Context, method: Any, args: Sequence[Value], keywords: Keywords
) -> Value:
    """What `Signature.bind` gives, with which a decorator finds the arguments by name."""
    signature, given = method.__self__, dict[str, Value]()
    for name, value in bind_call(signature, "this call", args, keywords).arguments.items():
        is_table = isinstance(value, dict)
        given[name] = Tupled(value) if isinstance(value, tuple) else value
        given[name] = Cell(Keyed(value), Region()) if is_table else given[name]
    made = Instance(inspect.BoundArguments)
    set_attribute(context, made, "arguments", Cell(Keyed(given), Region()))
    set_attribute(context, made, "_signature", Known(signature))
    return made


def _name(value: Value, function: str) -> str:
    if not isinstance(value, Known):
        raise UserError(f"`{function}` needs a name that is known when compiling; use a dict")
    return str(value.obj)


def _isinstance(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    kinds, content = constant_of(context, args[1]), context.content(args[0])
    named = kinds if isinstance(kinds, tuple) else getattr(kinds, "__args__", (kinds,))
    try:
        answers = {issubclass(x, kinds) for x in classes_of(context, args[0])}
    except TypeError:  # run time decides the classes, or one of them looks at the object
        answers = set()
    # It may be of a subclass, such as a named tuple.
    is_open = isinstance(content, Held) and context.sort(args[0]) in (Sort.TUPLE, Sort.DICT)
    if is_open and any(isinstance(x, type) and {tuple, dict} & {*x.__mro__[1:]} for x in named):
        answers.add(True)
    is_plain = isinstance(content, Held) and not context.type_of(content).may_be(Is.FOREIGN)
    if not answers and is_plain and all(map(_is_of_another_package, named)):
        return Known(False)
    context.findings.asks_types |= len(answers) != 1
    return Known(answers.pop()) if len(answers) == 1 else None


def _is_of_another_package(kind: Any) -> bool:
    """Whether neither Python nor NumPy nor SciPy would make one."""
    home = kind.__module__.partition(".")[0] if isinstance(kind, type) else "builtins"
    is_abstract = isinstance(kind, abc.ABCMeta)
    return not (is_abstract or home in (*sys.stdlib_module_names, "numpy", "scipy"))


def _type(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    kinds = set(classes_of(context, args[0]))
    context.findings.asks_types |= len(kinds) != 1
    if len(args) > 1 or not kinds:
        return None
    if len(kinds) == 1:
        return Known(kinds.pop())
    found = discrete(context, "type({})", args[0], sort=Sort.SCALAR, noun="kind")
    context.facts.options[context.hold(found)] = [*kinds]
    return found


def _callable(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    answers = {class_member(x, "__call__") is not ABSENT for x in classes_of(context, args[0])}
    context.findings.asks_types |= len(answers) != 1
    return Known(answers.pop()) if len(answers) == 1 else None


def _hasattr(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    found = has_attribute(context, args[0], _name(args[1], "hasattr"))
    context.findings.asks_types |= not found
    return found


def _getattr(context: Context, args: Sequence[Value], _: Keywords) -> Value:
    owner, name = args[0], _name(args[1], "getattr")
    has = context.call(hasattr, *args[:2]) if len(args) > 2 else Known(True)
    return branch(
        context, truth(context, has), lambda: get_attribute(context, owner, name), lambda: args[2]
    )


def _getattr_static(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    kinds = [] if isinstance(args[0], Known | Instance) else classes_of(context, args[0])
    is_absent = kinds and all(class_member(x, _name(args[1], "getattr")) is ABSENT for x in kinds)
    return args[2] if is_absent and args[2:] else None


def _setting(is_raw: bool) -> Handler:
    def handler(context: Context, args: Sequence[Value], _: Keywords) -> Value:
        set_attribute(context, args[0], _name(args[1], "setattr"), args[2], is_raw)
        return NONE

    return handler


def _dir(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
    if not isinstance(args[0], Instance | Known) or not is_readable(kind := own_class(args[0])):
        return None
    names = sorted({*dir(kind), *attribute_names(context, args[0])})
    return context.new_list([*map(Known, names)])


def _of_its_class(function: Any) -> Handler:
    def handler(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
        kinds = [] if isinstance(args[0], Known) else classes_of(context, args[0])
        return context.call(function, Known(kinds[0])) if kinds else None

    return handler


def _by_method(name: str) -> Handler:
    def handler(context: Context, args: Sequence[Value], _: Keywords) -> Value | None:
        method = special_method(context, args[0], name) if args else None
        return context.call(method, *args) if method else None

    return handler


def _copying(is_deep: bool) -> Handler:
    def handler(context: Context, args: Sequence[Value], _: Keywords) -> Value:
        value, kind = args[0], own_class(args[0])
        if method := special_method(context, value, "__deepcopy__" if is_deep else "__copy__"):
            return context.call(method, value, *[context.call(dict)] * is_deep)
        if isinstance(value, Instance | Known) and kind and is_readable(kind):
            return context.call(standard.copied_object, Instance(kind), value, Known(is_deep))
        if isinstance(value, Known):
            return value
        return context.call(standard.copied, value, Known(is_deep))

    return handler


# With the fewest arguments that each takes.
HANDLERS: dict[Any, tuple[int, Handler]] = {
    isinstance: (2, _isinstance),
    type: (1, _type),
    callable: (1, _callable),
    hasattr: (2, _hasattr),
    getattr: (2, _getattr),
    inspect.getattr_static: (2, _getattr_static),
    setattr: (3, _setting(is_raw=False)),
    object.__setattr__: (3, _setting(is_raw=True)),
    object.__getattribute__: (
        2,
        lambda context, args, _: get_attribute(context, args[0], _name(args[1], "getattr"), True),
    ),
    object.__init__: (1, lambda *_: NONE),
    object.__new__: (1, lambda _, args, __: Instance(getattr(args[0], "obj", object))),
    super: (2, lambda _, args, __: Super(args[1], getattr(args[0], "obj", object))),
    dir: (1, _dir),
    vars: (1, lambda context, args, _: attribute_table(context, args[0])),
    **{x: (1, _of_its_class(x)) for x in (dataclasses.fields, dataclasses.is_dataclass)},
    copy.copy: (1, _copying(is_deep=False)),
    copy.deepcopy: (1, _copying(is_deep=True)),
    **{x: (0, _by_method(f"__{x.__name__}__")) for x in (len, abs, float, int, bool)},
}
