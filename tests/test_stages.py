"""Each stage imports only those before it."""

import ast

from commands import ROOT

STAGES = [
    "errors",
    "support",
    "adapters",
    "ir",
    "syntax",
    "registry",
    "frontend",
    "transforms",
    "passes",
    "stable",
    "verify",
    "targets",
    "code_checks",
    "compiler",
    "review",
    "cli",
]


def test_no_stage_imports_a_later_one():
    imports = set()
    for path in (ROOT / "codegen").glob("*/**/*.py"):
        parts = path.relative_to(ROOT / "codegen").parts
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                imports.add((parts[0], node.module.partition(".")[0]))
    assert len(imports) > len(STAGES)
    assert [x for x in imports if STAGES.index(x[0]) < STAGES.index(x[1])] == []
