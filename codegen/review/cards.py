"""What the audit page shows of each rule."""

import re
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from ..registry.portable import is_built_in
from ..registry.rule import Rule
from ..targets.numpy.module import Module
from ..verify.verdict import Report, Verdict
from . import parts, plots
from .curves import curves_of
from .dossier import Dossier, Standing
from .typesetting import Line, typeset_formulas


class Remark(NamedTuple):
    text: str
    is_code: bool = False


def _fault(text: str) -> Iterator[Remark]:
    """Each failing input on a line of its own, and the indented lines, which are to be pasted."""
    for is_code, lines in groupby(text.splitlines(), lambda line: line.startswith(" ")):
        if is_code:
            yield Remark(textwrap.dedent("\n".join(lines)), is_code)
            continue
        for clause in re.split(r"; (?=in float\d+, )|(?<=\.) (?=[A-Z])", " ".join(lines)):
            sentence = re.sub("^(in|at|the) ", lambda start: start[0].capitalize(), clause)
            yield Remark(sentence + "." * (not sentence.endswith((".", ":"))))


@dataclass(frozen=True)
class Card:
    """`linked` names the rules on the page that this one uses, however indirectly.

    `vjp` is that function of its module. With no module, it is there to show a derived backward.
    """

    rule: Rule
    report: Report
    standing: Standing
    formulas: dict[str, list[Line]]
    linked: Collection[str] = ()
    facts: dict[str, list[str]] = field(default_factory=dict)
    module: Module | None = None
    vjp: str = ""
    figures: Sequence[tuple[str, list[plots.Chart]]] = ()

    @property
    def family(self) -> str:
        return parts.family(self.rule)

    @property
    def traits(self) -> list[str]:
        spec = self.rule.declaration.spec
        traits = {
            "complex": spec.complex,
            "stated kinks": spec.kinks,
            "derived backward": spec.backward is None,
            "found formulas": self.report.found,
            "partly sampled": "only sampled" in self.report.scope,
            "assumes primitives": self.report.assumes,
        }
        return [name for name, holds in traits.items() if holds]

    @property
    def remarks(self) -> list[Remark]:
        """Why it is less than proved and accurate, and which formulas its author did not write."""
        report = self.report
        if not report.passes:
            return list(_fault(report.fault()))
        claims = {
            Verdict.TESTED: f"Not proved, only tested: {report.detail}.",
            Verdict.AT_SHAPES: f"Not proved for all sizes: {report.detail}. {report.claim()}",
        }
        found = [claims.get(report.verdict), report.limits and report.accuracy_claim()]
        found.append(report.finding())
        return [Remark(text) for text in found if text]


def _used_by(rule: Rule) -> list[Rule]:
    return [x for x in dict.fromkeys(rule.formulas.operations) if isinstance(x, Rule)]


def _linked(rule: Rule, on_page: Mapping[str, Rule]) -> set[str]:
    """A rule of the user's may have the name of a built-in one that is not on the page."""
    found, waiting = {rule}, [rule]
    while waiting:
        new = set(_used_by(waiting.pop())) - found
        found |= new
        waiting += new
    here = (x for x in found if x.name in on_page and x.name != rule.name)
    return {x.name for x in here if is_built_in(x) == is_built_in(on_page[x.name])}


def _figures(dossier: Dossier) -> Iterator[tuple[str, list[plots.Chart]]]:
    for curves in curves_of(dossier):
        fixed = ", ".join(f"`{name} = {value!r}`" for name, value in curves.fixed.items())
        yield f"Along `{curves.input}`{', with ' * bool(fixed)}{fixed}", plots.charts(curves)


def cards_of(dossiers: Sequence[Dossier]) -> list[Card]:
    on_page = {x.rule.name: x.rule for x in dossiers}
    own_rules = {name for name, rule in on_page.items() if not is_built_in(rule)}

    def card(dossier: Dossier) -> Card:
        rule, module, linked = dossier.rule, dossier.outcome.module, _linked(dossier.rule, on_page)
        is_derived = not dossier.shipped.rule.declaration.spec.backward
        return Card(
            rule,
            dossier.report,
            dossier.standing,
            typeset_formulas(dossier.shipped.rule, own_rules, linked),
            linked,
            dossier.facts(),
            module,
            dossier.function("vjp") if module or is_derived else "",
            list(_figures(dossier)),
        )

    return [card(dossier) for dossier in dossiers]
