import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import grader.gradebook.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("gradebook", "0001_classes"),
    ]

    operations = [
        migrations.CreateModel(
            name="Draft",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", grader.gradebook.models.fields.Text()),
                ("text", grader.gradebook.models.fields.Text()),
                ("revision", models.IntegerField(default=0)),
                ("saved", models.DateTimeField(default=django.utils.timezone.now)),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
            ],
        ),
        migrations.CreateModel(
            name="Link",
            fields=[
                ("digest", grader.gradebook.models.fields.Text(primary_key=True, serialize=False)),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
                (
                    "made_by",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="gradebook.person"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Progress",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("lesson", grader.gradebook.models.fields.Text()),
                ("checked", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                ("passed", models.IntegerField(default=0)),
                ("parts", models.IntegerField(default=0)),
                ("function", grader.gradebook.models.fields.Text(default="")),
                ("mistakes", grader.gradebook.models.fields.Json(default=list)),
                ("tries", models.IntegerField(default=0)),
                ("seconds", models.FloatField(default=0)),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("text", grader.gradebook.models.fields.Text()),
                ("why", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("draft", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="server.draft")),
            ],
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("digest", grader.gradebook.models.fields.Text(primary_key=True, serialize=False)),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("person", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.person")),
            ],
        ),
        migrations.AddConstraint(
            model_name="draft",
            constraint=models.UniqueConstraint(fields=("enrolment", "name"), name="one_draft"),
        ),
        migrations.AddConstraint(
            model_name="progress",
            constraint=models.UniqueConstraint(fields=("enrolment", "lesson"), name="one_progress"),
        ),
    ]
