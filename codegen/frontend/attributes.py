"""Attributes of objects, looked up as Python does: through properties, classes and their bases.

What a function assigns to an object that exists already is seen for the rest of the call. It is
never written back, as no change to an argument is.
"""

import dataclasses
import functools
import types
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from operator import getitem
from typing import Any

from ..errors import UserError, suggestion
from ..ir import types as lattice
from ..ir.builder import name_value
from ..ir.external import External
from ..ir.graph import Const
from .classes import (
    ABSENT,
    class_member,
    classes_of,
    is_readable,
    own_class,
    result_fields,
    special_method,
)
from .context import Context
from .externals import discrete
from .merging import branch
from .methods import array_attribute, call_method
from .opaque import Opaque
from .operators import truth
from .outside import is_same
from .rewrites.table import SPARSE
from .sharing import Region
from .signatures import Keywords
from .solver_results import other_field
from .sorts import Sort
from .sparse_values import modelled, refuse_change
from .spelling import is_library
from .state import Slot
from .values import (
    MISSING,
    NO,
    YES,
    Cell,
    Closure,
    Content,
    Failure,
    Held,
    Instance,
    Keyed,
    Known,
    Stream,
    Super,
    Tupled,
    Value,
    is_result,
)

_PLAIN_MEMBERS = (
    *(types.FunctionType, types.MethodDescriptorType, types.WrapperDescriptorType),
    *(types.MemberDescriptorType, types.GetSetDescriptorType, types.ClassMethodDescriptorType),
    *(staticmethod, classmethod, Opaque),
)


def _original(context: Context, owner: Value) -> Any:
    """The object outside that a value stands for, if its attributes are to be read from that."""
    if isinstance(owner, Known):
        return owner.obj
    is_open = isinstance(owner, Cell) and not isinstance(context.state.get(owner), Held)
    has_class = is_open and own_class(owner) not in (None, list, tuple, dict)
    return owner.original if has_class and isinstance(owner, Cell) else ABSENT


def _followed(context: Context, owner: Value) -> Instance | None:
    if isinstance(owner, Instance):
        return owner
    key = owner if isinstance(owner, Closure) else _original(context, owner)
    return context.findings.instances.get(id(key))


def _at_run_time(context: Context, source: Value, name: str) -> tuple[Value, Value]:
    """An attribute of an argument, read once as the call begins."""
    with context.inside(context.root):
        is_set = discrete(context, f"hasattr({{}}, {name!r})", source, sort=Sort.SCALAR)
        op = External(
            template=f"getattr(_0, {name!r}, None)",
            refusal="an object gets no gradient, unless it is a dataclass; leave it out of wrt",
            gives=lambda _: lattice.ANYTHING,
        )
        (atom,) = context.emit(op, context.hold(source))
    name_value(atom, name)
    value = context.value(atom, Sort.UNKNOWN)
    assert isinstance(value, Cell)
    value.birth = value.stale.birth = 0
    return value, is_set


def _slots(context: Context, instance: Instance, name: str) -> tuple[Slot, Slot]:
    if name in instance.attributes:
        return instance.attributes[name]
    source, found = instance.source, (MISSING, NO)
    if isinstance(source, Cell):
        return instance.declare(name, *_at_run_time(context, source, name))
    if isinstance(source, Known) and _has_outside(context, source.obj, name):
        return instance.declare(
            name, context.outside(partial(getattr, source.obj, name), name), YES
        )
    return instance.declare(name, *found)


def _has_outside(context: Context, obj: Any, name: str) -> bool:
    return bool(getattr(context.outside(partial(hasattr, obj, name), "has"), "obj", False))


def _bound(context: Context, function: Any, owner: Value) -> Closure:
    def call(args: list[Value], keywords: dict[str, Value]) -> Value:
        return context.call(function, owner, *args, **keywords)

    return Closure(call, (id(function), id(owner)), 0, owner)


def _lacks(kind: type, name: str, known: Sequence[str]) -> Failure:
    message = f"{kind.__name__!r} object has no attribute {name!r}{suggestion(name, known)}"
    return Failure(AttributeError, message)


