from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("transfers", "0002_learning_loop")]

    operations = [migrations.RenameModel("Piece", "UploadChunk")]
