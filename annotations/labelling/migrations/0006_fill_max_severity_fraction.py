from itertools import batched
from typing import Any

import shapely
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps

BATCH_SIZE = 500


def compute_fraction(regions: list[dict[str, Any]], label: int, width: int, height: int) -> float:
    polygons = [
        rings
        for region in regions
        if region["label"] == label and not region.get("box")
        for rings in region["polygons"]
    ]
    return sum(shapely.Polygon(rings[0], rings[1:]).area for rings in polygons) / (width * height)


def fill_max_severity_fraction(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    work_item_model = apps.get_model("labelling", "WorkItem")
    items = work_item_model.objects.using(schema_editor.connection.alias)
    items.filter(area_fraction=0).update(max_severity_fraction=0)
    statement = f"UPDATE {work_item_model._meta.db_table} SET max_severity_fraction = %s WHERE photo_id = %s"
    photo_ids = list(items.filter(area_fraction__gt=0).values_list("pk", flat=True))
    for batch in batched(photo_ids, BATCH_SIZE, strict=False):
        annotated_rows = items.filter(pk__in=batch, latest_annotation__isnull=False).values_list(
            "pk", "max_severity", "latest_annotation__area_fractions"
        )
        proposed_rows = items.filter(pk__in=batch, latest_annotation=None, proposal__isnull=False).values_list(
            "pk", "proposal__regions", "max_severity", "photo__width", "photo__height"
        )
        parameters = [(fractions.get(str(label), 0), pk) for pk, label, fractions in annotated_rows]
        parameters += [(compute_fraction(*values), pk) for pk, *values in proposed_rows]
        with schema_editor.connection.cursor() as cursor:
            cursor.executemany(statement, parameters)


class Migration(migrations.Migration):
    dependencies = [("labelling", "0005_max_severity_fraction")]

    operations = [migrations.RunPython(fill_max_severity_fraction, migrations.RunPython.noop)]
