import pytest
from seeds import seeds

from tools.calls.choice import chosen_ops


def pytest_addoption(parser):
    parser.addoption(
        "--ops",
        help="the ops for tests of every op: names, or parts of a path such as nn/, with commas",
    )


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


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path