def _of_class(context: Context, owner: Value, kind: type, name: str, member: Any) -> Value:
    """What a member of a class is, when it is read from an object of that class."""
    if isinstance(member, property) and member.fget:
        return context.call(member.fget, owner)
    if isinstance(member, functools.cached_property):
        set_attribute(context, owner, name, value := context.call(member.func, owner), is_raw=True)
        return value
    if isinstance(member, types.FunctionType | types.WrapperDescriptorType):
        return _bound(context, member, owner)
    if isinstance(member, types.MethodDescriptorType):
        return _bound(context, member, owner)
    if member is ABSENT or isinstance(member, types.MemberDescriptorType):
        if method := special_method(context, owner, "__getattr__"):
            return context.call(method, owner, Known(name))
        raise _lacks(kind, name, [*dir(kind), *getattr(owner, "attributes", ())])
    getter = class_member(type(member), "__get__")
    if isinstance(getter, types.FunctionType):
        return context.call(getter, Known(member), owner, Known(kind))
    if isinstance(member, staticmethod | classmethod) or getter is ABSENT:
        return (
            context.lift(member.__get__(None, kind))
            if getter is not ABSENT
            else (context.outside(partial(getattr, kind, name), name))
        )
    raise UserError(f"`.{name}` is computed by code that cannot be read; pass its value in")


def _is_computed(member: Any) -> bool:
    """Whether a member of a class comes before what its objects hold themselves."""
    is_field = isinstance(member, types.MemberDescriptorType | types.GetSetDescriptorType)
    return hasattr(type(member), "__set__") and not is_field


def _of_outside(context: Context, owner: Value, obj: Any, name: str) -> Value:
    """Python would compute some attributes from the object as it is without the assignments."""
    fetch, member = partial(getattr, obj, name), class_member(type(obj), name)
    is_stale = context.findings.changes_objects and id(obj) not in context.findings.fixed
    is_stale |= _followed(context, owner) is not None
    is_held = name in getattr(obj, "__dict__", ()) and not _is_computed(member)
    is_plain = isinstance(member, _PLAIN_MEMBERS) or not hasattr(type(member), "__get__")
    if member is ABSENT:
        is_plain = not special_method(context, owner, "__getattr__")
    try:
        # A property that gives a new object each time is also cheaper to read than to watch.
        is_property = isinstance(member, property)
        if not (is_held or is_plain) and (
            is_stale or (is_property and not is_same(fetch(), fetch()))
        ):
            try:
                with context.tentatively():
                    return _of_class(context, owner, type(obj), name, member)
            except UserError:
                if is_stale:
                    raise
        return context.outside(fetch, name)
    except AttributeError as error:
        _has_outside(context, obj, name)  # it may come later
        raise Failure(AttributeError, f"{error}{suggestion(name, dir(obj))}") from None


def _of_instance(context: Context, owner: Value, instance: Instance, name: str) -> Value:
    member = ABSENT if name in result_fields(instance.kind) else class_member(instance.kind, name)
    of_class = partial(_of_class, context, owner, instance.kind, name, member)
    is_code = member is not ABSENT and hasattr(type(member), "__get__")
    is_field = isinstance(member, types.MemberDescriptorType)
    if _is_computed(member) or (is_code and not is_field and name not in instance.attributes):
        return of_class()
    value, is_set = map(context.state.get, _slots(context, instance, name))
    if getattr(is_set, "obj", None) is False:
        return of_class()
    if member is ABSENT or is_field:
        context.content(value)
        found: Value = value
        return found
    return branch(context, truth(context, is_set), lambda: value, of_class)


