"""A rule in the registry: its arguments, and its formulas as graphs."""

import inspect
import keyword
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ..errors import Position
from ..ir.graph import Block, Operation, applications
from ..support.patterns import alternatives
from .spec import Declaration, ParamKind

REQUIRED = inspect.Parameter.empty
# Stands for every value that the formulas do not compare a param with.
ANY_OTHER = "<any other>"

_RESERVED = {
    "g": "the cotangent",
    "out": "the output",
    "np": "NumPy",
    "wrt": "the choice of gradients",
}
_CONVERTERS = {
    ParamKind.NUMBER: "as_number",
    ParamKind.INTEGER: "as_integer",
    ParamKind.SIZE: "as_size",
    ParamKind.SHAPE: "as_shape",
    ParamKind.MASK: "as_mask",
    ParamKind.INDICES: "as_indices",
    ParamKind.DTYPE: "as_float_dtype",
    ParamKind.OPAQUE: "as_plain",
}
_PATTERN_WORD = re.compile(r"\*[^\W\d]\w*|\w+(\*\w+)*")


@dataclass(frozen=True)
class Param:
    """A non-differentiable argument. Its last choice may be ANY_OTHER."""

    name: str
    default: Any
    kind: ParamKind
    choices: tuple[Any, ...] = ()
    single: bool = False  # an axis that is never a tuple
    samples: tuple[Any, ...] = ()
    # Of a fixed array: its shape, what it may hold besides floats, and whether `compile` may
    # differentiate the forward in it.
    pattern: str = "..."
    keeps: str | None = None
    differentiable: bool | str = False  # or the built-in rule that is the same, with it as an input

    @property
    def may_be_none(self) -> bool:
        """One that has no default says so with `choices: [None]`."""
        return self.default is None or None in self.choices

    @property
    def converter(self) -> str | None:
        """The support function that checks a value and gives it the form that was proved."""
        return "as_integer" if self.single else _CONVERTERS.get(self.kind)


@dataclass(frozen=True)
class Condition:
    """A conjunct of a domain, a kink or a limit, as a graph of the rule's arguments."""

    text: str
    graph: Block


@dataclass(frozen=True)
class Formulas:
    """Each graph takes the rule's arguments first.

    `forward` gives the output and then its named values. `backward` also takes those, then the
    cotangent, then, for an input such as `*operands`, the position to differentiate.
    `tangent` takes a tangent for each input in the cotangent's place.
    A kink also takes the output and the cotangent, and gives its condition and each gradient.
    A limit's text is the name of its precision, and a frozen condition's that of its input.
    """

    definition: Block
    forward: Block
    backward: Block | None
    output_shape: Block | None
    domain: tuple[Condition, ...]
    kinks: tuple[Condition, ...] = ()
    limits: tuple[Condition, ...] = ()
    frozen: tuple[Condition, ...] = ()
    tangent: Block | None = None

    @property
    def operations(self) -> list[Operation]:
        """Those that any of them applies."""
        graphs = [self.definition, self.forward, self.backward, self.output_shape, self.tangent]
        graphs += [x.graph for x in (*self.domain, *self.kinks, *self.limits, *self.frozen)]
        return [node.op for graph in graphs if graph for node in applications(graph)]


