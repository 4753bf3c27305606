"""The JSON Schema of a rule file, made from the models that read one."""

import json
import re
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from .spec import FORMAT_VERSION, RuleSpec
from .yaml_rules import ANCHOR_HOLDERS


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_text() -> str:
    rule = RuleSpec.model_json_schema(schema_generator=_Untitled)
    definitions = rule.pop("$defs")
    holders = "|".join(re.escape(x).replace(r"\-", "-") for x in ANCHOR_HOLDERS)
    schema = {
        "$schema": _Untitled.schema_dialect,
        "$comment": "Written by `vjpgen schema`.",
        "title": "vjpgen rules",
        "description": "A rule file maps names to rules.",
        "type": ["object", "null"],
        "properties": {"vjpgen": {"const": FORMAT_VERSION, "description": "The format's version."}},
        "patternProperties": {f"^({holders})": {"description": "A place for anchors; no rule."}},
        "additionalProperties": {"$ref": "#/$defs/RuleSpec"},
        "$defs": {"RuleSpec": rule, **definitions},
    }
    return json.dumps(schema, indent=2) + "\n"
