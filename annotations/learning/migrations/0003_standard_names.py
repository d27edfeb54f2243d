from pathlib import PurePath
from typing import Any

from django.db import migrations, models


def fill_initial_weights_names(apps: Any, schema_editor: Any) -> None:
    """Release 0.1.0 didn't store them."""
    for version in apps.get_model("learning", "ModelVersion").objects.filter(initial_weights_name=""):
        parent = version.parent
        if parent:
            title = {"cam-k-od": "CAM-K-OD"}.get(parent.family, parent.family.title())
            version.initial_weights_name = f"{title} {f'v{parent.number}' if parent.number else 'starter'}"
        else:
            version.initial_weights_name = PurePath(version.settings.get("weights", "")).name
        version.save(update_fields=["initial_weights_name"])


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_standard_names"),
        ("learning", "0002_learning_loop"),
        ("projects", "0004_standard_names"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="modelversion",
            name="version_numbers_are_unique",
        ),
        migrations.RemoveConstraint(
            model_name="modelversion",
            name="one_published_in_a_family",
        ),
        migrations.RemoveConstraint(
            model_name="snapshot",
            name="one_snapshot_of_the_same_work",
        ),
        migrations.RenameField(
            model_name="modelversion",
            old_name="started_from",
            new_name="initial_weights_name",
        ),
        migrations.RenameField(
            model_name="modelversion",
            old_name="photos",
            new_name="training_photo_count",
        ),
        migrations.RenameField(
            model_name="modelversion",
            old_name="weights",
            new_name="weights_sha256",
        ),
        migrations.RenameField(
            model_name="publication",
            old_name="by",
            new_name="published_by",
        ),
        migrations.RenameField(
            model_name="snapshot",
            old_name="digest",
            new_name="sha256",
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                fields=("project", "family", "number"), name="unique_modelversion_family_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                condition=models.Q(("stage", "published")),
                fields=("project", "family"),
                name="unique_modelversion_published_family",
            ),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("project", "sha256"), name="unique_snapshot_project_sha256"),
        ),
        migrations.RunPython(fill_initial_weights_names, migrations.RunPython.noop),
    ]
