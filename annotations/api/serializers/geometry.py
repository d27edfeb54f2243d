"""Fields for geometry. They validate in plain Python: nested serializers take seconds over thousands of regions."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from annotations.formats.limits import MAX_REGIONS

POINT_SCHEMA = {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2}
POLYGONS_SCHEMA = {"type": "array", "items": {"type": "array", "items": {"type": "array", "items": POINT_SCHEMA}}}
REGION_FLAGS = ("box", "locked")
REGION_SCHEMA = {
    "type": "object",
    "required": ["label", "polygons"],
    "properties": {
        "label": {"type": "integer"},
        "polygons": POLYGONS_SCHEMA,
        **{flag: {"type": "boolean"} for flag in REGION_FLAGS},
    },
}


def _is_point(value: Any) -> bool:
    return type(value) is list and len(value) == 2 and type(value[0]) in (int, float) and type(value[1]) in (int, float)


def _is_polygon_list(value: Any) -> bool:
    return isinstance(value, list) and all(
        isinstance(rings, list)
        and rings
        and all(isinstance(ring, list) and all(map(_is_point, ring)) for ring in rings)
        for rings in value
    )


def _is_region(value: Any) -> bool:
    return isinstance(value, dict) and type(value.get("label")) is int and _is_polygon_list(value.get("polygons"))


@extend_schema_field(POLYGONS_SCHEMA)
class PolygonsField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        if not _is_polygon_list(data):
            raise serializers.ValidationError("Expected a list of polygons, each a list of rings of [x, y] points.")
        return data


@extend_schema_field({"type": "array", "items": REGION_SCHEMA})
class RegionsField(serializers.JSONField):
    def to_internal_value(self, data: Any) -> Any:
        if not isinstance(data, list) or len(data) > MAX_REGIONS:
            raise serializers.ValidationError(f"Expected a list of at most {MAX_REGIONS:,} regions.")
        for number, region in enumerate(data, 1):
            if not _is_region(region):
                raise serializers.ValidationError(f"Region {number} needs a label id, and polygons of [x, y] points.")
        return [
            {
                "label": region["label"],
                "polygons": region["polygons"],
                **{flag: True for flag in REGION_FLAGS if region.get(flag)},
            }
            for region in data
        ]
