"""Measures the tables of docs/speed.md, and prints them as Markdown."""

import argparse
import importlib
import importlib.metadata
import importlib.util
import os
import platform
import sys
from pathlib import Path

from .measuring import Disagreement
from .report import Options, Table, markdown, with_table

_PEERS = ("torch", "jax", "autograd")
# Each table is the function of its name in a module, which needs these packages.
_TABLES = {
    "small": ("tables", _PEERS),
    "large": ("tables", _PEERS),
    "loops": ("loops", ()),
    "native_small": ("native", (*_PEERS, "numba")),
    "native_large": ("native", (*_PEERS, "numba")),
    "native_loops": ("native", (*_PEERS, "numba")),
    "growth": ("loops", ()),
    "runs": ("runs", _PEERS),
    "gaussian": ("runs", ("sklearn",)),
    "memory": ("memory", _PEERS),
    "compiling": ("compiling", ()),
    "jacobians": ("jacobians", ("jax",)),
    "hessians": ("jacobians", ()),
    "sparse": ("jacobians", ()),
    "solvers": ("solvers", ()),
    "stencils": ("solvers", ()),
}


def _use_threads(count: int) -> None:
    """Libraries read these as they load, so nothing numerical may be imported before."""
    for name in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "NUMBA_NUM", "VECLIB_MAXIMUM"):
        os.environ[f"{name}_THREADS"] = str(count)
    os.environ["JAX_PLATFORMS"] = "cpu"
    if count == 1:
        flags = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
        os.environ["XLA_FLAGS"] = flags
    if sys.platform == "linux":  # XLA sizes its thread pool by the cores that it may use
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-count:])


def _processor() -> str:
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


def _setting(options: Options) -> Table:
    simd = importlib.import_module("numpy").show_config("dicts").get("SIMD Extensions", {})
    found = [
        name for name in ("numpy", "scipy", "numba", *_PEERS) if importlib.util.find_spec(name)
    ]
    yield "Measured on", ""
    yield "Processor", f"{_processor()}, under {platform.system()}"
    yield "NumPy's vector instructions", ", ".join(simd.get("found", ["baseline"]))
    versions = (f"{name} {importlib.metadata.version(name)}" for name in found)
    yield "Versions", ", ".join([f"Python {platform.python_version()}", *versions])
    peers = "tuned" if options.tuned else "at their default settings"
    yield (
        "Timing",
        f"{options.suffix[2:] or 'one thread'}, best of {options.rounds} rounds, peers {peers}",
    )


def _show(table: Table, page: Path | None) -> bool:
    """Print it, and write it into the page. False if it has no rows."""
    lines = []
    for line in markdown(table):
        print(line, flush=True)
        lines.append(line)
    if lines:
        print()
        if page:
            page.write_text(with_table(page.read_text("utf-8"), lines), "utf-8")
    return bool(lines)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the rows whose name holds this")
    parser.add_argument("--table", "--size", choices=_TABLES, action="append", help="run this one")
    parser.add_argument("--rounds", type=int, default=30, help="keep the best of this many")
    parser.add_argument("--untuned", action="store_true", help="keep the peers' default settings")
    parser.add_argument("--threads", type=int, default=1, help="for vjpgen and the peers alike")
    parser.add_argument("--write", type=Path, metavar="PAGE", help="replace the tables of a page")
    given = parser.parse_args()
    tables = {name: _TABLES[name] for name in given.table or _TABLES}
    needed = {package for _, packages in tables.values() for package in packages}
    if missing := sorted(name for name in needed if not importlib.util.find_spec(name)):
        parser.error(f"cannot import {', '.join(missing)}; run `pip install -e '.[bench]'`")
    if given.rounds < 1:
        parser.error("--rounds must be at least 1")
    if given.write and (given.only or not given.write.is_file()):
        parser.error("--write takes a page that exists, and whole tables")
    _use_threads(given.threads)
    options = Options(given.only, given.rounds, not given.untuned, given.threads)
    _show(_setting(options), given.write if given.threads == 1 else None)
    try:
        shown = [
            _show(
                getattr(importlib.import_module(f".{home}", __package__), name)(options),
                given.write,
            )
            for name, (home, _) in tables.items()
        ]
    except Disagreement as error:
        print(error, file=sys.stderr)
        return 1
    if not any(shown):
        parser.error(f"no row's name holds {given.only!r}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
