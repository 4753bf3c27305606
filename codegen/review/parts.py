"""The parts of a rule as text, in the same words wherever they are shown."""

from pathlib import PurePosixPath

from ..registry.rule import Rule
from ..registry.spec import ParamKind
from ..targets.numpy.header import backward_equations, equation, gradient_names

DERIVED = "derived from the rules of the operations that it uses"
FOUND = "found by vjpgen, and verified against the definition"

_ARRAY_KINDS = ParamKind.ARRAY, ParamKind.INDICES, ParamKind.MASK


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)


def family(rule: Rule) -> str:
    """The first folder under the rules' own, or else the name of the file."""
    path = PurePosixPath(rule.declaration.origin)
    return path.parts[1] if len(path.parts) > 2 else path.stem


def summary(rule: Rule) -> str:
    return " ".join(rule.declaration.spec.summary.split())


def signature(rule: Rule) -> str:
    return f"{rule.name}{rule.module_signature}"


def shapes(rule: Rule) -> str:
    """The inputs' shape patterns, if any of them asks for something."""
    return "; ".join(f"{name}: {text}" for name, text in rule.inputs.items() if text != "...")


def outputs(rule: Rule) -> str:
    """What the tuple `out` holds, if there are several outputs."""
    return ", ".join(rule.outputs)


def without_gradient(rule: Rule) -> str:
    """The params that are arrays, which a signature does not tell from the inputs."""
    return ", ".join(name for name, param in rule.params.items() if param.kind in _ARRAY_KINDS)


def formulas(rule: Rule) -> dict[str, str]:
    """The definition, and the forward and the backward where they are written, as equations."""
    spec = rule.declaration.spec
    found = {"definition": equation("out", spec.definition)}
    if spec.forward:
        found["forward"] = equation("out", spec.forward)
    if spec.backward:
        found["backward"] = backward_equations(rule)
    return found


def domain(rule: Rule) -> str:
    return " ".join((rule.declaration.spec.domain or "").split())


def kinks(rule: Rule) -> list[tuple[str, str]]:
    """Each stated condition, with the equation that holds there."""
    stated = rule.declaration.spec.kinks.items()
    return [(where, f"{gradient_names(rule)} = {' '.join(text.split())}") for where, text in stated]
