"""The commands inside git's hooks, in real repositories."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
from commands import ROOT, vjpgen
from ruamel.yaml import YAML

HOOKS = {x["id"]: shlex.split(x["entry"])[1:] for x in YAML().load(ROOT / ".pre-commit-hooks.yaml")}
SEVEN = "sevenfold: {inputs: [x], definition: 7 * x}\n"
NINE = "ninefold: {inputs: [x], definition: 9 * x}\n"

pytestmark = pytest.mark.usefixtures("proofs_are_shared")


def git(*args, check=True):
    identity = "-c", "user.name=A", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"
    subprocess.run(["git", *identity, *map(str, args)], check=check, capture_output=True)


@pytest.fixture(autouse=True)
def project(here, monkeypatch):
    Path("main/rules").mkdir(parents=True)
    monkeypatch.chdir("main")
    Path("pyproject.toml").write_text("[tool.vjpgen]\n")
    Path("rules/a.yaml").write_text(SEVEN)
    vjpgen("gen")
    git("init")
    git("add", "--all")
    git("commit", "--message", "Start")


@pytest.fixture
def enter_hook(here, monkeypatch):
    """Takes on the variables and the index that git gives the hook of this command."""

    def enter(*command):
        hook = here / "hooks" / "pre-commit"
        hook.parent.mkdir()
        hook.write_text(
            f"#!/bin/sh\nenv | grep ^GIT_ > '{here}/env'\n"
            f"cp \"$GIT_INDEX_FILE\" '{here}/index'\nexit 1\n"
        )
        hook.chmod(0o755)
        git("-c", f"core.hooksPath={hook.parent}", *command, "--message", "Try", check=False)
        variables = dict(x.split("=", 1) for x in (here / "env").read_text().splitlines())
        Path(variables["GIT_INDEX_FILE"]).write_bytes((here / "index").read_bytes())
        for name, value in variables.items():
            monkeypatch.setenv(name, value)

    return enter


def unstaged(hook="vjpgen-gen"):
    result = vjpgen(*HOOKS[hook])
    assert result.exit_code == int(bool(result.stderr))
    return [x.replace(": not staged: it is", "") for x in result.stderr.splitlines()[:-1]]


def test_both_hooks_fail_until_a_new_module_is_staged():
    Path("rules/a.yaml").write_text(SEVEN + NINE)
    git("add", "rules")
    assert unstaged() == unstaged("vjpgen-check") == ["generated/ninefold.py untracked"]
    assert vjpgen("gen", "--check").exit_code == 0
    git("add", "--intent-to-add", "generated")
    assert unstaged() == ["generated/ninefold.py untracked"]
    git("add", "generated")
    Path("generated/notes.txt").write_text("Mine.")
    assert unstaged() == unstaged("vjpgen-check") == []


def test_a_changed_or_deleted_module_and_a_rule_must_be_staged_too():
    Path("rules/a.yaml").write_text(NINE.replace("ninefold", "sevenfold"))
    assert unstaged() == ["generated/sevenfold.py modified", "rules/a.yaml modified"]
    git("rm", "--force", "rules/a.yaml")
    Path("rules").mkdir(exist_ok=True)
    Path("rules/b.yaml").write_text(NINE)
    vjpgen("gen")
    git("add", "generated/ninefold.py")
    assert unstaged() == ["generated/sevenfold.py deleted", "rules/b.yaml untracked"]


def test_the_output_may_be_ignored_as_a_whole_but_not_in_part():
    git("rm", "-r", "--cached", "generated")
    Path(".gitignore").write_text("generated/\n")
    assert unstaged() == []
    Path(".gitignore").write_text("sevenfold.*\n")
    git("add", "--all")
    assert unstaged() == ["generated/sevenfold.py ignored"]


@pytest.mark.parametrize("in_worktree", [False, True])
def test_the_index_of_a_partial_commit_is_the_one_that_counts(enter_hook, monkeypatch, in_worktree):
    if in_worktree:
        git("worktree", "add", "../linked")
        monkeypatch.chdir("../linked")
    Path("rules/a.yaml").write_text(SEVEN + NINE)
    vjpgen("gen")
    git("add", "--all")
    enter_hook("commit", "rules")
    assert unstaged() == ["generated/ninefold.py untracked"]


@pytest.mark.parametrize("folder", [".", "rules"])
@pytest.mark.parametrize("layout", ["plain", "worktree", "options", "other"])
def test_diff_reads_the_repository_from_a_hook(here, enter_hook, monkeypatch, layout, folder):
    options, edited = [], here / "main"
    if layout == "worktree":
        git("worktree", "add", edited := here / "linked")
    if layout == "options":
        options = ["--git-dir", edited / ".git", "--work-tree", edited]
    if layout == "other":
        git("init", here / "first")
        git("-C", here / "first", "commit", "--allow-empty", "--message", "Start")
        git("-C", here / "first", "worktree", "add", here / "other")
    (edited / "rules/a.yaml").write_text(SEVEN + NINE)
    monkeypatch.chdir(here / "other" if layout == "other" else edited)
    enter_hook(*options, "commit", "--all", "--allow-empty")
    monkeypatch.chdir(edited / folder)
    assert [x["name"] for x in json.loads(vjpgen("diff", "--json").stdout)["rules"]] == ["ninefold"]


@pytest.mark.parametrize("inside_another", [False, True])
def test_a_working_tree_may_be_kept_apart_from_its_repository(here, monkeypatch, inside_another):
    Path(".git").rename(here / "store")
    if inside_another:
        git("init", here)
    monkeypatch.setenv("GIT_DIR", "../store")
    monkeypatch.setenv("GIT_WORK_TREE", ".")
    Path("rules/a.yaml").write_text(SEVEN + NINE)
    assert [x["name"] for x in json.loads(vjpgen("diff", "--json").stdout)["rules"]] == ["ninefold"]
    assert unstaged() == ["rules/a.yaml modified", "generated/ninefold.py untracked"]
