"""Runs the examples of each page, in order, in an empty folder.

A comment before a block says that it is a file to write, or an excerpt of one that was written.
"""

import re
import shlex
from pathlib import Path

import pytest
from commands import ROOT, python, vjpgen

from tools.calls import coverage
from vjpgen.registry.spec import ParamKind, RuleSpec

BLOCK = re.compile(r"(?:<!-- (file|excerpt): (\S+) -->\n)?```(\w+)\n(.*?)```", re.DOTALL)
TOPICS = "rules", "modules", "functions", "commands", "projects", "rule-files"
TOPICS += "python", "library", "verdicts", "fitting", "solvers", "numba"
PAGES = [ROOT / "README.md", *(ROOT / "docs" / f"{x}.md" for x in TOPICS)]


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_examples_do_what_the_page_says(here, path):
    blocks = BLOCK.findall(page(path))
    # Without commands between them, a page's sessions can share a process.
    is_ordered, sessions = any(block[2] == "console" for block in blocks), []
    for role, name, language, text in blocks:
        if role == "file":
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        elif language == "console":
            for command, printed in re.findall(r"^\$ vjpgen (.*)\n([^$]*)", text, re.MULTILINE):
                output = vjpgen(*shlex.split(command)).output
                # Three dots stand for a measured value.
                assert re.fullmatch(re.escape(printed).replace(r"\.\.\.", ".*"), output), output
        elif language == "pycon":
            sessions.append(f"example_{len(sessions)}.txt")
            Path(sessions[-1]).write_text(text)
            if is_ordered:
                python("-m", "doctest", sessions.pop())
        else:
            assert role == "excerpt" or text.startswith("pip install ")
    if sessions:
        python("-m", "doctest", *sessions)
    for role, name, _, text in blocks:
        assert role != "excerpt" or text in Path(name).read_text()


def test_the_other_pages_have_no_example_to_run():
    others = set((ROOT / "docs").glob("*.md")) - {*PAGES, ROOT / "docs" / "ops.md"}
    others.remove(ROOT / "docs" / "adapters.md")  # tests/adapters runs it
    others.remove(ROOT / "docs" / "review.md")  # and tests/review this
    languages = {block[2] for path in others for block in BLOCK.findall(page(path))}
    assert languages == {"sh", "text"}


def test_every_link_leads_to_a_file_and_a_heading():
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", page(path), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings}

    for path in {*ROOT.glob("*.md"), *(ROOT / "docs").glob("*.md")} - {ROOT / "docs" / "ops.md"}:
        for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page(path)):
            target = path.parent / file if file else path
            assert target.exists(), (path.name, file)
            assert not anchor or anchor in anchors(target), (path.name, file, anchor)


def test_the_table_of_library_functions_is_fresh():
    assert page("docs/library.md").endswith(coverage.table()), "run python -m tools.calls.coverage"


def test_every_key_and_kind_is_described():
    for name in (*RuleSpec.model_fields, *(kind.value for kind in ParamKind)):
        assert f"| `{name}` |" in page("docs/rules.md")
