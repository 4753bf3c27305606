"""What is known of each value's shape and dtype, for inputs of any rank and precision."""

from __future__ import annotations

import enum
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from ..ir.graph import (
    UNASSIGNED,
    Apply,
    Atom,
    Block,
    Const,
    If,
    Loop,
    Node,
    Var,
    applications,
    regions,
)
from ..ir.primitives import (
    FACTORISATIONS,
    FROM_SPECTRUM,
    LEAVING_THE_REALS,
    MATRIX_MASKS,
    POSITIONS,
    SELECTIONS,
    TO_SPECTRUM,
    Kind,
    Primitive,
)
from ..registry.rule import Rule
from ..registry.spec import ParamKind
from ..support.patterns import alternatives


class Precision(enum.IntEnum):
    """In the order in which they absorb each other."""

    PYTHON = 0  # not an array: a number, flag or shape
    BOOLEAN = 1
    WORKING = 2  # that of the inputs, which all share one
    UNKNOWN = 3


class Field(enum.IntEnum):
    REAL = 0
    AS_INPUTS = 1
    UNKNOWN = 2


@dataclass(frozen=True)
class Reduced:
    """A shape with some axes cut to size 1."""

    base: ShapeOf
    axis: Atom


# A shape is the broadcast of the shapes of these values.
ShapeOf = frozenset[Var | Reduced]


@dataclass(frozen=True)
class Fact:
    """`subject` is set on a shape or dtype, and is what is known of an array that has it."""

    precision: Precision
    field: Field
    shape: ShapeOf = frozenset()
    is_array: bool = True
    subject: Fact | None = None

    def same_dtype(self, other: Fact) -> bool:
        known = self.precision is Precision.WORKING and self.field is not Field.UNKNOWN
        return known and (self.precision, self.field) == (other.precision, other.field)


_PYTHON = Fact(Precision.PYTHON, Field.REAL, is_array=False)
_NEVER_ARRAYS = frozenset(
    {"restore", "pack_list", "record", "append", "named_outputs", "cotangents", "split", "unstack"}
)
_KEEPING_FORM = ("zero_gradient", "accumulate", "add_at", "alias", "like")
_EVERYTHING = Const(None), Const(False)  # as `axis` and `keepdims`


def mentions_complex(block: Block) -> bool:
    """Whether a graph holds a complex constant, or may make real values complex."""
    transforms = any(
        node.op.name in TO_SPECTRUM | LEAVING_THE_REALS for node in applications(block)
    )
    return transforms or has_complex_constant(block)


def has_complex_constant(block: Block) -> bool:
    constants = (x for node in applications(block) for x in node.args if isinstance(x, Const))
    return any(isinstance(constant.value, complex) for constant in constants)


def _ends(pattern: list[list[str]], tail: list[list[str]]) -> bool:
    """Whether one shape pattern fixes another as its last axes."""
    # A product of two free sizes fixes nothing.
    if len(pattern) > 1 or len(tail) > 1 or any(x == "..." or "*" in x[1:] for x in tail[0]):
        return False
    return pattern[0][len(pattern[0]) - len(tail[0]) :] == tail[0]


