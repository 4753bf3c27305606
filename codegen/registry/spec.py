"""The rule format: the keys of a rule, as YAML or a decorator gives them."""

import ast
import enum
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    StrictBool,
    StrictInt,
    ValidationError,
)

from ..errors import Position, UserError, raise_together, suggestion
from ..syntax.source import Source, read_formula

FORMAT_VERSION = 1
PRECISIONS = ("float32", "float64")

Key = tuple[str, ...]


class ParamKind(enum.Enum):
    """The values that a parameter ranges over, in a proof and at run time."""

    NUMBER = "number"
    FLAG = "flag"
    CHOICE = "choice"
    AXIS = "axis"
    SIZE = "size"
    SHAPE = "shape"
    PERMUTATION = "permutation"
    PAIRS = "pairs"
    MASK = "mask"
    ARRAY = "array"
    DTYPE = "dtype"
    EQUATION = "equation"
    INTEGER = "integer"
    INDICES = "indices"
    INDEX = "index"
    OPAQUE = "opaque"
    SEED = "seed"


def _formula(value: Any) -> Any:
    return repr(value) if type(value) in (int, float) else value


def _default(value: Any) -> Any:
    """YAML has no None, inf or tuples of Python's; read them as Python would."""
    if isinstance(value, list | tuple):
        return tuple(map(_default, value))
    if value in ("inf", "-inf"):
        return float(value)
    if isinstance(value, str) and (value == "None" or value.startswith("(")):
        try:
            return _default(ast.literal_eval(value))
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            raise ValueError(f"{value!r} is not a whole tuple; inside {{...}}, quote it") from None
    if type(value) not in (bool, int, float, str, type(None)):
        raise ValueError("a default must be a number, a flag, a string, None or a tuple of them")
    if isinstance(value, float) and math.isnan(value):
        raise ValueError("a default cannot be NaN")
    return value


def _inputs(value: Any) -> Any:
    names = [value] if isinstance(value, str) else value
    if isinstance(names, list | tuple) and all(isinstance(name, str) for name in names):
        if len(set(names)) < len(names):
            raise ValueError("an input is listed twice")
        return dict.fromkeys(names, "...")
    return value


def _words(value: Any) -> Any:
    return [word.strip() for word in value.split(",")] if isinstance(value, str) else value


def _backward(value: Any) -> Any:
    return value if value is None or isinstance(value, Mapping) else {"": value}


def _limits(value: Any) -> Any:
    """One condition holds for both precisions. YAML reads `false` itself."""
    limits = value if isinstance(value, Mapping) else dict.fromkeys(PRECISIONS, value)
    for name in limits:
        if name not in PRECISIONS:
            raise ValueError(f"'{name}' is not {' or '.join(PRECISIONS)}")
    return {name: repr(x) if isinstance(x, bool) else x for name, x in limits.items()}


# A validator's second argument is what it takes, for the JSON Schema.
_Written = str | float
_Plain = _Written | bool | None
_Limit = _Written | bool
Formula = Annotated[str, BeforeValidator(_formula, _Written)]
Default = Annotated[Any, BeforeValidator(_default, _Plain | list[Any])]
_WORDS = BeforeValidator(_words, str | list[str])
_INPUTS = BeforeValidator(_inputs, str | list[str] | dict[str, _Written])
_BACKWARD = BeforeValidator(_backward, _Written | dict[str, _Written] | None)
_LIMITS = BeforeValidator(_limits, _Limit | dict[Literal["float32", "float64"], _Limit])


class ParamSpec(BaseModel):
    """The long form of a parameter. Without `default` it is required."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    default: Default = None
    kind: ParamKind | None = None
    choices: tuple[Default, ...] = ()
    single: StrictBool = False
    samples: tuple[Formula, ...] = ()
    pattern: str = "..."
    keeps: Literal["booleans", "integers"] | None = None
    differentiable: StrictBool | str = False


def _param(value: Any) -> Any:
    return value if isinstance(value, Mapping) else {"default": value}


_PARAM = BeforeValidator(_param, _Plain | list[Any] | ParamSpec)


class RuleSpec(BaseModel):
    """One rule. A single `backward` formula is stored under the empty name."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    summary: str = ""
    inputs: Annotated[dict[str, Formula], _INPUTS]
    optional: tuple[str, ...] = ()
    outputs: Annotated[tuple[str, ...], _WORDS] = ()
    defaults: dict[str, StrictInt | FiniteFloat] = {}
    params: dict[str, Annotated[ParamSpec, _PARAM]] = {}
    signature: Annotated[tuple[str, ...] | None, _WORDS] = None
    tuples: dict[str, Annotated[tuple[str, ...], _WORDS]] = {}
    domain: Formula | None = None
    complex: StrictBool = False
    integer: StrictBool = False
    matrices: StrictBool = False
    promote: StrictBool = True
    definition: Formula
    forward: Formula | None = None
    backward: Annotated[dict[str, Formula] | None, _BACKWARD] = None
    tangent: Formula | None = None
    kinks: dict[str, Formula] = {}
    limits: Annotated[dict[str, Formula], _LIMITS] = {}
    output_shape: Formula | None = None
    frozen: dict[str, Formula] = {}
    most_cases: Annotated[int, Field(ge=1, le=2000)] | None = None
    tested: str | None = None
    module: StrictBool = True
    # No verdict depends on these, so they are kept out of its fingerprint.
    examples: tuple[str, ...] = Field(default=(), exclude=True, repr=False)


@dataclass(frozen=True)
class Declaration:
    """A rule as written. `locate` finds a key, or with True its value, in the file."""

    name: str
    spec: RuleSpec
    origin: str
    locate: Callable[[Key, bool], Position]
    functions: Mapping[Key, Source] = field(default_factory=dict)

    def error(self, message: str, *key: str) -> UserError:
        return UserError(f"{self.name}: {message}", self.locate(key, False))

    def source(self, text: str, *key: str) -> Source:
        key = tuple(filter(None, key))
        return self.functions.get(key) or read_formula(text, self.locate(key, True))


def validate(name: str, fields: Any, locate: Callable[[Key, bool], Position]) -> RuleSpec:
    """The fields as a rule, or an error for each that is wrong."""
    if not isinstance(fields, Mapping):
        raise UserError(f"{name}: a rule needs `inputs` and `definition`", locate((), False))
    try:
        return RuleSpec.model_validate(dict(fields))
    except ValidationError as invalid:
        errors = []
        for fault in invalid.errors():
            key = tuple(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                known = (RuleSpec if len(key) == 1 else ParamSpec).model_fields
                message = f"unknown key '{key[-1]}'{suggestion(key[-1], known)}"
            elif fault["type"] == "missing":
                message = f"the key '{key[-1]}' is missing"
            else:
                cause = (
                    fault["msg"].removeprefix("Value error, ").replace("Input should", "this must")
                )
                message = f"{'.'.join(filter(None, key))}: {cause}"
                if fault["input"] is None and len(key) == 2:
                    message += "; inside {...}, quote a formula that holds a comma"
            errors.append(UserError(f"{name}: {message}", locate(key, False)))
        raise_together(errors)
        raise
