"""python -m tools.fuzz --seeds 0:200, or --minutes 60. Prints each fault, and then counts."""

import argparse
import sys
import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

from vjpgen.targets import TARGETS

from .judge import judge
from .programs import HEADER
from .themes import Theme, theme_of


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.fuzz", description=__doc__)
    parser.add_argument("--seeds", metavar="A:B", help="0:200, or from 0 on with --minutes")
    parser.add_argument("--minutes", type=float, help="stop after this long")
    parser.add_argument("--theme", action="append", choices=[x.name.lower() for x in Theme])
    parser.add_argument("--target", choices=TARGETS, default="numpy")
    options = parser.parse_args()
    start, _, stop = (options.seeds or ("0:" if options.minutes else "0:200")).partition(":")
    end = time.monotonic() + 60 * (options.minutes or float("inf"))
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(start), int(stop or sys.maxsize)):
            theme = theme_of(seed).name.lower()
            if time.monotonic() > end:
                break
            if options.theme and theme not in options.theme:
                continue
            verdict = judge(seed, Path(folder), options.target)
            counts[theme].update(verdict.counts, programs=1, faults=int(bool(verdict.fault)))
            if verdict.fault:
                print(verdict.fault, verdict.source.removeprefix(HEADER), flush=True)
    for theme, found in counts.items():
        head = f"{theme}: {found['programs']} programs, {found['faults']} with a fault"
        rest = (f"{n} {what}" for what, n in found.items() if what not in ("programs", "faults"))
        print(f"{head}; {', '.join(rest)}")
    return int(any(found["faults"] for found in counts.values()))


if __name__ == "__main__":
    sys.exit(main())
