"""The page of ops that `gen` writes."""

from pathlib import Path

import pytest
from commands import CUBE, vjpgen

RAMP = """
ramp:
  summary: A slope from 0 on.
  inputs: [x]
  params: {slope: 2.0}
  domain: slope > 0
  definition: slope * maximum(x, 0)
  backward: g * slope * (x > 0)
  kinks: {x == 0: 0}
hidden: {inputs: [x], definition: -x, module: false}
"""


@pytest.fixture
def project(here):
    Path("pyproject.toml").write_text('[tool.vjpgen]\nreference = "docs/ops.md"\n')
    Path("rules/layers").mkdir(parents=True)
    Path("rules/layers/ramp.yaml").write_text(RAMP)
    return Path("docs/ops.md")


def test_the_page_is_written_and_held_fresh(project):
    assert vjpgen("gen").exit_code == 0
    page = project.read_text()
    for text in (
        "1 op: 1 proved.",
        "| layers | [`ramp`](#ramp) |",
        "`ramp(x, slope=2.0)` A slope from 0 on.",
        "out = slope * maximum(x, 0)\n\ndx = g * slope * (x > 0)",
        "- Domain: `slope > 0`\n- Where `x == 0`: `dx = 0`\n- **proved**: real inputs",
    ):
        assert text in page
    assert "hidden" not in page

    project.write_text(page.replace("slope > 0", "slope >= 0"))
    result = vjpgen("gen", "--check")
    assert result.exit_code == 1
    assert result.stderr.startswith(f"{project}: stale")
    assert vjpgen("gen").exit_code == 0
    assert project.read_text() == page

    Path("part.yaml").write_text(CUBE)
    assert vjpgen("gen", "part.yaml").exit_code == 0
    assert project.read_text() == page


def test_a_page_of_the_users_own_is_not_replaced(project):
    project.parent.mkdir()
    project.write_text("Mine.\n")
    result = vjpgen("gen")
    assert result.exit_code == 2
    assert "did not write this" in result.stderr
    assert project.read_text() == "Mine.\n"
