import pytest
from seeds import seeds

from vjpgen.registry.registry import built_in_rules


def pytest_addoption(parser):
    parser.addoption(
        "--ops",
        help="the ops for tests of every op: names, or parts of a path such as nn/, with commas",
    )


def pytest_generate_tests(metafunc):
    if "op" not in metafunc.fixturenames or metafunc.definition.get_closest_marker("parametrize"):
        return
    rules = {x: y for x, y in built_in_rules().items() if y.declaration.spec.module}
    chosen = []
    for word in (metafunc.config.getoption("ops") or "/").split(","):
        found = [
            x for x in rules if x == word or ("/" in word and word in rules[x].declaration.origin)
        ]
        if not found:
            raise pytest.UsageError(f"--ops: no op is called {word}, or is in such a file")
        chosen += found
    metafunc.parametrize("op", dict.fromkeys(chosen), scope="module")
    if "seed" in metafunc.fixturenames:
        metafunc.parametrize("seed", seeds(1), scope="module")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
