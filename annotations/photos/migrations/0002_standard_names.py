from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("photos", "0001_initial"),
        ("projects", "0004_standard_names"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="photo",
            name="one_photo_for_the_same_bytes",
        ),
        migrations.RenameField(
            model_name="photo",
            old_name="fingerprint",
            new_name="perceptual_hash",
        ),
        migrations.RenameField(
            model_name="photo",
            old_name="digest",
            new_name="sha256",
        ),
        migrations.RenameField(
            model_name="photo",
            old_name="folder",
            new_name="source_directory",
        ),
        migrations.AddConstraint(
            model_name="photo",
            constraint=models.UniqueConstraint(fields=("project", "sha256"), name="unique_photo_project_sha256"),
        ),
    ]
