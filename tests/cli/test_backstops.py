"""No rule can hang a run or take the others' verdicts with it."""

import json
import multiprocessing
import os
import select
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from commands import vjpgen
from verdicts import report_of

from vjpgen.cli import pipeline
from vjpgen.verify import deadline
from vjpgen.verify.verdict import Verdict

ENDLESS = (
    'inputs: [x], backward: g, definition: "y = x\\nfor i in range(9000):\\n'
    '  for j in range(9000):\\n    y = -y\\ny"'
)
FINE = "".join(f"{name}: {{inputs: [x], definition: -x}}\n" for name in "abc")


def verdicts():
    found = json.loads(vjpgen("verify", "r.yaml", "--json").stdout)["rules"]
    return [(x["verdict"], x["detail"][:12]) for x in found]


def test_a_rule_that_runs_out_of_time_is_undecided(here, monkeypatch):
    monkeypatch.setattr(deadline, "SECONDS", 0.5)
    Path("r.yaml").write_text(f"slow: {{{ENDLESS}, tested: it loops}}")
    assert verdicts() == [("undecided", "time ran out")]


def test_so_it_is_outside_the_main_thread(monkeypatch):
    monkeypatch.setattr(deadline, "SECONDS", 0.5)
    with ThreadPoolExecutor(1) as pool:
        report = pool.submit(report_of, ENDLESS).result()
    assert (report.verdict, report.detail[:12]) == (Verdict.UNDECIDED, "time ran out")


def test_a_deadline_that_is_swallowed_comes_again(monkeypatch):
    def wait():
        for _ in range(2000):
            time.sleep(0.01)

    def swallowing():
        with deadline.deadline():
            with suppress(deadline.OutOfTime):
                wait()
            wait()

    monkeypatch.setattr(deadline, "SECONDS", 0.2)
    with ThreadPoolExecutor(1) as pool, pytest.raises(deadline.OutOfTime):
        pool.submit(swallowing).result()


@pytest.mark.skipif(multiprocessing.get_start_method() != "fork", reason="workers need the patch")
def test_a_worker_that_dies_costs_one_verdict(here, monkeypatch):
    examine = pipeline.examine
    monkeypatch.setattr(
        pipeline, "examine", lambda x, _: os._exit(1) if x.rule.name == "b" else examine(x)
    )
    Path("r.yaml").write_text(FINE)
    assert verdicts() == [("proved", ""), ("undecided", "the process "), ("proved", "")]


@pytest.mark.skipif(multiprocessing.get_start_method() != "fork", reason="workers need the patch")
def test_workers_end_with_their_parent(here):
    Path("r.yaml").write_text(FINE)
    script = (
        "import time, pathlib; from vjpgen.cli import pipeline\n"
        "pipeline.examine = lambda *_: print(flush=True) or time.sleep(200)\n"
        "pipeline.outcomes([pathlib.Path('r.yaml')], None)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline()
        parent.kill()
        # The pipe ends only once every worker has closed it.
        while select.select([parent.stdout], [], [], 60)[0]:
            if not os.read(parent.stdout.fileno(), 100):
                return
    pytest.fail("a worker outlived its parent")


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(here, monkeypatch, capsys):
    Path("r.yaml").write_text(FINE)
    pipeline.outcomes([Path("r.yaml")], None)
    assert capsys.readouterr().err == ""
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    pipeline.outcomes([Path("r.yaml")], None)
    assert "3/3" in capsys.readouterr().err
