from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("review", "0002_learning_loop")]

    operations = [migrations.RenameModel("Suspect", "LabelIssue")]
