"""Turns a rule into a running module, without proving it."""

import tempfile
import textwrap
import types
from pathlib import Path

from vjpgen.passes.program import build_program
from vjpgen.registry.registry import load_rules
from vjpgen.targets.numpy.header import module_header
from vjpgen.targets.numpy.module import render_module, render_single_file
from vjpgen.verify.verdict import Report, Verdict

UNPROVED = Report(Verdict.UNDECIDED, detail="Not verified.")


def read_rule(text):
    """The rule called `op` in this YAML."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rules.yaml")
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return load_rules([path])["op"]


def run_source(source):
    module = types.ModuleType("op")
    module.source = source
    exec(compile(source, "<op>", "exec"), module.__dict__)
    return module


def module_of(text):
    """The module that `vjpgen gen` would write for the rule called `op`."""
    source = render_module(build_program(read_rule(text)), UNPROVED).text
    return run_source(source.replace("from ._support.", "from vjpgen.support."))


def single_file_of(rule, always_tuple=False):
    program = build_program(rule)
    return render_single_file(program, module_header(program, UNPROVED, "A test."), always_tuple)