def get_attribute(context: Context, owner: Value, name: str, is_raw: bool = False) -> Value:
    """If it `is_raw`, it is as `object.__getattribute__` does it."""
    is_followed = not is_raw and _followed(context, owner)
    if method := is_followed and special_method(context, owner, "__getattribute__"):
        return context.call(method, owner, Known(name))
    if isinstance(owner, Super):
        inner = owner.owner
        is_class = isinstance(inner, Known) and isinstance(inner.obj, type)
        kind = inner.obj if is_class and isinstance(inner, Known) else own_class(inner)
        assert kind
        member = class_member(kind, name, owner.after)
        if name == "__new__" or (is_class and isinstance(member, classmethod)):
            return Known(getattr(super(owner.after, kind), name))
        return _of_class(context, inner, kind, name, member)
    if name == "__class__":
        return context.call(type, owner)
    instance, obj = _followed(context, owner), _original(context, owner)
    if name == "__dict__" and (instance or is_readable(own_class(owner))):
        return attribute_table(context, owner)
    if name == "__doc__" and isinstance(owner, Closure):
        return Known("")
    if instance and (obj is ABSENT or name in instance.attributes):
        return _of_instance(context, owner, instance, name)
    if obj is not ABSENT:
        return _of_outside(context, owner, obj, name)
    kind = own_class(owner)
    if isinstance(owner, Tupled) and name in owner.fields:
        return owner.items[owner.fields.index(name)]
    if is_result(owner):
        return other_field(context, owner, name)
    if isinstance(owner, Tupled) and kind:
        return _of_class(context, owner, kind, name, class_member(kind, name))
    kinds = classes_of(context, owner)
    if kinds and all(x.__module__ in ("numpy", "builtins") for x in kinds):
        members = [class_member(x, name) for x in kinds]
        if all(x is ABSENT for x in members) and context.sort(owner) is not Sort.TUPLE:
            raise _lacks(kinds[0], name, dir(kinds[0]))
        if all(isinstance(x, types.MethodDescriptorType) for x in members):
            return _bound(context, members[0], owner)
    return array_attribute(context, owner, name)


def has_attribute(context: Context, owner: Value, name: str) -> Value | None:
    """None if only run time can tell."""
    instance, obj = _followed(context, owner), _original(context, owner)
    if instance and (obj is ABSENT or name in instance.attributes):
        member = class_member(instance.kind, name)
        is_plain = member is ABSENT or isinstance(member, types.MemberDescriptorType)
        hooks = (special_method(context, owner, x) for x in ("__getattr__", "__getattribute__"))
        if is_plain and not any(hooks):
            is_set: Value = context.state.get(_slots(context, instance, name)[1])
            return is_set
        with suppress(Failure), context.tentatively():
            get_attribute(context, owner, name)
            return YES
        return NO
    if obj is not ABSENT:
        return Known(_has_outside(context, obj, name))
    content = context.content(owner)
    specimens = context.facts.specimens(content.atom) if isinstance(content, Held) else []
    # A tuple of run time may be a named one.
    is_open = isinstance(content, Held) and context.sort(owner) is Sort.TUPLE
    is_open = is_open and not hasattr(tuple, name) and name not in ("dtype", "shape", "ndim")
    answers = {
        class_member(type(x), name) is not ABSENT or hasattr(x, name) for x in specimens
    } or {class_member(x, name) is not ABSENT for x in classes_of(context, owner)}
    return Known(answers.pop()) if len(answers) == 1 and not is_open else None


def attribute_names(context: Context, owner: Value) -> list[str]:
    """The keys of an object's `__dict__`."""
    instance, obj = _followed(context, owner), _original(context, owner)
    if isinstance(getattr(instance, "source", None), Cell) or (not instance and obj is ABSENT):
        raise UserError("the attributes of this object are known only at run time; name each one")
    names = dict.fromkeys(() if obj is ABSENT else vars(obj), True)
    context.outside(partial(_count_attributes, obj), "count") if names else None
    for name, (_, slot) in instance.attributes.items() if instance else ():
        is_set = getattr(context.state.get(slot), "obj", None)
        if is_set is None:
            raise UserError(f"`.{name}` is assigned on some paths only; assign it on all")
        names[name] = is_set
    return [name for name, is_set in names.items() if is_set]


def _count_attributes(obj: Any) -> int:
    return len(vars(obj))


def attribute_table(context: Context, owner: Value) -> Cell:
    """An object's `__dict__`, which passes on what is assigned to it."""
    instance, obj = _followed(context, owner), _original(context, owner)

    def held(name: str) -> Value:
        if instance and name in instance.attributes:
            value: Value = context.state.get(instance.attributes[name][0])
            return value
        is_hidden = _is_computed(class_member(type(obj), name))
        fetch = partial(getitem, vars(obj), name) if is_hidden else partial(getattr, obj, name)
        return context.outside(fetch, name)

    def write(content: Content) -> None:
        before = context.content(table)
        assert isinstance(before, Keyed)
        if not isinstance(content, Keyed):
            raise UserError("only a known name can be assigned in `__dict__`; use a dict")
        for name in {**before.items, **content.items}:
            if (value := content.items.get(name, MISSING)) is not before.items.get(name):
                _store(context, _to_change(context, owner, name), name, value, table)

    table = Cell(Keyed({name: held(name) for name in attribute_names(context, owner)}), Region())
    table.writes_to, table.cause = (
        write,
        "this `__dict__` is older than an attribute; read it again",
    )
    tables = instance.tables if instance else context.findings.tables.setdefault(id(obj), [])
    tables.append(table)
    return table


