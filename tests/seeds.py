"""The seeds of the tests that draw at random. VJPGEN_FUZZ_SEEDS=1000:5000 widens them."""

import os


def seeds(count):
    return range(*map(int, os.environ.get("VJPGEN_FUZZ_SEEDS", f"0:{count}").split(":")))
