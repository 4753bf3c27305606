"""What the catalogue as a whole promises."""

import importlib
from pathlib import Path

from vjpgen.registry.registry import built_in_rules

NAMES = Path(__file__).parents[1].joinpath("cases", "catalogue.txt").read_text()


def test_every_listed_name_has_a_module_with_a_verdict():
    names = [x for line in NAMES.splitlines() if not line.startswith("#") for x in line.split()]
    assert len(names) > 290
    for name in names:
        text = importlib.import_module(f"vjpgen.generated.{name}").__doc__
        assert ("Proved in exact arithmetic" in text) != ("Not proved (" in text), name


def test_nine_rules_in_ten_need_no_excuse():
    excused = [x for x in built_in_rules().values() if x.declaration.spec.tested]
    assert 10 * len(excused) <= len(built_in_rules())