@dataclass(eq=False, repr=False)
class Rule(Operation):
    """Rules refer to each other, so the formulas and params are filled in once all exist."""

    declaration: Declaration
    formulas: Formulas = field(init=False)
    params: dict[str, Param] = field(init=False)
    is_shipped: bool = False

    @property
    def known_as(self) -> str:
        return self.name if self.is_shipped else ""

    @property
    def body(self) -> Block:
        return self.formulas.forward

    @property
    def position(self) -> Position:
        return self.declaration.locate((), False)

    @cached_property
    def arguments(self) -> list[str]:
        return list(self.signature.parameters)

    @property
    def tuples(self) -> dict[str, tuple[str, ...]]:
        """The arguments that a caller of the module passes together, as one tuple."""
        return self.declaration.spec.tuples

    @cached_property
    def module_signature(self) -> inspect.Signature:
        """With each tuple in place of its members."""
        pairs = self.tupled(self.signature.parameters).items()
        return inspect.Signature(
            [x[0].replace(name=name) if name in self.tuples else x for name, x in pairs]
        )

    def tupled(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Arguments as the module takes them."""
        owners = {member: name for name, members in self.tuples.items() for member in members}
        return {
            owners.get(name, name): (
                tuple(arguments[x] for x in self.tuples[owners[name]]) if name in owners else value
            )
            for name, value in arguments.items()
        }

    @cached_property
    def inputs(self) -> dict[str, str]:
        """The differentiable inputs, in the order of the signature, with their patterns."""
        patterns = {name.lstrip("*"): text for name, text in self.declaration.spec.inputs.items()}
        return {
            name: " ".join(patterns[name].split()) for name in self.arguments if name in patterns
        }

    @property
    def fixed_arrays(self) -> list[str]:
        """The params that are arrays of numbers, in which the rule has no gradient."""
        return [name for name, param in self.params.items() if param.kind is ParamKind.ARRAY]

    @property
    def patterns(self) -> dict[str, str]:
        """The shape patterns of the inputs, and then those that fixed arrays have."""
        own = {name: self.params[name].pattern for name in self.fixed_arrays}
        return {**self.inputs, **{name: text for name, text in own.items() if text != "..."}}

    @property
    def is_stop(self) -> bool:
        """Whether all of every input is frozen, so that its gradient is 0 by decree."""
        return all(self.declaration.spec.frozen.get(name) == "True" for name in self.inputs)

    @cached_property
    def variadic(self) -> bool:
        return any(name.startswith("*") for name in self.declaration.spec.inputs)

    @property
    def takes_list(self) -> bool:
        """Whether its any number of arrays come as one list, and not one by one."""
        kinds = (x.kind for x in self.signature.parameters.values())
        return self.variadic and inspect.Parameter.VAR_POSITIONAL not in kinds

    @property
    def outputs(self) -> tuple[str, ...]:
        """Empty for a rule whose value is always one array."""
        return self.declaration.spec.outputs


def declare(declaration: Declaration) -> Rule:
    """A rule with a checked name and signature."""
    if not _is_name(declaration.name) or declaration.name.startswith("_"):
        raise declaration.error("a rule's name must be a Python name that does not start with '_'")
    _check_arguments(declaration)
    _check_patterns(declaration)
    rule = Rule(declaration.name, _signature(declaration), declaration)
    _check_tuples(rule)
    return rule


def _check_tuples(rule: Rule) -> None:
    parameters = rule.signature.parameters.values()
    free = [
        x.name for x in parameters if x.default is REQUIRED and x.kind is x.POSITIONAL_OR_KEYWORD
    ]
    for name, members in rule.tuples.items():
        if not _is_name(name) or name in (*_RESERVED, *rule.arguments):
            raise rule.declaration.error(f"'{name}' cannot name a tuple; rename it", "tuples", name)
        runs = (tuple(free[start : start + len(members)]) for start in range(len(free)))
        if len(members) < 2 or members not in runs or rule.variadic:
            message = "a tuple holds two or more required arguments that follow each other"
            raise rule.declaration.error(message, "tuples", name)
        free = [x for x in free if x not in members]


def _is_name(name: str) -> bool:
    plain = name == unicodedata.normalize("NFKC", name)  # Python would read another name
    return name.isidentifier() and plain and not keyword.iskeyword(name)


def _check_arguments(declaration: Declaration) -> None:
    spec = declaration.spec
    if not spec.inputs:
        raise declaration.error("a rule needs at least one input", "inputs")
    if len(spec.inputs) > 1 and any(name.startswith("*") for name in spec.inputs):
        raise declaration.error("an input such as *operands must be the only one", "inputs")
    for key, names in (("inputs", spec.inputs), ("params", spec.params)):
        for name in names:
            bare = name.removeprefix("*") if key == "inputs" else name
            if bare in _RESERVED:
                raise declaration.error(
                    f"'{bare}' stands for {_RESERVED[bare]}; rename it", key, name
                )
            if not _is_name(bare):
                raise declaration.error(f"'{name}' cannot name an argument in Python", key, name)
    for name in spec.frozen.keys() - spec.inputs.keys():
        raise declaration.error(f"'{name}' is not an input", "frozen", name)
    for name, param in spec.params.items():
        for key in sorted(param.model_fields_set & {"pattern", "keeps", "differentiable"}):
            if param.kind is not ParamKind.ARRAY:
                raise declaration.error(f"`{key}` is for a param of kind `array`", "params", name)
        if not is_pattern(param.pattern):
            raise declaration.error(f"'{param.pattern}' is not a shape pattern", "params", name)
        if name in spec.inputs:
            raise declaration.error(f"'{name}' is both an input and a param", "params", name)
    if not set(spec.optional) < set(spec.inputs):
        raise declaration.error("`optional` lists inputs, and at least one must stay", "optional")
    starred = len(spec.outputs) == 1 and spec.outputs[0].startswith("*")
    given = {name[starred:] for name in spec.outputs}
    if not all(map(_is_name, given)) or len(given) < len(spec.outputs) or len(given) == 1 > starred:
        message = "`outputs` is two or more distinct names, or one such as *parts"
        raise declaration.error(message, "outputs")
    if spec.outputs and (spec.kinks or spec.output_shape):
        message = "a rule with several outputs takes no `kinks` or `output_shape`"
        raise declaration.error(message, "outputs")
    if spec.tangent and (not spec.backward or any(name[0] == "*" for name in spec.inputs)):
        message = (
            "`tangent` is for a rule with a `backward`, and without an input such as *operands"
        )
        raise declaration.error(message, "tangent")
    if not set(spec.defaults) <= set(spec.inputs).difference(spec.optional):
        message = "`defaults` is for inputs that are not optional"
        raise declaration.error(message, "defaults")


def _words(pattern: str) -> list[str]:
    return [x for words in alternatives(pattern) for x in words[words[:1] == ["..."] :]]


def is_pattern(pattern: str) -> bool:
    """Whether it is a shape pattern that names no param."""
    return all(_PATTERN_WORD.fullmatch(word) and word[0] != "*" for word in _words(pattern))


def _check_patterns(declaration: Declaration) -> None:
    for name, pattern in declaration.spec.inputs.items():
        for word in _words(pattern):
            if not _PATTERN_WORD.fullmatch(word) or re.search(r"\b0+\b", word):
                raise declaration.error(
                    f"'{word}' cannot stand in a shape pattern, which is an optional '...' "
                    "and then names or positive sizes, separated by spaces",
                    "inputs",
                    name,
                )
            if word.startswith("*") and word[1:] not in declaration.spec.params:
                raise declaration.error(f"'{word}' must name a param", "inputs", name)


def _signature(declaration: Declaration) -> inspect.Signature:
    spec = declaration.spec
    defaults: dict[str, Any] = {name: REQUIRED for name in spec.inputs if name not in spec.optional}
    defaults.update(dict.fromkeys((name for name in spec.inputs if name in spec.optional), None))
    defaults.update(spec.defaults)
    for name, param in spec.params.items():
        defaults[name] = param.default if "default" in param.model_fields_set else REQUIRED
    order = spec.signature or tuple(defaults)
    for name in (x for x in order if f"*{x}" in spec.inputs):  # passed as one list
        defaults[name] = defaults.pop(f"*{name}", REQUIRED)
    if sorted(name for name in order if name != "*") != sorted(defaults):
        message = f"the signature must list each of {', '.join(defaults)} once"
        raise declaration.error(message, "signature")
    parameters = []
    kind: Any = inspect.Parameter.POSITIONAL_OR_KEYWORD
    for name in order:
        if name.startswith("*"):
            kind = inspect.Parameter.KEYWORD_ONLY
            if name != "*":
                parameters.append(inspect.Parameter(name[1:], inspect.Parameter.VAR_POSITIONAL))
        else:
            parameters.append(inspect.Parameter(name, kind, default=defaults[name]))
    try:
        return inspect.Signature(parameters)
    except ValueError:
        message = "an argument without a default follows one with; reorder them with `signature`"
        raise declaration.error(message, "signature") from None
