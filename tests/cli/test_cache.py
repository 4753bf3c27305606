"""A rule is verified again when, and only when, something that it depends on has changed."""

import shutil
from pathlib import Path
from unittest import mock

import pytest
from commands import CUBE, files_in, vjpgen

from vjpgen.cli import fingerprints, pipeline
from vjpgen.code_checks.examine import draft, program_of
from vjpgen.registry.registry import built_in_rules
from vjpgen.targets.numpy import module
from vjpgen.transforms import activity

SHIFTED = "shifted: {inputs: [x], definition: cube(x + 1)}\n"
WRITTEN = "written: {inputs: [x], definition: cube(x), backward: 3 * g * x * x}\n"
DOUBLE = "double: {inputs: [x], definition: 2 * x}\n"
ALL = ["cube", "double", "shifted", "written"]
CACHE = Path(".vjpgen_cache")


@pytest.fixture
def verified(here, monkeypatch, proofs_are_shared):
    """Runs a command on the rules, and gives the names of those that it had to verify."""
    names, examine = [], pipeline.examine

    def recording(program, evidence):
        names.append(program.rule.name)
        return examine(program, evidence)

    def run(*command, status=0):
        names.clear()
        assert vjpgen(*(command or ["gen", "r.yaml"])).exit_code == status
        return names

    monkeypatch.setattr(pipeline, "examine", recording)
    Path("r.yaml").write_text(CUBE + SHIFTED + WRITTEN + DOUBLE)
    assert run() == ALL
    return run


def edit(old, new, name="r.yaml"):
    Path(name).write_text(Path(name).read_text().replace(old, new))


def test_a_second_run_verifies_nothing_and_writes_the_same(verified):
    before = files_in("generated")
    shutil.rmtree("generated")
    edit("cube:", "# A comment moves every line.\ncube:")
    assert verified() == verified("verify", "r.yaml") == []
    assert files_in("generated") == before


def test_an_edit_reaches_just_the_rules_whose_modules_it_changes(verified):
    edit("3 * g * x * x", "x * x * g * 3")
    assert verified() == ["written"]
    edit("3 * g * x**2", "x**2 * g * 3")  # a module holds the rules that it uses, as data
    assert verified() == ["cube", "shifted", "written"]


def test_a_module_is_reworded_without_a_proof(verified, monkeypatch):
    monkeypatch.setattr(module, "is_built_in", lambda rule: True)  # so it holds no copy of its rule
    edit("2 * x}", "2 * x, summary: Twice.}")
    assert verified() == ["double"]
    edit("2 * x, summary: Twice.}", "(2 * x), summary: Doubled.}")
    assert verified() == []
    assert '"""Doubled.' in Path("generated/double.py").read_text()


def test_a_rule_fails_once_a_rule_that_it_uses_means_something_else(verified):
    edit("x**3\n  backward: 3 * g * x**2", "x**2\n  backward: 2 * g * x")
    assert verified(status=1) == ["cube", "shifted", "written"]
    assert verified(status=1) == ["written"]


def test_a_global_of_a_python_rule_counts(verified):
    Path("r.py").write_text(
        "import vjpgen\nK = 2\n@vjpgen.rule(inputs=['x'])\ndef scaled(x):\n    return K * x\n"
        "@scaled.backward\ndef _(g):\n    return 2 * g\n"
    )
    assert verified("verify", "r.py") == ["scaled"]
    edit("K = 2", "K = 3", "r.py")
    assert verified("verify", "r.py", status=1) == ["scaled"]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: b"\xff\x00\xfe",
        lambda data: data[: len(data) // 2],
        lambda data: data.replace(b"return", b"yield"),
    ],
)
def test_a_corrupt_cache_is_rebuilt(verified, spoil):
    before = files_in("generated")
    for path in CACHE.iterdir():
        path.write_bytes(spoil(path.read_bytes()))
    assert verified() == ALL
    assert (verified(), files_in("generated")) == ([], before)


def test_a_cache_that_cannot_be_written_is_done_without(verified):
    shutil.rmtree(CACHE)
    CACHE.write_text("not a folder")
    assert verified() == ALL


def test_check_neither_reads_nor_writes_the_cache(verified):
    assert verified("gen", "r.yaml", "--check") == ALL
    shutil.rmtree(CACHE)
    verified("gen", "r.yaml", "--check")
    assert not CACHE.exists()


def test_every_rule_that_the_passes_consult_is_in_the_fingerprint(monkeypatch):
    rules, seen = built_in_rules(), set()
    for rule in list(rules.values())[::4]:
        watched = mock.Mock(wraps=rules)
        monkeypatch.setattr(activity, "built_in_rules", lambda watched=watched: watched)
        draft(program_of(rule))
        consulted = {rules.get(call.args[0]) for call in watched.get.call_args_list} - {None}
        assert consulted <= fingerprints.rules_behind(rule), rule.name
        seen |= consulted
    assert rules["multiply"] in seen


def test_a_built_in_is_not_behind_rules_that_do_not_use_it():
    rules = built_in_rules()
    assert rules["sin"] in fingerprints.rules_behind(rules["cos"])
    assert rules["sin"] not in fingerprints.rules_behind(rules["softmax"])
