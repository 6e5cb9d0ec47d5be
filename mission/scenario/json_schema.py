"""A JSON Schema of scenario files, for completion and checking in editors."""

import json
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from mission.scenario.schema import Scenario
from mission.steps import Step
from mission.steps.settings import AtPoint
from mission.steps.waiting import Question
from physics.scene.faults import Fault
from physics.scene.obstacles import Obstacle
from vehicle.conditions import Condition, Not
from vehicle.files.keyed import FAMILY_MARK, Keyed
from vehicle.files.places import LatLon, Located

FAMILIES: tuple[type[Keyed], ...] = (Step, Condition, Fault, Obstacle)

_TEXT = {"type": "string"}
# Both are written out before validation, so no model describes them.
_EXPANDED = {
    "include": {
        "description": "files whose settings and subtrees lie under this file's",
        "anyOf": [_TEXT, {"type": "array", "items": _TEXT}],
    },
    "subtrees": {
        "description": "named lists of steps, with `parameters` that are used as `$name`",
        "type": "object",
        "additionalProperties": {"type": ["array", "object"]},
    },
}


def _family(name: str) -> JsonSchemaValue:
    return {"$ref": f"#/$defs/Any{name}"}


class _AsWritten(GenerateJsonSchema):
    """Adds the short forms that validators accept."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        full, model = super().model_schema(schema), schema["cls"]
        forms, properties = [full], full["properties"]
        if issubclass(model, Located):
            properties |= LatLon.model_json_schema()["properties"]
            full["required"] = [k for k in full.get("required", []) if k not in ("north", "east")]
        if issubclass(model, AtPoint):
            forms.append(
                {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 3}
            )
        if issubclass(model, Question | Not):
            forms.append({FAMILY_MARK: Condition.__name__})
        if shorthand := getattr(model, "shorthand", None):
            forms.append(properties[shorthand])
        if not full.get("required"):
            forms.append({"type": "null"})
        return {"anyOf": forms, "description": full.get("description", "")}


def scenario_schema() -> JsonSchemaValue:
    """Return the schema, with whatever steps and conditions have been added."""
    models: list[type[BaseModel]] = [Scenario]
    models += [member for family in FAMILIES for member in family.members.values()]
    references, schema = models_json_schema(
        [(model, "validation") for model in models], schema_generator=_AsWritten
    )
    definitions = schema["$defs"]
    for family in FAMILIES:
        members = {name: references[model, "validation"] for name, model in family.members.items()}
        mapping = {"type": "object", "properties": members, "minProperties": 1}
        if family is Step:
            # Any other name may be a subtree's.
            mapping |= {"maxProperties": 1, "properties": members | {"include": _TEXT}}
            bare = {**_TEXT, "examples": list(members)}
        else:
            mapping |= {"additionalProperties": False}
            bare = {"enum": list(members)}
        definitions[f"Any{family.__name__}"] = {"anyOf": [mapping, bare]}
    root = definitions.pop(Scenario.__name__)["anyOf"][0]
    root["properties"] |= _EXPANDED
    root |= {"if": {"required": ["include"]}, "else": {"required": root.pop("required")}}
    whole = {"$schema": GenerateJsonSchema.schema_dialect, **root, "$defs": definitions}
    return dict(_link_families(whole))


def schema_text() -> str:
    return json.dumps(scenario_schema(), indent=1) + "\n"


def _link_families(schema: Any) -> Any:
    if isinstance(schema, list):
        return [_link_families(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    linked = {key: _link_families(value) for key, value in schema.items() if key != FAMILY_MARK}
    return linked | _family(schema[FAMILY_MARK]) if FAMILY_MARK in schema else linked