def _store(
    context: Context, instance: Instance, name: str, value: Value, table: Cell | None = None
) -> None:
    content = context.state.get(value) if isinstance(value, Cell) else None
    name_value(content.atom, name.strip("_")) if isinstance(content, Held) else None
    slot, is_set = _slots(context, instance, name)
    context.state.commit({slot: value, is_set: NO if value is MISSING else YES})
    for other in (x for x in instance.tables if x is not table):
        context.state.set(other.stale, Held(Const(True), Sort.SCALAR))


def _to_change(context: Context, owner: Value, name: str) -> Instance:
    refuse_change(context, owner)
    kind, obj, findings = own_class(owner), _original(context, owner), context.findings
    if isinstance(obj, type | types.ModuleType) or is_library(obj):
        raise UserError(f"this changes `{obj.__name__}` for good; use a variable, and return it")
    if obj is not ABSENT and kind:
        followed = findings.instances.setdefault(id(obj), Instance(kind, Known(obj)))
        followed.tables += findings.tables.pop(id(obj), [])
        findings.changes_objects |= id(obj) not in findings.fixed
    if isinstance(owner, Closure):  # as an event of `solve_ivp` is made terminal
        findings.instances.setdefault(id(owner), Instance(types.FunctionType)).source = owner
    if not (instance := _followed(context, owner)):
        findings.asks_types = True
        raise UserError(
            f"`.{name}` cannot be assigned on this value; use a variable, and return it"
        )
    if instance.is_copied:
        raise UserError(
            "this object is one of several, by the path that was taken; assign its attribute in "
            "each branch, or make a new object"
        )
    return instance


def set_attribute(
    context: Context, owner: Value, name: str, value: Value, is_raw: bool = False
) -> None:
    """If it `is_raw`, it is as `object.__setattr__` does it."""
    kind, instance = own_class(owner), _to_change(context, owner, name)
    member = ABSENT if name in result_fields(instance.kind) else class_member(instance.kind, name)
    is_raw |= bool(result_fields(instance.kind))
    if not is_raw and getattr(getattr(kind, "__dataclass_params__", None), "frozen", False):
        raise Failure(dataclasses.FrozenInstanceError, f"cannot assign to field {name!r}")
    if not is_raw and (method := special_method(context, owner, "__setattr__")):
        context.call(method, owner, Known(name), value)
    elif isinstance(member, property):
        if not member.fset:
            raise Failure(AttributeError, f"the property {name!r} has no setter")
        context.call(member.fset, owner, value)
    elif _is_computed(member):
        descriptor: Any = type(member)
        context.call(descriptor.__set__, Known(member), owner, value)
    else:
        _store(context, instance, name, value)


def call_attribute(
    context: Context, owner: Value, name: str, args: Sequence[Value], keywords: Keywords
) -> Value:
    if name == "solve" and isinstance(owner, Cell) and isinstance(context.content(owner), Held):
        return context.call(SPARSE["solve"], owner, *args, **keywords)
    if name == "setdiag":
        refuse_change(context, owner)
    owner = owner if name == "dot" else modelled(context, owner, *args, *keywords.values())
    kind = own_class(owner)
    member = class_member(kind, name) if kind else ABSENT
    is_object = isinstance(owner, Instance | Super | Closure | Stream) or (
        isinstance(owner, Known) and not isinstance(owner.obj, str | set)
    )
    if isinstance(owner, Tupled) and owner.fields and name in ("_replace", "_asdict"):
        named = {**dict(zip(owner.fields, owner.items, strict=True)), **keywords}
        return context.call(kind if name == "_replace" else dict, **named)
    has_class = isinstance(owner, Tupled) or _original(context, owner) is not ABSENT
    is_built_in = isinstance(member, types.MethodDescriptorType) or kind in (None, str)
    if is_object or is_result(owner) or (has_class and not is_built_in):
        return context.call(get_attribute(context, owner, name), *args, **keywords)
    return call_method(context, owner, name, args, keywords)
