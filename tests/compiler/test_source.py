"""The file that is written: what it holds, how it reads, and what it costs."""

import ast
import inspect
import re
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from commands import vjpgen as run_command
from compiled_checks import assert_passes_ruff, body
from programs import load

import vjpgen

X = np.linspace(0.1, 0.9, 5)


def network(W, b, X):
    unread = np.arctan(W) * 7  # noqa: F841
    scaled = X / np.std(X)
    z = scaled @ W + b
    hidden = np.tanh(z)
    return np.sum(hidden * hidden)


def test_the_users_names_and_lines_stand_in_the_backward():
    text = body(vjpgen.compile(network, ("W", "b")))
    backward = [line.strip() for line in text.partition("def pullback")[2].splitlines()]
    expected = ["# return np.sum(hidden * hidden)", "dhidden", "# hidden = np.tanh(z)", "dz"]
    expected += ["# z = scaled @ W + b", "dW"]
    places = [next(i for i, line in enumerate(backward) if line.startswith(x)) for x in expected]
    assert places == sorted(places)


def test_nothing_is_written_for_what_is_unread_or_constant():
    text = body(vjpgen.compile(network, ("W", "b")))
    assert not re.search("unread|arctan|dscaled|dX", text)
    assert text.partition("def pullback")[2].count("np.exp") == 1


def test_the_same_function_gives_the_same_text():
    assert vjpgen.compile(network).source == vjpgen.compile(network).source


def test_a_loop_stays_a_loop():
    def repeated(x):
        for _ in range(1000):
            x = np.sin(x)
        return x.sum()

    assert body(vjpgen.compile(repeated)).count("np.sin(") == 3  # two forwards and a quote


def peak(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_arrays_are_freed_once_nothing_needs_them(tmp_path):
    lines = [f"    y{i + 1} = y{i} * 0.5 + {i}" for i in range(40)]
    source = "\n".join(["def f(y0):", *lines, "    return y40.sum()"])
    model, x = vjpgen.compile(load(source, tmp_path).f), np.ones(100_000)
    assert peak(lambda: model.value_and_grad(x)) < 6 * x.nbytes


def test_assignment_in_a_loop_makes_no_copy_for_each_trip():
    def filled(x, n):
        path = np.zeros((n, len(x)))
        for t in range(1, n):
            if t % 3:
                path[t] = np.sin(path[t - 1]) * x + 1
        return path.sum()

    model, x = vjpgen.compile(filled), np.ones(500)
    assert peak(lambda: model.grad(x, 200)) < 6 * 200 * x.nbytes
    trips = re.findall(r"(?ms)^( +)for t in [^\n]*\n(.*?)^(?!\1 )", body(model))
    assert trips
    assert not any("path.copy()" in text.replace("dpath", "") for _, text in trips)


STATEMENTS = {
    "chain": ["x = np.sin(x) * 0.5 + x * 0.5"],
    "branches": ["if x[0] > {i}e3:", "    return x.sum()", "x = np.tanh(x) + 0.1"],
    "assignments": ["x[{i} % 5] = x[0] * 0.5 + 0.3", "x += 0.01"],
}


@pytest.mark.parametrize("kind", STATEMENTS)
def test_a_long_function_compiles_without_recursion(kind, tmp_path):
    count = 1200 if kind == "chain" else 600
    pattern = STATEMENTS[kind]
    lines = [line.format(i=i + 1) for i in range(count // len(pattern)) for line in pattern]
    lines = ["x = x * w", *lines, "return " + " + ".join(["x.sum()"] * 200)]
    source = "import numpy as np\ndef f(w, x):\n" + "".join(f"    {line}\n" for line in lines)
    function = load(source, tmp_path).f
    expected = (function(1 + 1e-6, X) - function(1 - 1e-6, X)) / 2e-6
    assert vjpgen.compile(function).grad(1.0, X) == pytest.approx(expected, rel=1e-5, abs=1e-6)


OBJECTIVE = """
import numpy as np
from .data import TABLE

def loss(w, b, X):
    return np.sum(np.tanh(X @ w + b) ** 2) + TABLE[:2] @ w
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    package = Path(f"fit_{tmp_path.name}")
    package.mkdir()
    (package / "__init__.py").touch()
    (package / "data.py").write_text("import numpy as np\nTABLE = np.arange(1.0, 200.0)\n")
    (package / "objective.py").write_text(OBJECTIVE)
    return f"{package}/objective.py"


def test_the_command_writes_a_file_that_needs_only_numpy(project):
    options = "--wrt", "w,b", "--jvp", "--hvp", "--shape", "X=n d", "-o", "gradient.py"
    assert run_command("compile", f"{project}:loss", *options).exit_code == 0
    text = Path("gradient.py").read_text()
    assert_passes_ruff(text)
    imports = [x for x in ast.walk(ast.parse(text)) if isinstance(x, ast.Import | ast.ImportFrom)]
    roots = {(getattr(x, "module", None) or x.names[0].name).partition(".")[0] for x in imports}
    assert roots - sys.stdlib_module_names == {"numpy"}
    script = """if True:
        import pickle, sys
        sys.modules["vjpgen"] = None
        import numpy as np, gradient
        args = np.zeros(2), 0.0, np.eye(2)
        dw, db = pickle.loads(pickle.dumps(gradient.grad))(*args)
        assert dw.tolist() == [1, 2] and db == 0
        assert gradient.jvp((np.ones(2), 1.0), *args)[1] == 3
        assert gradient.hvp((np.ones(2), 0.0), *args)[0].tolist() == [2, 2]
    """
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize(
    ("target", "options", "cause"),
    [
        ("{}:los", [], "did you mean 'loss'?"),
        ("nowhere.py:loss", [], "no such Python file"),
        ("{}", [], "FILE.py:FUNCTION"),
        ("{}:loss", ["--wrt", "q"], "'q', which is no parameter"),
        ("{}:TABLE", [], "not a function"),
    ],
)
def test_the_command_reports_a_mistake_and_writes_nothing(project, target, options, cause):
    result = run_command("compile", target.format(project), *options, "-o", "gradient.py")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert not Path("gradient.py").exists()


def test_the_command_never_replaces_a_file_of_the_users(project):
    assert run_command("compile", f"{project}:loss", "-o", project).exit_code == 2
    assert Path(project).read_text() == OBJECTIVE


def test_a_long_chain_of_early_returns_is_no_nesting(tmp_path):
    steps = "".join(f"    if x > {i}:\n        return x\n    x = x + 0.5\n" for i in range(1, 150))
    model = vjpgen.compile(load(f"def function(x):\n{steps}    return 3 * x\n", tmp_path).function)
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(len(inspect.stack(0)) + 200)
    try:
        assert model.grad(0.0) == 3
    finally:
        sys.setrecursionlimit(limit)
