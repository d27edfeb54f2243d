from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("jobs", "0003_standard_names"),
    ]

    operations = [
        migrations.AlterField(
            model_name="job",
            name="claim_token",
            field=models.CharField(blank=True, help_text="Host, process id and a random token.", max_length=300),
        ),
        migrations.AlterField(
            model_name="job",
            name="deduplication_key",
            field=models.CharField(help_text="At most one job per key is queued, and one running.", max_length=100),
        ),
        migrations.AlterField(
            model_name="job",
            name="inline",
            field=models.BooleanField(default=False, help_text="Run by a command in its own process."),
        ),
        migrations.AlterField(
            model_name="job",
            name="state",
            field=models.CharField(
                choices=[
                    ("queued", "Waiting"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("failed", "Failed"),
                    ("cancelled", "Canceled"),
                ],
                db_index=True,
                default="queued",
                max_length=10,
            ),
        ),
    ]