class Facts:
    """Learns about each node in turn."""

    def __init__(self, may_be_complex: bool) -> None:
        self._facts: dict[Var, Fact] = {}
        self._unknown_field = Field.UNKNOWN if may_be_complex else Field.REAL
        self._trailing: set[tuple[Var, Var]] = set()  # the first's shape ends the second's
        self._least_ranks: dict[Var, int] = {}
        self._lengths: dict[Atom, int] = {}  # of the tuples that are written out
        self._items: dict[Atom, Sequence[Atom]] = {}  # the values that a tuple's items are like
        self._tuples: set[Atom] = set()
        self._reductions: set[Var] = set()
        self.maybe_absent: set[Var] = set()  # may be None, or unassigned
        self._whole: set[Atom] = set()

    @classmethod
    def of_arguments(
        cls, rule: Rule, block: Block, params: Sequence[Var], tangents: bool = False
    ) -> Facts:
        """The facts that a rule's declaration gives, for a copy of `block` with these params."""
        spec = rule.declaration.spec
        has_dtype = any(param.kind is ParamKind.DTYPE for param in rule.params.values())
        facts = cls(spec.complex or has_dtype or mentions_complex(block))
        args = dict(zip(rule.arguments, params, strict=False))
        for name, param in rule.params.items():
            mask = Fact(Precision.BOOLEAN, Field.REAL, frozenset([args[name]]))
            facts._facts[args[name]] = mask if param.kind is ParamKind.MASK else _PYTHON
            if param.kind is ParamKind.ARRAY:
                precision = Precision.UNKNOWN if param.keeps else Precision.WORKING
                facts._facts[args[name]] = replace(mask, precision=precision)
            if param.kind in (ParamKind.ARRAY, ParamKind.MASK) and param.may_be_none:
                facts.maybe_absent.add(args[name])
            if param.kind is ParamKind.INDICES:
                facts._facts[args[name]] = replace(mask, precision=Precision.UNKNOWN)
                facts.maybe_absent.update([args[name]] * (param.default is None))
            if param.kind in (ParamKind.FLAG, ParamKind.INDICES) or True in param.choices:
                facts._whole.add(args[name])
        facts._facts.update(dict.fromkeys(params[len(args) + 1 :], _PYTHON))  # the slots
        field = Field.AS_INPUTS if spec.complex else Field.REAL
        forms = {args[name]: alternatives(pattern) for name, pattern in rule.inputs.items()}
        for var, words in forms.items():
            shared = Fact(Precision.WORKING, field, frozenset([var]))
            own = replace(shared, precision=Precision.UNKNOWN, field=facts._unknown_field)
            facts._facts[var] = shared if spec.promote else own
            facts._least_ranks[var] = min(sum(x[0] not in ".*" for x in form) for form in words)
        facts.maybe_absent.update(args[name] for name in spec.optional)
        for var, tangent in zip(forms, params[len(args) :] if tangents else (), strict=False):
            facts._facts[tangent] = facts[var]
            facts.maybe_absent.update([tangent] * (var in facts.maybe_absent))
        for (var, words), (other, longer) in permutations(forms.items(), 2):
            usable = other not in facts.maybe_absent and (other, var) not in facts._trailing
            if usable and _ends(longer, words):
                facts._trailing.add((var, other))
        return facts

    @classmethod
    def of_graph(cls, rule: Rule, block: Block, tangents: bool = False) -> Facts:
        facts = cls.of_arguments(rule, block, block.params, tangents)
        facts._learn_all(block.nodes)
        return facts

    def __getitem__(self, atom: Atom) -> Fact:
        if isinstance(atom, Const):
            is_complex = isinstance(atom.value, complex)
            return replace(_PYTHON, field=Field.UNKNOWN) if is_complex else _PYTHON
        return self._facts.get(atom) or self._unknown(atom)

    def _unknown(self, var: Var) -> Fact:
        return Fact(Precision.UNKNOWN, self._unknown_field, frozenset([var]), is_array=False)

    def covers(self, large: ShapeOf, small: ShapeOf) -> bool:
        """Whether broadcasting with `small` leaves `large` as it is."""
        return all(
            part in large
            or (isinstance(part, Reduced) and self.covers(large, part.base))
            or any((part, whole) in self._trailing for whole in large)
            for part in small
        )

    def is_surely_array(self, atom: Atom) -> bool:
        return self[atom].is_array and atom not in self.maybe_absent and atom not in self._tuples

    def python_type(self, atom: Atom) -> str:
        """Roughly what a type checker takes a value for."""
        if atom in (UNASSIGNED, Const(None)):
            return "None"
        if atom in self._tuples or atom in self.maybe_absent:
            return "tuple" if atom in self._tuples else "optional"
        return "array" if self[atom].is_array else "other"

    def least_rank(self, atom: Atom) -> int:
        return self._least_rank(self[atom].shape)

    def may_be_whole(self, atom: Atom) -> bool:
        """Whether it may be a flag, or an array of booleans or integers made from masks."""
        is_flag = isinstance(atom, Const) and isinstance(atom.value, bool)
        return is_flag or atom in self._whole or self[atom].precision is Precision.BOOLEAN

    def _stays_whole(self, node: Apply) -> bool:
        assert isinstance(node.op, Primitive)
        name, fact = node.op.name, self[node.results[0]]
        if fact.precision is Precision.PYTHON:
            return node.op.kind is Kind.PREDICATE or name in ("not", "is_none", "contains")
        values = node.args[name == "where" :]
        if any(isinstance(x, Const) and isinstance(x.value, float | complex) for x in values):
            return False
        arrays = [x for x in values if self[x].precision is not Precision.PYTHON]
        computes = fact.precision is Precision.UNKNOWN and name not in ("divide", "eye")
        return computes and all(map(self.may_be_whole, arrays))

    def is_reduction(self, var: Var) -> bool:
        return var in self._reductions

    def _least_rank(self, shape: ShapeOf) -> int:
        ranks = (
            self._least_rank(part.base)
            if isinstance(part, Reduced)
            else self._least_ranks.get(part, 0)
            for part in shape
        )
        return max(ranks, default=0)

    def learn(self, node: Node) -> None:
        """Take in a node whose regions have been learnt already."""
        if isinstance(node, Apply) and len(node.results) == 1:
            self._facts[node.results[0]] = self._of_primitive(node)
            if self._stays_whole(node):
                self._whole.update(node.results)
            keeps_form = node.op.name in _KEEPING_FORM and node.args[0] in self._tuples
            if keeps_form or node.op.name in ("pack", "named_outputs", "cotangents"):
                self._tuples.update(node.results)
            if node.op.name == "pack":
                self._lengths[node.results[0]] = len(node.args)
                self._items[node.results[0]] = node.args
            elif node.op.name in ("named_outputs", "cotangents"):
                model = node.args[node.op.name == "cotangents"]
                self._items[node.results[0]] = self._items.get(model, ())
            elif node.op.name == "reshape":
                self._least_ranks[node.results[0]] = self._lengths.get(node.args[1], 0)
        elif isinstance(node, If):
            for result, *sources in zip(
                node.results, node.then.results, node.orelse.results, strict=True
            ):
                self._facts[result] = self._either(result, sources)
                self._tuples.update([result] * (not self._tuples.isdisjoint(sources)))
                if any(map(self.may_be_whole, sources)):
                    self._whole.add(result)

    def _learn_all(self, nodes: Iterable[Node]) -> None:
        for node in nodes:
            if isinstance(node, Loop) and self[node.items].precision is Precision.PYTHON:
                self._facts[node.body.params[0]] = replace(_PYTHON, field=self[node.items].field)
            for region in regions(node):
                self._learn_all(region.nodes)
            self.learn(node)

    def _either(self, result: Var, sources: list[Atom]) -> Fact:
        if any(x in (UNASSIGNED, Const(None)) or x in self.maybe_absent for x in sources):
            self.maybe_absent.add(result)
        first, *rest = [self[x] for x in sources if x != UNASSIGNED] or [self[result]]
        second = rest[0] if rest else first
        if first == second:
            return first
        if first.precision is second.precision is Precision.PYTHON:
            return replace(_PYTHON, field=max(first.field, second.field))
        return Fact(
            first.precision if first.precision is second.precision else Precision.UNKNOWN,
            first.field if first.field is second.field else Field.UNKNOWN,
            first.shape if first.shape == second.shape else frozenset([result]),
            first.is_array and second.is_array,
        )

    def _combined(self, args: Sequence[Atom]) -> Fact:
        facts = [self[arg] for arg in args] or [_PYTHON]
        shape: ShapeOf = frozenset().union(*(fact.shape for fact in facts))
        shape = frozenset(x for x in shape if not self.covers(shape - {x}, frozenset([x])))
        precision = max(fact.precision for fact in facts)
        field = max(fact.field for fact in facts)
        return Fact(precision, field, shape, any(fact.is_array for fact in facts))

    def _of_primitive(self, node: Apply) -> Fact:
        assert isinstance(node.op, Primitive)
        name, kind, args = node.op.name, node.op.kind, node.args
        own: ShapeOf = frozenset(node.results)
        if name in _NEVER_ARRAYS:
            return self._unknown(node.results[0])
        if name == "getitem" and type(place := getattr(args[1], "value", None)) is int:
            for item in self._items.get(args[0], ())[place:][:1]:
                if self[item].precision is Precision.WORKING and self.is_surely_array(item):
                    return self[item]
        if kind is Kind.STATIC:
            return replace(_PYTHON, subject=self._subject(name, args))
        if name in POSITIONS:
            return Fact(Precision.UNKNOWN, Field.REAL, own)
        selects = name in SELECTIONS and self[args[0]].precision is not Precision.PYTHON
        fact = self._combined(args[:1] if selects else args)
        makes_array = kind in (Kind.NEW, Kind.VIEW, Kind.REDUCTION) or name == "as_dtype"
        if fact.precision is Precision.PYTHON and not makes_array:
            return replace(_PYTHON, field=fact.field)
        on_masks = all(self[arg].precision is Precision.BOOLEAN for arg in args)
        if kind is Kind.PREDICATE or (on_masks and name in ("multiply", "maximum", "minimum")):
            return replace(fact, precision=Precision.BOOLEAN, field=Field.REAL)
        if name == "where":
            values = self._combined(args[1:])
            fact = replace(fact, precision=values.precision, field=values.field, is_array=True)
        if name in ("abs", "real", "imag", "eigvalsh", "svdvals", *FROM_SPECTRUM):
            fact = replace(fact, field=Field.REAL)
        if name in TO_SPECTRUM:
            fact = replace(fact, field=Field.UNKNOWN)
        if name == "real_if_close" and fact.field is not Field.REAL:
            fact = replace(fact, field=Field.UNKNOWN)
        if name in MATRIX_MASKS:
            return Fact(Precision.BOOLEAN, Field.REAL, own)
        if name in LEAVING_THE_REALS or (name in FACTORISATIONS and fact.field is not Field.REAL):
            fact = replace(fact, field=Field.UNKNOWN)
        if fact.precision < Precision.WORKING and not (kind is Kind.VIEW and fact.is_array):
            fact = replace(fact, precision=Precision.UNKNOWN)  # an integer, or float64
        given = dict(zip(node.op.signature.parameters, args, strict=False))
        if given.get("dtype", Const(None)) != Const(None):
            like = self[given["dtype"]].subject or Fact(Precision.UNKNOWN, Field.UNKNOWN)
            fact = replace(fact, precision=like.precision, field=like.field, is_array=True)
        if kind in (Kind.ELEMENTWISE, Kind.PART) or name in ("copy", "alias"):
            return fact
        if name in ("add_at", "add_at_class"):
            return self[args[0]]
        if kind is Kind.CONTAINER:
            mixed = (
                len({(self[x].precision, self[x].field) for x in args}) > 1 and name != "getitem"
            )
            return self[node.results[0]] if mixed else replace(fact, shape=own)
        if kind is Kind.REDUCTION:
            self._reductions.update(node.results)
        if name == "broadcast_sum":  # no other value is known to have the same shape
            own = frozenset([Reduced(self[args[0]].shape, node.results[0])])
        elif kind is Kind.REDUCTION and given["keepdims"] == Const(True):
            own = frozenset([Reduced(self[args[0]].shape, given["axis"])])
        elif kind is Kind.REDUCTION and (given["axis"], given["keepdims"]) == _EVERYTHING:
            own = frozenset()
        elif name in ("tril", "triu") and self.least_rank(args[0]) > 1:  # a vector becomes a matrix
            own = self[args[0]].shape
        elif "shape" in given and (like_shape := self[given["shape"]].subject):
            own = like_shape.shape
        return replace(fact, shape=own, is_array=True)

    def _subject(self, name: str, args: Sequence[Atom]) -> Fact | None:
        if name in ("shape", "dtype"):
            return self[args[0]]
        base = self[args[0]].subject
        if name == "reduced_shape" and base and args[2] == Const(True):
            return replace(base, shape=frozenset([Reduced(base.shape, args[1])]))
        return None
