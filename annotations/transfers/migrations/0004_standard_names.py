import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("transfers", "0003_rename_piece"),
    ]

    operations = [
        migrations.RenameField(
            model_name="upload",
            old_name="touched_at",
            new_name="updated_at",
        ),
        migrations.RenameIndex(
            model_name="uploadchunk",
            new_name="uploadchunk_path_index",
            old_name="pieces_of_a_file",
        ),
        migrations.AlterField(
            model_name="uploadchunk",
            name="upload",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="chunks", to="transfers.upload"
            ),
        ),
    ]
