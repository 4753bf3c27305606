"""The JSON Schema is fresh, and agrees with the reader."""

import json

import jsonschema
import pytest
from commands import ROOT, vjpgen
from ruamel.yaml import YAML

SCHEMA = json.loads(vjpgen("schema").stdout)
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)
RULE = {"inputs": ["x"], "definition": "x"}


def test_the_committed_schema_is_fresh():
    VALIDATOR.check_schema(SCHEMA)
    committed = json.loads((ROOT / "docs/rules.schema.json").read_text(encoding="utf-8"))
    assert committed == SCHEMA, "run `make schema`"


def test_it_takes_every_rule_file_here():
    paths = [*ROOT.glob("rules/**/*.yaml"), *ROOT.glob("tests/cases/rules/*.yaml")]
    assert len(paths) > 30
    for path in paths:
        for document in YAML(typ="safe").load_all(path):
            assert [x.json_path for x in VALIDATOR.iter_errors(document)] == [], path


@pytest.mark.parametrize(
    "document",
    [
        {"vjpgen": 2},
        {"op": {"inputs": ["x"]}},
        {"op": {**RULE, "backwards": "g"}},
        {"op": {**RULE, "backward": ["g"]}},
        {"op": {**RULE, "complex": 1}},
        {"op": {**RULE, "limits": {"float16": "x < 1"}}},
        {"op": {**RULE, "params": {"a": {"kind": "axes"}}}},
        {"op": {**RULE, "params": {"a": {"defaults": 1}}}},
    ],
)
def test_it_refuses_what_the_reader_refuses(here, document):
    (here / "r.yaml").write_text(json.dumps(document))
    assert vjpgen("list", "r.yaml").exit_code == 2
    assert not VALIDATOR.is_valid(document)
