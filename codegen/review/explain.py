"""One rule, as text for a terminal."""

import re
import textwrap

from ..targets.numpy.header import visible
from . import parts
from .dossier import Dossier

_WIDTH = 100
_MARGIN = 12


def _wrapped(sentence: str) -> str:
    plain = re.sub(r"`([^`]*)`", r"\1", sentence)
    return textwrap.fill(plain, _WIDTH - _MARGIN, break_long_words=False, break_on_hyphens=False)


def _fault(text: str) -> str:
    """A line to paste into the rule may follow the first, and must stay whole."""
    first, *pasted = text.splitlines() or [""]
    return "\n".join([_wrapped(first), *pasted])


def explanation(dossier: Dossier) -> str:
    rule = dossier.rule
    rows = {key.capitalize(): text for key, text in parts.formulas(rule).items()}
    for key, text in dossier.found().items():
        rows[key.capitalize()] = f"{parts.FOUND.capitalize()}:\n{text}"
    if "Backward" not in rows:
        rows["Backward"] = f"{parts.DERIVED.capitalize()}:\n{dossier.function('pullback')}".strip()
    for title, sentences in dossier.facts().items():
        if title in ("Proof", "Accuracy"):
            rows.setdefault(
                "Verdict", f"{dossier.standing.value}\n{_fault(dossier.report.fault())}"
            )
        rows[title] = "\n".join(map(_wrapped, sentences))
    lines = [parts.signature(rule), *filter(None, [textwrap.fill(parts.summary(rule), _WIDTH)]), ""]
    for title, text in rows.items():
        lines.append(title.ljust(_MARGIN) + textwrap.indent(text, " " * _MARGIN).strip())
    return visible("\n".join(lines).expandtabs(4))
