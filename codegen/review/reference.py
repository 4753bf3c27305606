"""The reference page of a set of rules, in Markdown."""

from collections import Counter
from collections.abc import Iterator, Sequence

from ..registry.rule import Rule
from ..verify.verdict import Report, Verdict
from . import parts
from .markdown import block, code, plain, prose, table

_PREFACE = (
    "`out` is the output, `g` is its cotangent, and `dx` is the gradient of `x`, before "
    "broadcasting is undone. With several outputs, `out` and `g` are tuples, and `slot` picks one "
    "of a list of inputs. A `return` gives a formula's value early. Where no `dx` is given, it is "
    "derived. Where no domain is given, a rule holds wherever its definition is defined. "
    "`vjpgen explain NAME` says more about one op."
)


def _entry(rule: Rule, report: Report) -> Iterator[str]:
    yield f"### {code(rule.name)}"
    yield f"{code(parts.signature(rule))} {prose(parts.summary(rule))}".rstrip()
    formulas = parts.formulas(rule)
    # A backward may use the names that the forward assigns, so the forward is shown too.
    yield block("\n\n".join(f"# {key}\n" * (len(formulas) > 2) + x for key, x in formulas.items()))
    facts = [f"Shapes: {code(parts.shapes(rule))}"] * bool(parts.shapes(rule))
    facts += [f"Outputs: {code(parts.outputs(rule))}"] * bool(rule.outputs)
    fixed = parts.without_gradient(rule)
    facts += [f"No gradient: {code(fixed)}"] * bool(fixed)
    facts += [f"Domain: {code(parts.domain(rule))}"] * bool(parts.domain(rule))
    facts += [f"Where {code(where)}: {code(value)}" for where, value in parts.kinks(rule)]
    why = f" ({report.detail})" * (report.verdict is Verdict.TESTED)
    claims = f"{why}: {report.scope}. {report.accuracy_claim()}"
    facts.append(f"**{report.verdict.value}**{' ' * bool(why)}{prose(claims)}")
    yield "\n".join(f"- {fact}" for fact in facts)


def reference_page(found: Sequence[tuple[Rule, Report]]) -> str:
    """The rules that have a module, by family. It holds nothing that is measured."""
    families: dict[str, list[tuple[Rule, Report]]] = {}
    for rule, report in sorted(found, key=lambda x: (parts.family(x[0]), x[0].name)):
        if rule.declaration.spec.module:
            families.setdefault(parts.family(rule), []).append((rule, report))
    verdicts = Counter(report.verdict for members in families.values() for _, report in members)
    tally = ", ".join(f"{verdicts[x]} {x.value}" for x in Verdict if verdicts[x])
    index = (
        [plain(name), " ".join(f"[{code(x.name)}](#{x.name.lower()})" for x, _ in members)]
        for name, members in families.items()
    )
    blocks = [
        "# Ops",
        f"{parts.counted(verdicts.total(), 'op')}{': ' * bool(tally)}{tally}. "
        "This page is generated from the rules.",
        _PREFACE,
        table(["Family", "Ops"], index),
    ]
    for name, members in families.items():
        blocks += [f"## The {plain(name)} family", *(x for pair in members for x in _entry(*pair))]
    return "\n\n".join(blocks) + "\n"
