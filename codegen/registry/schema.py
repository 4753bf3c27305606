"""The JSON Schema of a rule file, made from the models that read one."""

import json
import re
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from .spec import FORMAT_VERSION, RuleSpec
from .yaml_rules import ANCHOR_HOLDERS

# What an editor shows beside each key.
_DESCRIPTIONS = {
    "summary": "The first line of the module's docstring.",
    "inputs": "The differentiable arrays: a list, or names with shape patterns.",
    "optional": "Inputs that may be None.",
    "outputs": "The names of several outputs.",
    "defaults": "Numbers that inputs default to.",
    "params": "The other arguments, each with its default or in full.",
    "signature": "The order of the arguments, if it is not the inputs and then the params.",
    "domain": "The condition under which the rule holds.",
    "complex": "Whether complex inputs are allowed.",
    "integer": "Whether the forward keeps integer inputs as integers.",
    "definition": "The mathematics, as plainly as it can be written.",
    "forward": "How to compute the output, if not by the definition or a stable form of it.",
    "backward": "A formula for each input, or one for all, in g and out. If absent, it is derived.",
    "tangent": "The output's tangent, in x_dot for each input x. If absent, it is derived.",
    "kinks": "For a condition, the gradients that the rule must give where it holds.",
    "limits": "Where the rule is accurate, if that is not everywhere. If absent, it is measured.",
    "output_shape": "The output's shape, as a formula.",
    "tested": "Why no proof is possible. It lets the rule pass as tested.",
    "module": "Whether to write a module. Other rules can use the rule either way.",
    "examples": "Calls for a built-in rule's tests.",
}


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema_text() -> str:
    rule = RuleSpec.model_json_schema(schema_generator=_Untitled)
    definitions = rule.pop("$defs")
    rule["description"] = "One rule."
    for key, entry in rule["properties"].items():
        entry.update({"description": _DESCRIPTIONS[key]} if key in _DESCRIPTIONS else {})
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
