"""Chooses varied calls of an op at which its reference is smooth, and finds the slopes there."""

import re
import zlib
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.random import Generator

from vjpgen.registry.rule import Rule
from vjpgen.transforms.inline import inline

from . import gauge
from .call import Call, leaves, mapped, widened
from .examples import example_call
from .guesses import Guess
from .references import NoValue, expected, in_domain, in_many_digits
from .values import like

_GUESSES = 160
_MORE_GUESSES = 1500  # while too little has been found
_FEWEST = 4
_MOST_ENTRIES = 100
_STEP = 2**-13
# Beyond these, rounding in float32 or in the differences would pass for a fault.
_LARGEST = 2e3
_MOST_BENT = 2e-6


@dataclass(frozen=True)
class Trial:
    """`slopes[i]` is how the reference's output moves as input i moves along `directions[i]`."""

    call: Call
    out: Any
    g: Any
    directions: tuple[Any, ...]
    slopes: tuple[Any, ...]

    @property
    def is_empty(self) -> bool:
        return self.call.is_empty or not any(x.size for x in leaves(self.out))


@dataclass
class Found:
    """What the search came to. `refused` holds calls that only the reference takes."""

    rule: Rule
    trials: list[Trial] = field(default_factory=list)
    refused: list[tuple[Call, str]] = field(default_factory=list)
    bad_examples: dict[str, str] = field(default_factory=dict)

    def shortfalls(self) -> list[str]:
        """Why a test of these trials alone would say too little."""
        rule, calls = self.rule, [x.call for x in self.trials if not x.is_empty]
        varied = {name for call in calls for name in _varied(call)}
        varied |= {x for call, why in self.refused for x in _varied(call) if _names(why, x)}
        fixed = {name for name, param in rule.params.items() if len(param.choices) == 1}
        lacking = [f"no call gives {x}" for x in rule.arguments if x not in varied | fixed]
        if len(calls) < _FEWEST:
            lacking.append(f"only {len(calls)} valid calls were found")
        if rule.declaration.spec.complex and not any(call.is_complex for call in calls):
            lacking.append("no call is complex")
        return lacking + [f"the example `{x}` fails: {why}" for x, why in self.bad_examples.items()]


def _names(message: str, word: str) -> bool:
    return bool(re.search(rf"\b{word}\b", message))


def _varied(call: Call) -> list[str]:
    """The arguments that are not at their defaults."""
    parameters = call.rule.signature.parameters
    return [x for x, y in call.arguments.items() if repr(y) != repr(parameters[x].default)]


def _features(call: Call) -> set[Hashable]:
    """A call is worth trying if it has one of these that no earlier call had."""
    shapes = [x.shape for x in leaves(call.inputs)]
    fields = frozenset(map(np.iscomplexobj, leaves(call.inputs)))
    if call.is_empty:
        return {("empty", any(x[-1:] == (0,) for x in shapes))}
    found: set[Hashable] = {fields, ("alike", len(set(shapes)) == 1), tuple(call.slots)}
    found |= {("rank", i, len(shape)) for i, shape in enumerate(shapes[:2])}
    found.add(("unit axis", any(1 in shape for shape in shapes)))
    telling = max(map(np.prod, shapes)) > 3  # a single entry hides most mistakes
    for name, param in call.rule.params.items():
        value = call.arguments.get(name, "default")
        is_listed = param.kind.value in ("flag", "choice") or value is None
        negative = type(value) in (int, float) and value < 0
        sort = repr(value) if is_listed else f"{type(value)} {negative}"
        found |= {(name, sort, is_listed and True in fields)} if telling else set()
    return found | ({("telling", True in fields)} if telling else set())


