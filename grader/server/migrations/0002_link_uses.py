import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("server", "0001_classes"),
        ("gradebook", "0001_classes"),
    ]

    operations = [
        migrations.CreateModel(
            name="LinkUse",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "made_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="gradebook.person"
                    ),
                ),
                ("person", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.person")),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("person", "made_by"), name="one_link_use")],
            },
        ),
    ]
