import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_standard_names"),
        ("photos", "0003_source_file"),
        ("transfers", "0004_standard_names"),
    ]

    operations = [
        migrations.CreateModel(
            name="ImportedPhoto",
            fields=[
                (
                    "photo",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="photos.photo",
                    ),
                ),
                (
                    "directory",
                    models.TextField(blank=True, help_text="Including the name of the imported directory itself."),
                ),
                (
                    "asset_metadata",
                    models.JSONField(help_text="The derived values. A photo's field that differs was set by a person."),
                ),
                (
                    "job",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="imported_photos", to="jobs.job"
                    ),
                ),
            ],
        ),
    ]
