from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("labelling", "0002_learning_loop")]

    operations = [migrations.RenameModel("Census", "CachedStatistic")]
