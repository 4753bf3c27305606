"""Lets a long formula wrap, which no browser does for MathML.

A part that fits on a phone stays MathML. A wider row is cut into runs of MathML, between which the
browser breaks lines as it does between words. A wider fraction, root or list of cases is drawn by
the style sheet, round parts that wrap in the same way.
"""

from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, fromstring, tostring

from markupsafe import Markup

# In letters. A phone's line holds about 36, and must leave room for indents.
_WIDEST_MARK, _WIDEST_PART, _WIDEST_RUN, _WIDEST_TABLE = 4, 20, 24, 32
_SCRIPT = 0.75  # the size of an index or an exponent
_BRACE = "M9 0Q5 0 5 8V42Q5 50 1 50Q5 50 5 58V92Q5 100 9 100"
_RADICAL = "M0 62L2 56L5 100L10 0"


def _width(node: Element) -> float:
    """An estimate, since the font is the reader's."""
    inside = [_width(child) for child in node]
    match node.tag:
        case "mfrac":
            return max(inside) + 1
        case "munder":
            return max(inside[0], _SCRIPT * inside[1]) + 1
        case "msup" | "msub":
            return inside[0] + _SCRIPT * inside[1]
        case "mtable":
            return sum(max(map(_width, column)) + 2 for column in zip(*node, strict=True))
    return len(node.text or "") + sum(inside) + (node.tag in ("mo", "msqrt", "mspace"))


def _is_infix(node: Element) -> bool:
    return node.tag == "mo" and node.keys() in ([], ["lspace", "rspace"])


def _is_bracketed(node: Element) -> bool:
    return node.tag == "mrow" and len(node) == 3 and node[0].text == "("


def _element(tag: str, *children: Element, **attributes: str) -> Element:
    element = Element(tag, attributes)
    element.extend(children)
    return element


def _box(kind: str, parts: Iterable[Element], strokes: Iterable[str] = ()) -> Element:
    box = Element("span", {"class": kind})
    for stroke in strokes:
        path = Element("path", d=stroke)
        box.append(_element("svg", path, viewBox="0 0 10 100", preserveAspectRatio="none"))
    box.extend(_element("span", *_runs(_pieces(part))) for part in parts)
    return box


def _cases(table: Element, braces: int) -> Element:
    kind = "cases" + " closed" * (braces > 1) + " wide" * (_width(table) > _WIDEST_TABLE)
    return _box(kind, (cell[0] for line in table for cell in line), [_BRACE] * braces)


def _row(*children: Element) -> Element:
    """An operator at the end of a row is neither spaced nor stretched, so blanks flank it."""
    before, after = ([Element("mi")] * (children[end].tag == "mo") for end in (0, -1))
    return _element("mrow", *before, *children, *after)


def _pieces(node: Element) -> Iterator[Element]:
    """MathML that is narrow, and spans that can be."""
    if _width(node) <= _WIDEST_PART:
        yield node
        return
    match node.tag, list(node):
        case "mrow", [_, table] if table.tag == "mtable":
            yield _cases(table, 1)
        case "mrow", [left, inside, _] if left.text == "(" and inside.find("mtable") is not None:
            yield _cases(inside[1], 2)
        case "mrow", children if kind := node.get("class"):
            yield _box(kind, children)
        case "mrow", children:
            if len(children) == 2 and _is_bracketed(children[1]) and children[0].tag != "mo":
                children[1:] = children[1]  # a call: its name keeps the bracket that opens
            for child in children:
                if child.get("stretchy") == "true":  # what it should stretch to is in another run
                    yield _row(child, Element("mspace", height="1.3em", depth="0.8em"))
                else:
                    yield from _pieces(child)
        case "mfrac", parts:
            yield _box("fraction", parts)
        case "msqrt", parts:
            yield _box("root", parts, [_RADICAL])
        case ("msup" | "munder") as kind, [base, script]:
            *start, end = _pieces(base)
            yield from start
            if end.tag != "span" and _width(whole := _element(kind, end, script)) <= _WIDEST_RUN:
                yield whole
            else:
                yield from (end, _box("raised" if kind == "msup" else "lowered", [script]))
        case _:  # a long name or string
            word = Element("span", {"class": f"long {node.get('class', '')}"})
            word.text = node.text
            word.extend(node)
            yield word


def _is_mark(node: Element) -> bool:
    """An operator or a bracket, perhaps with a strut or an exponent."""
    tokens = [x.tag for x in node.iter() if x.text]
    return tokens[:1] == ["mo"] and len(tokens) <= 2 and _width(node) <= _WIDEST_MARK


def _may_break(run: list[Element], piece: Element) -> bool:
    """Before an operator and after a comma, and elsewhere only where a run would be too wide."""
    if "span" in (run[-1].tag, piece.tag) or run[-1].text == ",":
        return True
    if _is_mark(piece) or all(map(_is_mark, run)):
        return _is_infix(piece) and piece.text != ","
    return sum(map(_width, [*run, piece])) > _WIDEST_RUN


def _runs(pieces: Iterable[Element]) -> Iterator[Element]:
    runs: list[list[Element]] = []
    for piece in pieces:
        if not runs or _may_break(runs[-1], piece):
            runs.append([])
        if _is_infix(piece):  # at the start of a run, it would be spaced as a sign
            piece.set("form", "infix")
        runs[-1].append(piece)
    for run in runs:
        if run[0].tag == "span":
            yield run[0]
        else:
            yield _element("span", _element("math", _row(*run), displaystyle="true"))


def wrapped(formula: Markup) -> Markup:
    """HTML for one element of MathML."""
    runs = _runs(_pieces(fromstring(formula)))
    return Markup("".join(tostring(x, "unicode", short_empty_elements=False) for x in runs))
