"""The audit: one page of HTML that needs nothing but a browser."""

import ast
import base64
import hashlib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from importlib import metadata, resources

import jinja2
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from ..registry.portable import is_built_in
from ..targets.numpy.vendoring import support_modules, support_source
from . import parts, plots
from .curves import curves_of
from .dossier import Dossier, Standing
from .markdown import visible
from .typesetting import Line, typeset_formulas

_LIBRARIES = ("NumPy", "SciPy", "SymPy", "mpmath")
_MEANINGS = {
    Standing.REFUTED: "There is a counterexample.",
    Standing.UNDECIDED: "No prover settled it.",
    Standing.INACCURATE: "It is right in exact arithmetic, but loses half the digits in floats.",
    Standing.TESTED: "There is no proof. Sampled calls showed no fault.",
    Standing.AT_SHAPES: "It is proved for small arrays, and only sampled on larger ones.",
    Standing.LIMITED: "It is proved, and accurate only within the limits that it states.",
    Standing.PROVED: "It is proved for all sizes within its scope, and accurate where sampled.",
}


@dataclass(frozen=True)
class _Entry:
    dossier: Dossier
    family: str
    formulas: dict[str, list[Line]]
    figures: list[tuple[str, list[plots.Chart]]]
    traits: list[str]


@dataclass(frozen=True)
class _SupportFile:
    name: str
    purpose: str
    lines: int
    users: int


def _entry(dossier: Dossier, own_rules: Collection[str]) -> _Entry:
    rule, report, figures = dossier.rule, dossier.report, []
    for curves in curves_of(dossier):
        fixed = ", ".join(f"`{name} = {value!r}`" for name, value in curves.fixed.items())
        figures.append(
            (f"Along `{curves.input}`{', with ' * bool(fixed)}{fixed}", plots.charts(curves))
        )
    spec = rule.declaration.spec
    traits = {
        "complex": spec.complex,
        "stated kinks": spec.kinks,
        "derived backward": spec.backward is None,
        "partly sampled": "only sampled" in report.scope,
    }
    formulas = typeset_formulas(rule, own_rules)
    return _Entry(dossier, parts.family(rule), formulas, figures, [x for x in traits if traits[x]])


def _support_files(dossiers: Sequence[Dossier]) -> list[_SupportFile]:
    modules = (x.outcome.module for x in dossiers if x.outcome.module)
    users = Counter(name for module in modules for name in support_modules(module.support))
    found = []
    for name, count in sorted(users.items()):
        source = support_source(name)
        purpose = (ast.get_docstring(ast.parse(source)) or "").partition("\n\n")[0]
        found.append(_SupportFile(f"{name}.py", purpose, source.count("\n"), count))
    return found


def _prose(text: str) -> Markup:
    """Text in which backticks mark code."""
    pieces = re.split("`([^`]+)`", visible(text))
    return Markup().join(
        Markup("<code>%s</code>") % x if i % 2 else x for i, x in enumerate(pieces)
    )


def _highlighted(source: str) -> Markup:
    marked = highlight(visible(source), PythonLexer(), HtmlFormatter(nowrap=True))
    # Names, operators and punctuation have no colour, and would triple the page's size.
    return Markup(re.sub(r'<span class="(?:[npow]|nb)">([^<]*)</span>', r"\1", marked.rstrip()))


def _shown(value: object) -> object:
    return escape(visible(value)) if type(value) is str else value


def _resource(name: str) -> str:
    return resources.files("vjpgen.templates").joinpath(name).read_text(encoding="utf-8")


def audit_page(dossiers: Sequence[Dossier], title: str) -> str:
    order = list(Standing)
    own_rules = {x.rule.name for x in dossiers if not is_built_in(x.rule)}
    ranked = sorted(
        dossiers, key=lambda x: (order.index(x.standing), parts.family(x.rule), x.rule.name)
    )
    entries = [_entry(dossier, own_rules) for dossier in ranked]
    families: dict[str, Counter[Standing]] = {}
    for entry in entries:  # so the family with the weakest rule comes first
        families.setdefault(entry.family, Counter())[entry.dossier.standing] += 1
    environment = jinja2.Environment(
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(prose=_prose, highlighted=_highlighted)
    script = _resource("audit.js")
    return environment.from_string(_resource("audit.html.jinja")).render(
        title=title,
        entries=entries,
        families=families,
        largest=max(counts.total() for counts in families.values()),
        totals=Counter(x.standing for x in ranked),
        failing=sum(not x.report.passes for x in ranked),
        traits=sorted({trait for entry in entries for trait in entry.traits}),
        meanings=_MEANINGS,
        support=_support_files(dossiers),
        libraries={name: metadata.version(name) for name in _LIBRARIES},
        version=metadata.version("vjpgen"),
        parts=parts,
        plots=plots,
        style=Markup(_resource("audit.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
