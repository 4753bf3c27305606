"""How the time to compile grows with a function's length: `python -m tools.bench.compiling`."""

import runpy
import tempfile
import time
from pathlib import Path

import vjpgen

_BODIES = {
    "A chain of layers": ["x = np.tanh(x @ w) * 0.5 + x"],
    "Terms of a sum": ["total += np.sum(w[{i}] * x)"],
    "Assignments into an array": ["x[{i} % 5] = x[0] * 0.5 + 0.3", "x += 0.01"],
    "Early returns": ["if x[0] > {i}:", "    return x.sum()", "x = np.tanh(x) + 0.1"],
}
_LENGTHS = (500, 1000, 2000)


def _seconds(body: list[str], length: int, folder: str) -> float:
    lines = [line.format(i=i) for i in range(length // len(body)) for line in body]
    lines = ["x, total = x * w, 0.0", *lines, "return x.sum() + total"]
    path = Path(folder, f"function_{length}_{len(lines[1])}.py")
    path.write_text("import numpy as np\ndef f(w, x):\n" + "".join(f"    {x}\n" for x in lines))
    function = runpy.run_path(str(path))["f"]
    start = time.perf_counter()
    vjpgen.compile(function)
    return time.perf_counter() - start


def main() -> None:
    print(f"| Seconds to compile | {' | '.join(f'{x} statements' for x in _LENGTHS)} |")
    print("|---|" + "--:|" * len(_LENGTHS))
    with tempfile.TemporaryDirectory() as folder:
        _seconds(["x = x + 1"], 1, folder)  # the built-in rules are read once
        for name, body in _BODIES.items():
            cells = (f"{_seconds(body, length, folder):.1f}" for length in _LENGTHS)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
