"""Run as `python -m tools.bench`, with the `bench` extra installed."""

import argparse
import os
import sys

_TABLES = ("small", "large", "runs", "gaussian", "memory")


def _use_one_thread() -> None:
    """Libraries read these as they load, so nothing numerical may be imported before."""
    for name in ("OMP", "OPENBLAS", "MKL"):
        os.environ[f"{name}_NUM_THREADS"] = "1"
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.environ["XLA_FLAGS"] = "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1"
    if sys.platform == "linux":  # XLA sizes its thread pool by the cores that it may use
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.bench", description=__doc__)
    parser.add_argument("only", nargs="?", default="", help="run the rows whose name holds this")
    parser.add_argument("--table", "--size", choices=_TABLES, action="append", help="run this one")
    parser.add_argument("--rounds", type=int, default=30, help="keep the best of this many")
    parser.add_argument("--untuned", action="store_true", help="keep the peers' default settings")
    options = parser.parse_args()
    _use_one_thread()

    from .contenders import missing_peers, tune_peers
    from .memory import print_memory
    from .runs import print_gaussian_process, print_runs
    from .tables import Disagreement, print_setting, print_table
    from .workloads import workloads

    if missing := missing_peers():
        parser.error(f"cannot import {', '.join(missing)}; run `pip install -e '.[bench]'`")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    print_setting(options.rounds, tuned=not options.untuned)
    others = {"runs": print_runs, "gaussian": print_gaussian_process, "memory": print_memory}
    try:
        for table in options.table or (_TABLES[:2] if options.only else _TABLES):
            if not options.untuned:
                tune_peers(table == "large")
            if table in others:
                others[table](options.rounds)
                continue
            rows = [row for row in workloads(table == "large") if options.only in row.name]
            if not rows:
                parser.error(f"no row's name holds {options.only!r}")
            print_table(rows, table == "large", options.rounds)
    except Disagreement as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
