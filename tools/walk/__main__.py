"""python -m tools.walk --sample 40. Prints right, refused by cause, and wrong, for each package."""

import argparse
import sys
from collections import Counter

from .subjects import HELD_OUT, PACKAGES
from .trials import walked


def _figure(name: str, counts: Counter[str]) -> str:
    right, share = counts["right"], counts["right"] / max(counts.total(), 1)
    return (
        f"{name}: {right} right ({share:.0%}), {counts['refused']} refused, {counts['wrong']} wrong"
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m tools.walk", description=__doc__)
    parser.add_argument("packages", nargs="*", help=f"by default {', '.join(PACKAGES)}")
    parser.add_argument("--held-out", action="store_true", help=f"walk {', '.join(HELD_OUT)}")
    parser.add_argument("--sample", type=int, help="so many of each package; by default all")
    parser.add_argument("--seed", type=int, default=0, help="which sample")
    parser.add_argument("--only", default="", metavar="PATTERN", help="of the full names")
    options = parser.parse_args()
    packages = options.packages or [*(HELD_OUT if options.held_out else PACKAGES)]
    if unknown := set(packages) - {*PACKAGES, *HELD_OUT}:
        parser.error(f"add the modules of {', '.join(unknown)} to tools/walk/subjects.py")
    counts, causes = {name: Counter[str]() for name in packages}, Counter[str]()
    for package in packages:
        found = walked(package, options.only, options.seed, options.sample)
        counts[package].update(x.verdict for x in found)
        causes.update(x.cause for x in found if x.verdict == "refused")
    print("\nRefused, by cause:", *(f"{n:4} {x}" for x, n in causes.most_common()), "", sep="\n")
    for package, found_in in counts.items():
        print(
            _figure(package, found_in)
            if found_in
            else f"{package}: nothing found; is it installed?"
        )
    for label, group in (("In all", PACKAGES), ("Held out", HELD_OUT)):
        if total := sum((counts[x] for x in group if x in counts), Counter[str]()):
            print(_figure(label, total))
    return int(any(x["wrong"] for x in counts.values()))


if __name__ == "__main__":
    sys.exit(main())