def _slope(call: Call, directions: tuple[Any, ...], slot: int) -> Any:
    for condition in call.rule.formulas.frozen:
        if condition.text == list(call.slots)[slot]:
            frozen = in_many_digits(inline(condition.graph, definitions=True), call)
            directions = tuple(
                np.where(frozen, 0, x) if i == slot else x for i, x in enumerate(directions)
            )

    def at(steps: int) -> Any:
        inputs = list(call.inputs)
        inputs[slot] = mapped(
            lambda x, v: np.asarray(x + steps * _STEP * v), inputs[slot], directions[slot]
        )
        return mapped(widened, expected(call.with_inputs(tuple(inputs))))

    def extrapolated(*values: Any) -> Any:
        if len({x.shape for x in values}) > 1:
            raise NoValue("its shape changes")
        near, far = (values[0] - values[1]) / (2 * _STEP), (values[2] - values[3]) / (4 * _STEP)
        size = np.abs(near).max(initial=1)
        if size > _LARGEST or np.abs(near - far).max(initial=0) > _MOST_BENT * size:
            raise NoValue("a kink or a pole is near")
        return (4 * near - far) / 3 * (call.rule.name != "stop_gradient")

    return mapped(extrapolated, *map(at, (1, -1, 2, -2)))


def _refusal(call: Call) -> str | None:
    """The module's message, if it turns the call down and names the op or a param first."""
    try:
        with np.errstate(all="ignore"):
            call.run("forward")
    except Exception as error:  # any other is a fault, which the tests of this call will show
        first = re.split(r"[ :=]", str(error))[0]
        is_own = type(error) in (ValueError, TypeError, NotImplementedError)
        if is_own and first in (call.rule.name, *call.rule.params):
            return str(error)
    return None


def _try(call: Call, rng: Generator, found: Found) -> None:
    out = expected(call)
    if not in_domain(call):
        raise NoValue("it is outside the domain")
    if any(np.abs(x * 1.0).max(initial=0) > _LARGEST for x in leaves(out)):
        raise NoValue("its output is large")
    if why := _refusal(call):
        found.refused.append((call, why))
        raise NoValue(why)
    directions = mapped(partial(like, rng), call.inputs)
    slopes = (_slope(call, directions, slot) for slot in range(len(directions)))
    fixed = partial(gauge.fixed, call, out)
    g = fixed(mapped(partial(like, rng), out))
    found.trials.append(Trial(call, out, g, directions, tuple(map(fixed, slopes))))


def _guesses(rule: Rule, rng: Generator, found: Found) -> Iterator[Call]:
    spec = rule.declaration.spec
    for count in range(_MORE_GUESSES):
        if count and not count % _GUESSES and not found.shortfalls():
            return
        call = Guess(rule, rng, spec.complex and rng.random() < 0.35).call()
        if all(x.size <= _MOST_ENTRIES for x in leaves(call.inputs)):
            yield call


@cache
def search(rule: Rule, seed: int = 0) -> Found:
    """The result depends on the rule and the seed alone."""
    rng = np.random.default_rng([seed, zlib.crc32(rule.name.encode())])
    found, spec, seen = Found(rule), rule.declaration.spec, set[Hashable]()
    for text in spec.examples:
        for is_complex in {False, spec.complex}:
            for _ in range(8):
                try:
                    _try(example_call(rule, text, rng, is_complex), rng, found)
                except NoValue as why:
                    if not is_complex:  # an example need not suit complex values
                        found.bad_examples[text] = str(why)
                else:
                    found.bad_examples.pop(text, None)
                    seen |= _features(found.trials[-1].call)
                    break
    for call in _guesses(rule, rng, found):
        features = _features(call)
        is_wanted = sum(not x.is_empty for x in found.trials) <= _FEWEST and not call.is_empty
        if features - seen or is_wanted:
            try:
                _try(call, rng, found)
            except NoValue:
                continue
            if found.trials[-1].is_empty and not call.is_empty:  # it shows nothing of its features
                features = {"empty output"}
                if features <= seen:
                    found.trials.pop()
            seen |= features
    return found
