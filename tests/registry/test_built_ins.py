"""Built-in rules are read as they are asked for."""

import pytest

from vjpgen.errors import UserError
from vjpgen.registry.registry import built_in_rules, built_ins_from, load_rules


def test_a_rule_needs_only_its_own_files_and_stays_one_object(tmp_path):
    (tmp_path / "a.yaml").write_text("twice:\n  inputs: [x]\n  definition: once(x) + x\n")
    (tmp_path / "b.yaml").write_text("once:\n  inputs: [x]\n  definition: x\n")
    (tmp_path / "c.yaml").write_text("other:\n  inputs: [x]\n  definition: unknown(x)\n")
    with built_ins_from(tmp_path):
        rules = built_in_rules()
        twice = rules["twice"]
        assert rules["once"] in twice.formulas.operations
        assert "missing" not in rules
        with pytest.raises(UserError, match=r"c\.yaml:3.*unknown name 'unknown'"):
            rules["other"]
        (tmp_path / "c.yaml").unlink()
        assert load_rules([tmp_path]) == {"once": rules["once"], "twice": twice}


def test_every_built_in_can_be_found_without_reading_the_others():
    rules = built_in_rules()
    assert set(rules) <= set(rules._homes)
