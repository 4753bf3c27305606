"""A rule's text stays text: in a docstring, on a terminal and in Markdown."""

import ast
import json
import subprocess
from pathlib import Path

from commands import vjpgen
from markdown_it import MarkdownIt

from vjpgen.review.markdown import plain

TEXT = '<img src=x> [a](b) **c** | _d_ ``` """ \\ &amp; ~~e~~ http://example.org @name #1'
CONTROL = "\x1b[2J\N{RIGHT-TO-LEFT OVERRIDE}"
RULE = {
    "summary": f"# {TEXT} {CONTROL}",
    "inputs": ["x"],
    "params": {"mode": TEXT},
    "definition": f"# ```\n# {TEXT}\nx if mode == {TEXT!r} else -x",
}
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def check_markdown(text):
    tokens = [x for token in PARSER.parse(text) for x in (token, *(token.children or ()))]
    kinds = {x.type.removesuffix("_open").removesuffix("_close") for x in tokens}
    assert kinds.isdisjoint({"html_inline", "image", "em", "s", "blockquote", "ordered_list"})
    assert all(x.attrs["href"].startswith("#") for x in tokens if x.type == "link_open")
    lines = ("".join(y.content for y in x.children) for x in tokens if x.children)
    assert any(f"# {TEXT}" in line for line in lines)
    assert any(f"# {TEXT}" in x.content for x in tokens if x.type == "fence")
    assert not any(x.type == "text" and "@name" in x.content for x in tokens)  # a mention


def test_text_stays_text(here):
    Path("pyproject.toml").write_text('[tool.vjpgen]\nrules = "a.yaml"\nreference = "ops.md"\n')
    Path("a.yaml").write_text(json.dumps({"f": RULE}))
    subprocess.run(["git", "init"], check=True, capture_output=True)
    assert vjpgen("gen").exit_code == 0
    module, page = (Path(x).read_text(encoding="utf-8") for x in ("generated/f.py", "ops.md"))
    explained, changes = vjpgen("explain", "f").stdout, vjpgen("diff").stdout

    for text in (module, page, explained, changes):
        assert "\x1b" not in text
        assert "\N{RIGHT-TO-LEFT OVERRIDE}" not in text
    assert f"# {TEXT}" in ast.get_docstring(ast.parse(module))
    assert f"# {TEXT}" in explained
    check_markdown(page)
    check_markdown(changes)


def test_text_starts_no_block():
    for text in ("1. a", "2) a", "- a", "+ a", "> a", "## a", "===", "<div>", "    a"):
        assert [x.type for x in PARSER.parse(plain(text))][::2] == [
            "paragraph_open",
            "paragraph_close",
        ]
