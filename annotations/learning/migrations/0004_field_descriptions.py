from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("learning", "0003_standard_names"),
    ]

    operations = [
        migrations.AlterField(
            model_name="modelversion",
            name="initial_weights_name",
            field=models.TextField(blank=True, help_text="A description of the initial weights."),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="number",
            field=models.PositiveIntegerField(help_text="Sequential within a family. The pretrained model is 0."),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="test_metrics",
            field=models.JSONField(default=dict, help_text="On test. Never used for a decision."),
        ),
        migrations.AlterField(
            model_name="modelversion",
            name="weights_sha256",
            field=models.CharField(help_text="The SHA-256 of its weights archive.", max_length=64),
        ),
    ]
