import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("labelling", "0003_rename_census"),
        ("learning", "0003_standard_names"),
        ("photos", "0002_standard_names"),
        ("projects", "0004_standard_names"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="annotation",
            name="a_submission_is_stored_once",
        ),
        migrations.RemoveConstraint(
            model_name="cachedstatistic",
            name="one_value_a_figure",
        ),
        migrations.RemoveConstraint(
            model_name="draft",
            name="one_draft_a_person",
        ),
        migrations.RemoveConstraint(
            model_name="photoresult",
            name="one_result_a_version",
        ),
        migrations.RemoveConstraint(
            model_name="skip",
            name="one_skip_a_person",
        ),
        migrations.RemoveConstraint(
            model_name="workitem",
            name="approved_means_the_latest_is",
        ),
        migrations.RemoveIndex(
            model_name="workitem",
            name="random_order",
        ),
        migrations.RenameField(
            model_name="annotation",
            old_name="actions",
            new_name="action_count",
        ),
        migrations.RenameField(
            model_name="annotation",
            old_name="shares",
            new_name="area_fractions",
        ),
        migrations.RenameField(
            model_name="annotation",
            old_name="correction",
            new_name="corrected_fraction",
        ),
        migrations.RenameField(
            model_name="annotation",
            old_name="seconds",
            new_name="duration_seconds",
        ),
        migrations.RenameField(
            model_name="annotation",
            old_name="key",
            new_name="idempotency_key",
        ),
        migrations.RenameField(
            model_name="annotation",
            old_name="handmade",
            new_name="manual_area",
        ),
        migrations.RenameField(
            model_name="annotation",
            old_name="worst",
            new_name="max_severity",
        ),
        migrations.RenameField(
            model_name="cachedstatistic",
            old_name="taken_at",
            new_name="updated_at",
        ),
        migrations.RenameField(
            model_name="draft",
            old_name="writer",
            new_name="client_id",
        ),
        migrations.RenameField(
            model_name="draft",
            old_name="work",
            new_name="document",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="approved",
            new_name="approved_annotation",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="share",
            new_name="area_fraction",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="critical_odds",
            new_name="critical_probability",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="look",
            new_name="embedding",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="latest",
            new_name="latest_annotation",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="held_until",
            new_name="lease_expires_at",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="holder",
            new_name="lease_owner",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="worst",
            new_name="max_severity",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="prefilled_by",
            new_name="prefill_signature",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="flaw",
            new_name="quality_issue",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="lot",
            new_name="random_key",
        ),
        migrations.RenameField(
            model_name="workitem",
            old_name="scored_by",
            new_name="scored_version_id",
        ),
        migrations.AlterField(
            model_name="cachedstatistic",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="cached_statistics", to="projects.project"
            ),
        ),
        migrations.AddIndex(
            model_name="workitem",
            index=models.Index(fields=["project", "removed_at", "state", "random_key"], name="random_order"),
        ),
        migrations.AddConstraint(
            model_name="annotation",
            constraint=models.UniqueConstraint(
                fields=("photo", "idempotency_key"), name="unique_annotation_photo_idempotency_key"
            ),
        ),
        migrations.AddConstraint(
            model_name="cachedstatistic",
            constraint=models.UniqueConstraint(fields=("project", "name"), name="unique_cachedstatistic_project_name"),
        ),
        migrations.AddConstraint(
            model_name="draft",
            constraint=models.UniqueConstraint(fields=("photo", "author"), name="unique_draft_photo_author"),
        ),
        migrations.AddConstraint(
            model_name="photoresult",
            constraint=models.UniqueConstraint(
                fields=("version", "annotation"), name="unique_photoresult_version_annotation"
            ),
        ),
        migrations.AddConstraint(
            model_name="skip",
            constraint=models.UniqueConstraint(fields=("photo", "user"), name="unique_skip_photo_user"),
        ),
        migrations.AddConstraint(
            model_name="workitem",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state", "approved"), _negated=True),
                    models.Q(
                        ("approved_annotation", models.F("latest_annotation")), ("approved_annotation__isnull", False)
                    ),
                    _connector="OR",
                ),
                name="workitem_approved_annotation_is_latest",
            ),
        ),
    ]
