"""The audit: one page of HTML that needs nothing but a browser."""

import ast
import base64
import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from importlib import metadata, resources

import jinja2
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from ..targets.numpy.header import visible
from ..targets.numpy.vendoring import support_modules, support_source
from . import parts, plots
from .cards import Card
from .dossier import Standing
from .wrapping import wrapped

_LIBRARIES = ("NumPy", "SciPy", "SymPy", "mpmath")
_MEANINGS = {
    Standing.REFUTED: "There is a counterexample.",
    Standing.UNDECIDED: "No prover settled it.",
    Standing.INACCURATE: "It is right in exact arithmetic, but loses half the digits in floats.",
    Standing.TESTED: "There is no proof. Sampled calls showed no fault.",
    Standing.AT_SHAPES: "It is proved for small arrays, and only sampled on larger ones.",
    Standing.LIMITED: "It is proved, and accurate only within its limits.",
    Standing.PROVED: "It is proved for all sizes within its scope, and accurate where sampled.",
}


@dataclass(frozen=True)
class _SupportFile:
    name: str
    purpose: str
    lines: int
    users: int


def _support_files(cards: Sequence[Card]) -> list[_SupportFile]:
    modules = (x.module for x in cards if x.module)
    users = Counter(name for module in modules for name in support_modules(module.support))
    found = []
    for name, count in sorted(users.items()):
        source = support_source(name)
        purpose = (ast.get_docstring(ast.parse(source)) or "").partition("\n\n")[0]
        found.append(_SupportFile(f"{name}.py", purpose, source.count("\n"), count))
    return found


def _prose(text: str, linked: Collection[str] = ()) -> Markup:
    """Text in which backticks mark code, with links to the rules in `linked`.

    Many are named by plain words, so a bare word is a link only where something rests on it.
    """

    def with_links(words: str, is_code: bool) -> Iterator[str]:
        rests = False
        for word in re.split(r"(\w+)", words):
            rests = word in ("rests", "rest") or (rests and not re.search(r"[.;:)]", word))
            is_link = word in linked and (is_code or rests or "_" in word)
            yield Markup('<a href="#rule-{0}">{0}</a>').format(word) if is_link else word

    found = []
    for i, piece in enumerate(re.split("`([^`]+)`", visible(text))):
        marked = Markup().join(with_links(piece, i % 2 == 1))
        found.append(Markup("<code>%s</code>") % marked if i % 2 else marked)
    return Markup().join(found)


def _highlighted(source: str) -> Markup:
    """Each line knows its indent, so that what wraps hangs beneath it."""
    marked = highlight(visible(source), PythonLexer(), HtmlFormatter(nowrap=True))
    # Names, operators and punctuation have no colour, and would triple the page's size.
    lines = re.sub(r'<span class="(?:[npow]|nb)">([^<]*)</span>', r"\1", marked).splitlines()
    line = '<span class="line" style="--indent:{}ch">{}\n</span>'
    return Markup("".join(line.format(len(x) - len(x.lstrip()) + 2, x) for x in lines))


def _shown(value: object) -> object:
    return escape(visible(value)) if type(value) is str else value


def _resource(name: str) -> str:
    return resources.files("vjpgen.templates").joinpath(name).read_text(encoding="utf-8")


def audit_page(cards: Sequence[Card], title: str) -> str:
    order = list(Standing)
    ranked = sorted(cards, key=lambda x: (order.index(x.standing), x.family, x.rule.name))
    families: dict[str, Counter[Standing]] = {}
    for card in ranked:  # so the family with the weakest rule comes first
        families.setdefault(card.family, Counter())[card.standing] += 1
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, highlighted=_highlighted, wrapped=wrapped)
    script = _resource("audit.js")
    return environment.from_string(_resource("audit.html.jinja")).render(
        title=title,
        cards=ranked,
        families=families,
        largest=max(counts.total() for counts in families.values()),
        totals=Counter(x.standing for x in ranked),
        failing=sum(not x.report.passes for x in ranked),
        traits=sorted({trait for card in cards for trait in card.traits}),
        meanings=_MEANINGS,
        support=_support_files(cards),
        libraries={name: metadata.version(name) for name in _LIBRARIES},
        version=metadata.version("vjpgen"),
        parts=parts,
        plots=plots,
        style=Markup(_resource("audit.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
