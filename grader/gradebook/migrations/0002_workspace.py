import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("gradebook", "0001_classes"),
    ]

    operations = [
        migrations.AddField(
            model_name="linecomment",
            name="submission",
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="gradebook.submission"),
        ),
    ]
