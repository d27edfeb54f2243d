import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("labelling", "0004_standard_names"),
        ("review", "0003_rename_suspect"),
    ]

    operations = [
        migrations.RenameField(
            model_name="labelissue",
            old_name="cleared_by",
            new_name="dismissed_by",
        ),
        migrations.RenameField(
            model_name="review",
            old_name="pins",
            new_name="comments",
        ),
        migrations.RenameField(
            model_name="review",
            old_name="verdict",
            new_name="decision",
        ),
        migrations.AlterField(
            model_name="labelissue",
            name="annotation",
            field=models.OneToOneField(
                on_delete=django.db.models.deletion.CASCADE,
                primary_key=True,
                related_name="label_issue",
                serialize=False,
                to="labelling.annotation",
            ),
        ),
    ]
