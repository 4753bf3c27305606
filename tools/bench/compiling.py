"""How the time from a function to its first gradient grows with the function's length."""

import runpy
import tempfile
import time
from pathlib import Path

import numpy as np

import vjpgen

from .report import Options, Table

# Each body, and the shapes of w and x.
_BODIES = {
    "A chain of layers": (["x = np.tanh(x @ w) * 0.5 + x"], (5, 5), (5, 5)),
    "Terms of a sum": (["total += np.sum(w[{i}] * x)"], (2000,), (2000,)),
    "Assignments into an array": (["x[{i} % 5] = x[0] * 0.5 + 0.3", "x += 0.01"], (5,), (5,)),
    "Early returns": (["if x[0] > {i}:", "    return x.sum()", "x = np.tanh(x) + 0.1"], (5,), (5,)),
}
_LENGTHS = (500, 1000, 2000)


def _seconds(name: str, length: int, folder: str) -> float:
    body, *shapes = _BODIES[name]
    lines = [line.format(i=i) for i in range(length // len(body)) for line in body]
    lines = ["x, total = x * w, 0.0", *lines, "return x.sum() + total"]
    path = Path(folder, f"{name.replace(' ', '_')}_{length}.py")
    path.write_text("import numpy as np\ndef f(w, x):\n" + "".join(f"    {x}\n" for x in lines))
    function = runpy.run_path(str(path))["f"]
    start = time.process_time()
    vjpgen.compile(function).value_and_grad(np.full(shapes[0], -0.1), np.ones(shapes[1]))
    return time.process_time() - start


def compiling(options: Options) -> Table:
    yield "Seconds to the first gradient", *(f"{length:,} statements" for length in _LENGTHS)
    with tempfile.TemporaryDirectory() as folder:
        for name in (x for x in _BODIES if options.only in x):
            _seconds(name, 3, folder)  # the built-in rules are read once
            yield name, *(f"{_seconds(name, length, folder):.1f}" for length in _LENGTHS)
