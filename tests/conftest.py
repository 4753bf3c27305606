import gc
import os

import pytest
from seeds import seeds

from tools.calls.choice import chosen_ops
from vjpgen.cli import fingerprints, pipeline

_OUTCOMES = {}


def pytest_addoption(parser):
    parser.addoption(
        "--ops",
        help="the ops for tests of every op: names, or parts of a path such as nn/, with commas",
    )


def pytest_configure():
    gc.set_threshold(200_000, 50)  # looking over long-lived graphs would cost a fifth of the run


def pytest_generate_tests(metafunc):
    if "op" not in metafunc.fixturenames or metafunc.definition.get_closest_marker("parametrize"):
        return
    try:
        ops = chosen_ops(metafunc.config.getoption("ops"))
    except LookupError as error:
        raise pytest.UsageError(f"--ops: {error}") from None
    metafunc.parametrize("op", ops, scope="module")
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", seeds(1), scope="module")


@pytest.fixture(autouse=True, scope="session")
def _machine_code_is_kept_apart(tmp_path_factory):
    os.environ.setdefault("NUMBA_CACHE_DIR", str(tmp_path_factory.mktemp("machine_code")))


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def proofs_are_shared(monkeypatch):
    """For tests of files and caches: commands run in this process, and prove a program once."""
    examine = pipeline.examine

    def once(program, evidence):
        key = fingerprints.of_code(program, fingerprints.of_proof(program))
        if key not in _OUTCOMES:
            _OUTCOMES[key] = examine(program, evidence)
        return _OUTCOMES[key]

    monkeypatch.setattr(pipeline, "examine", once)
    monkeypatch.setattr(pipeline, "_FEWEST_FOR_WORKERS", 100)
