from typing import Any

from django.conf import settings
from django.db import migrations, models


def fill_training_fractions(apps: Any, schema_editor: Any) -> None:
    """Release 0.1.0 didn't store them."""
    for job in apps.get_model("jobs", "Job").objects.filter(kind="train").only("curve").iterator():
        job.curve = [{"trained": point["done"]} | point for point in job.curve]
        job.save(update_fields=["curve"])


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0002_learning_loop"),
        ("projects", "0004_standard_names"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="job",
            name="jobs_never_pile_up",
        ),
        migrations.RemoveIndex(
            model_name="job",
            name="last_job_of_a_key",
        ),
        migrations.RenameField(
            model_name="job",
            old_name="runner",
            new_name="claim_token",
        ),
        migrations.RenameField(
            model_name="job",
            old_name="key",
            new_name="deduplication_key",
        ),
        migrations.RenameField(
            model_name="worker",
            old_name="seen_at",
            new_name="last_heartbeat_at",
        ),
        migrations.AddIndex(
            model_name="job",
            index=models.Index(fields=["deduplication_key", "-id"], name="job_deduplication_key_index"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(
                condition=models.Q(("state__in", ["queued", "running"])),
                fields=("deduplication_key", "state"),
                name="unique_job_active_deduplication_key",
            ),
        ),
        migrations.RunPython(fill_training_fractions, migrations.RunPython.noop),
    ]
