import django.db.models.deletion
from django.db import migrations, models

import grader.gradebook.models.fields


class Migration(migrations.Migration):
    dependencies = [
        ("gradebook", "0002_workspace"),
        ("server", "0001_classes"),
        ("gradebook", "0001_classes"),
    ]

    operations = [
        migrations.CreateModel(
            name="ReceiptSummary",
            fields=[
                (
                    "submission",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="gradebook.submission",
                    ),
                ),
                ("basis", grader.gradebook.models.fields.Text()),
                ("summary", grader.gradebook.models.fields.Json()),
            ],
        ),
        migrations.AddField(
            model_name="draft",
            name="deleted",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="progress",
            name="files",
            field=grader.gradebook.models.fields.Json(default=dict),
        ),
        migrations.AddField(
            model_name="progress",
            name="version",
            field=grader.gradebook.models.fields.Text(default=""),
        ),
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
        migrations.CreateModel(
            name="QuizAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("lesson", grader.gradebook.models.fields.Text()),
                ("question", grader.gradebook.models.fields.Text()),
                ("choice", models.IntegerField()),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("enrolment", "lesson", "question"), name="one_quiz_answer")
                ],
            },
        ),
    ]
