"""An edit of vjpgen itself repeats just the stages that it could change."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
from commands import CUBE, vjpgen
from rendering import read_rule

from vjpgen.cli import fingerprints, pipeline, stages
from vjpgen.code_checks import examine
from vjpgen.registry.registry import built_in_rules
from vjpgen.verify.claims import Subject
from vjpgen.verify.evidence import as_evidence, from_evidence
from vjpgen.verify.verdict import Verdict

DIGESTS = fingerprints._of_prover, fingerprints._of_checker, fingerprints._of_generator
STEPS = {
    "printed": (pipeline, "program_of"),
    "proved": (examine, "verification"),
    "checked": (examine, "audited"),
}


@pytest.fixture
def after_editing(here, monkeypatch):
    """Gives the steps that `gen` repeats once a file of vjpgen's seems to have changed."""
    taken, text_of = [], stages.text_of
    for step, (module, name) in STEPS.items():
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *x, f=function, s=step: taken.append(s) or f(*x))

    def run(name, status=0):
        monkeypatch.setattr(stages, "text_of", lambda x: text_of(x) + "#" * x.match(name))
        for digest in DIGESTS:
            digest.cache_clear()
        taken.clear()
        assert vjpgen("gen", "r.yaml").exit_code == status
        return " ".join(taken)

    Path("r.yaml").write_text(CUBE)
    assert run("nothing") == "printed proved checked"
    yield run
    for digest in DIGESTS:
        digest.cache_clear()


@pytest.mark.parametrize(
    ("files", "steps"),
    [
        (["review/mathml.py", "cli/main.py", "compiler/files.py"], ""),
        (["numpy/statements.py", "module.py.jinja", "passes/identities.py"], "printed"),
        (["code_checks/errors.py", "code_checks/examine.py"], "printed checked"),
        (["algebra/ring.py", "support/sums.py", "ir/interpret.py"], "printed proved checked"),
    ],
)
def test_an_edit_repeats_the_stages_that_run_the_file(after_editing, files, steps):
    assert [after_editing(x) for x in files] == [steps] * len(files)


@pytest.mark.parametrize(("new", "status"), [("(3)", 0), ("4", 1)])
def test_new_text_is_checked_against_the_old_proof(after_editing, monkeypatch, new, status):
    render = examine.render_module

    def printed_otherwise(*args):
        module = render(*args)
        return replace(module, text=module.text.replace("3 * g", f"{new} * g"))

    monkeypatch.setattr(examine, "render_module", printed_otherwise)
    assert after_editing("numpy/statements.py", status) == "printed checked"


def files_run_by(work):
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        result = work()
    finally:
        sys.setprofile(None)
    return result, {x for x in map(Path, files) if x.is_relative_to(stages.PACKAGE)}


def test_a_stage_runs_no_file_that_its_key_leaves_out():
    rule = read_rule("op: {inputs: [x], definition: 'reshape(negative(x), -1)'}")
    program, making = files_run_by(lambda: examine.program_of(rule))
    text, printing = files_run_by(lambda: examine.draft(program))
    found, proving = files_run_by(lambda: examine.verification(Subject(program)))
    report, checking = files_run_by(lambda: examine.audited(found, text))
    assert report.passes and proving and checking
    assert making | printing <= {*stages.generating()}
    assert proving <= {*stages.proving()}
    assert checking <= {*stages.checking()}


@pytest.mark.parametrize("name", ["abs", "getitem", "reshape"])
def test_evidence_gives_the_report_that_the_proof_gave(name, monkeypatch):
    program = examine.program_of(built_in_rules()[name])
    first = examine.examine(program)
    monkeypatch.delattr(examine, "verification")
    assert first.report.passes
    assert examine.examine(program, first.evidence).report == first.report


def test_evidence_holds_nothing_but_data():
    subject = Subject(examine.program_of(built_in_rules()["negative"]))
    found = examine.Verification(subject, examine.Report(Verdict.PROVED), [{"x": 1j}])
    assert from_evidence(subject, as_evidence(found)).cases == found.cases
    for other in (Path("x"), lambda: 0):
        assert from_evidence(subject, as_evidence(replace(found, cases=[{"x": other}]))) is None
