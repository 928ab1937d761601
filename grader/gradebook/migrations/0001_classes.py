import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import grader.gradebook.models.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("fingerprint", grader.gradebook.models.fields.Text()),
                ("system", grader.gradebook.models.fields.Text()),
                ("label", grader.gradebook.models.fields.Text()),
                ("written_time", grader.gradebook.models.fields.Text(null=True)),
                ("time", grader.gradebook.models.fields.WrittenTime(null=True)),
                ("zone", grader.gradebook.models.fields.Text(default="")),
                ("sequence", models.BigIntegerField(null=True)),
                ("marked_late", models.BooleanField(default=False)),
                ("sent_as", grader.gradebook.models.fields.Json(default=list)),
                ("arrival", models.BigIntegerField()),
                ("saved", models.FloatField()),
                ("received", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("digest", grader.gradebook.models.fields.Text(primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Class",
            fields=[
                ("late_percent_per_day", models.FloatField(null=True)),
                ("late_max_percent", models.FloatField(null=True)),
                ("late_grace_minutes", models.FloatField(null=True)),
                ("count", grader.gradebook.models.fields.Text(null=True)),
                ("asks_questions", models.BooleanField(null=True)),
                ("id", grader.gradebook.models.fields.Text(primary_key=True, serialize=False)),
                ("title", grader.gradebook.models.fields.Text()),
                ("engine", grader.gradebook.models.fields.Text()),
                ("held_for", grader.gradebook.models.fields.Text(default="")),
                ("time_zone", grader.gradebook.models.fields.Text(null=True)),
                ("source", grader.gradebook.models.fields.Text(default="")),
                ("source_beside", grader.gradebook.models.fields.Text(default="")),
                ("revision", models.BigIntegerField(default=0)),
                ("changes_listed", models.BigIntegerField(default=0)),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="CourseVersion",
            fields=[
                ("digest", grader.gradebook.models.fields.Text(primary_key=True, serialize=False)),
                ("course", grader.gradebook.models.fields.Text()),
                ("title", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Evaluation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("basis", grader.gradebook.models.fields.Text()),
                ("questions", grader.gradebook.models.fields.Text(default="")),
                ("has_code", models.BooleanField()),
                ("begun", models.BooleanField()),
                ("may_borrow", models.BooleanField(default=False)),
                ("notes", grader.gradebook.models.fields.Json(default=list)),
                ("flags", grader.gradebook.models.fields.Json(default=list)),
                ("code_digest", grader.gradebook.models.fields.Text()),
                ("code", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Person",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                ("login", grader.gradebook.models.fields.Text(db_index=True)),
                ("name", grader.gradebook.models.fields.Text(default="")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("group", grader.gradebook.models.fields.Text(default="")),
                ("authors", models.IntegerField(default=1)),
                ("flags", grader.gradebook.models.fields.Json(default=list)),
                ("withdrawn", models.BooleanField(default=False)),
                ("to_do", grader.gradebook.models.fields.Text(db_index=True, default="grade")),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("key", grader.gradebook.models.fields.Text(db_index=True)),
                ("libraries", grader.gradebook.models.fields.Json(default=dict)),
                ("score", models.FloatField()),
                ("gpu", grader.gradebook.models.fields.Text(null=True)),
                ("detail", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Setting",
            fields=[
                ("name", grader.gradebook.models.fields.Text(primary_key=True, serialize=False)),
                ("value", grader.gradebook.models.fields.Text()),
            ],
        ),
        migrations.CreateModel(
            name="AttemptFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", grader.gradebook.models.fields.Text()),
                ("size", models.BigIntegerField()),
                ("is_link", models.BooleanField(default=False)),
                ("is_saved_copy", models.BooleanField(default=False)),
                ("attempt", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.attempt")),
                (
                    "blob",
                    models.ForeignKey(
                        db_index=False, null=True, on_delete=django.db.models.deletion.PROTECT, to="gradebook.blob"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "klass",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="gradebook.class",
                    ),
                ),
                ("engine", grader.gradebook.models.fields.Text()),
                ("state", grader.gradebook.models.fields.Text(default="checking")),
                ("problems", grader.gradebook.models.fields.Json(default=list)),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "version",
                    models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="gradebook.courseversion"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="SimilarityReport",
            fields=[
                (
                    "klass",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="gradebook.class",
                    ),
                ),
                ("work", grader.gradebook.models.fields.Text()),
                ("detail", models.BinaryField()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.AddField(
            model_name="attempt",
            name="klass",
            field=models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, to="gradebook.class"),
        ),
        migrations.CreateModel(
            name="Assignment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("late_percent_per_day", models.FloatField(null=True)),
                ("late_max_percent", models.FloatField(null=True)),
                ("late_grace_minutes", models.FloatField(null=True)),
                ("count", grader.gradebook.models.fields.Text(null=True)),
                ("asks_questions", models.BooleanField(null=True)),
                ("lesson", grader.gradebook.models.fields.Text()),
                ("hidden", models.BooleanField(default=False)),
                ("opens", grader.gradebook.models.fields.WrittenTime(null=True)),
                ("due", grader.gradebook.models.fields.WrittenTime(null=True)),
                ("undated", models.BooleanField(default=False)),
                ("closes", grader.gradebook.models.fields.WrittenTime(null=True)),
                ("dropped", models.BooleanField(null=True)),
                ("counts_now", models.BooleanField(default=False)),
                ("released", models.DateTimeField(null=True)),
                ("klass", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.class")),
            ],
        ),
        migrations.CreateModel(
            name="Adjustment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("kind", grader.gradebook.models.fields.Text(db_index=True)),
                ("reason", grader.gradebook.models.fields.Text()),
                ("section", grader.gradebook.models.fields.Text(null=True)),
                ("points", models.FloatField(null=True)),
                ("out_of", models.FloatField(null=True)),
                ("above_maximum", models.BooleanField(default=False)),
                ("time", grader.gradebook.models.fields.WrittenTime(null=True)),
                ("days", models.FloatField(null=True)),
                ("key", grader.gradebook.models.fields.Text(default="")),
                ("klass", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.class")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="CourseFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", grader.gradebook.models.fields.Text()),
                (
                    "blob",
                    models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.PROTECT, to="gradebook.blob"),
                ),
                (
                    "version",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.courseversion"),
                ),
            ],
        ),
        migrations.AddField(
            model_name="class",
            name="version",
            field=models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="gradebook.courseversion"),
        ),
        migrations.CreateModel(
            name="Enrolment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("role", grader.gradebook.models.fields.Text(default="student")),
                ("first_username", grader.gradebook.models.fields.Text()),
                ("username", grader.gradebook.models.fields.Text()),
                ("name", grader.gradebook.models.fields.Text(default="")),
                ("email", grader.gradebook.models.fields.Text(default="")),
                ("sections", grader.gradebook.models.fields.Json(default=list)),
                ("groups", grader.gradebook.models.fields.Json(default=list)),
                ("status", grader.gradebook.models.fields.Text(default="active")),
                ("listed", models.BooleanField(default=False)),
                ("doubt", grader.gradebook.models.fields.Text(default="")),
                (
                    "joined_to",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="gradebook.enrolment",
                    ),
                ),
                ("klass", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.class")),
                (
                    "person",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="gradebook.person"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("what", grader.gradebook.models.fields.Text()),
                ("cause", grader.gradebook.models.fields.Text(default="")),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("klass", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.class")),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
            ],
        ),
        migrations.CreateModel(
            name="AnswerMark",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("question", grader.gradebook.models.fields.Text()),
                ("digest", grader.gradebook.models.fields.Text(db_index=True)),
                ("items", grader.gradebook.models.fields.Json(default=list)),
                ("points", models.FloatField()),
                ("out_of", models.FloatField()),
                ("from_full", models.BooleanField(default=False)),
                ("comment", grader.gradebook.models.fields.Text(default="")),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="gradebook.assignment"
                    ),
                ),
                (
                    "enrolment",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment"),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="AdjustmentTarget",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("work", grader.gradebook.models.fields.Text(default="")),
                ("through", models.BigIntegerField(default=0)),
                ("flags", grader.gradebook.models.fields.Json(null=True)),
                ("withdrawn", models.DateTimeField(null=True)),
                ("withdrawn_by", grader.gradebook.models.fields.Text(default="")),
                (
                    "adjustment",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.adjustment"),
                ),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="gradebook.assignment",
                    ),
                ),
                (
                    "attempt",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="gradebook.attempt"),
                ),
                (
                    "enrolment",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment"),
                ),
            ],
        ),
        migrations.AddField(
            model_name="adjustment",
            name="other",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.PROTECT, related_name="+", to="gradebook.enrolment"
            ),
        ),
        migrations.CreateModel(
            name="GradeAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("question", grader.gradebook.models.fields.Text()),
                ("digest", grader.gradebook.models.fields.Text()),
                ("is_own", models.BooleanField()),
                ("score", models.FloatField(null=True)),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="gradebook.assignment"
                    ),
                ),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
            ],
        ),
        migrations.CreateModel(
            name="Import",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", grader.gradebook.models.fields.Text()),
                ("name", grader.gradebook.models.fields.Text()),
                ("summary", grader.gradebook.models.fields.Text(default="")),
                ("author", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("undone", models.DateTimeField(null=True)),
                ("undone_by", grader.gradebook.models.fields.Text(default="")),
                ("assignments", models.ManyToManyField(to="gradebook.assignment")),
                ("counted", models.ManyToManyField(related_name="+", to="gradebook.assignment")),
                ("klass", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.class")),
            ],
        ),
        migrations.AddField(
            model_name="adjustment",
            name="source",
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="gradebook.import"),
        ),
        migrations.CreateModel(
            name="Account",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("system", grader.gradebook.models.fields.Text()),
                ("key", grader.gradebook.models.fields.Text()),
                ("name", grader.gradebook.models.fields.Text(default="")),
                ("keys", grader.gradebook.models.fields.Json(default=list)),
                ("sections", grader.gradebook.models.fields.Json(null=True)),
                ("groups", grader.gradebook.models.fields.Json(null=True)),
                ("doubt", grader.gradebook.models.fields.Text(default="")),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
                (
                    "suggested",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="gradebook.enrolment",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.CASCADE, to="gradebook.import"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="LineComment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("module", grader.gradebook.models.fields.Text()),
                ("line", models.IntegerField()),
                ("code_digest", grader.gradebook.models.fields.Text()),
                ("quoted", grader.gradebook.models.fields.Text()),
                ("text", grader.gradebook.models.fields.Text()),
                ("withdrawn", models.DateTimeField(null=True)),
                (
                    "assignment",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.assignment"),
                ),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="MistakeRuling",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("function", grader.gradebook.models.fields.Text()),
                ("mistake", grader.gradebook.models.fields.Text()),
                ("message", grader.gradebook.models.fields.Text(default="")),
                ("comment", grader.gradebook.models.fields.Text(default="")),
                ("credit", models.FloatField(default=0)),
                (
                    "assignment",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.assignment"),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="RegradeRequest",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("item", grader.gradebook.models.fields.Text()),
                ("score", models.FloatField()),
                ("text", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("reply", grader.gradebook.models.fields.Text(null=True)),
                ("replied_by", grader.gradebook.models.fields.Text(default="")),
                ("replied", models.DateTimeField(null=True)),
                (
                    "assignment",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.assignment"),
                ),
                (
                    "attempt",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="gradebook.attempt"),
                ),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
            ],
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                ("author", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "submission",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="gradebook.submission",
                    ),
                ),
                ("held_score", models.FloatField(null=True)),
                ("held_against", models.FloatField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="submission",
            name="assignment",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.assignment"),
        ),
        migrations.AddField(
            model_name="submission",
            name="attempt",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="gradebook.attempt"
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="enrolment",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment"),
        ),
        migrations.AddField(
            model_name="submission",
            name="evaluation",
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="gradebook.evaluation"),
        ),
        migrations.AddField(
            model_name="submission",
            name="replaced_by",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="gradebook.import"
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="sources",
            field=models.ManyToManyField(to="gradebook.import"),
        ),
        migrations.AddField(
            model_name="submission",
            name="trial",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="tried_on",
                to="gradebook.evaluation",
            ),
        ),
        migrations.CreateModel(
            name="Grade",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("released", models.BooleanField()),
                ("status", grader.gradebook.models.fields.Text()),
                ("score", models.FloatField()),
                ("raw_score", models.FloatField()),
                ("max_score", models.FloatField()),
                ("excused", models.BooleanField()),
                ("overridden", models.BooleanField()),
                ("accepted", models.BooleanField()),
                ("has_work", models.BooleanField()),
                ("pending", models.BooleanField()),
                ("flags", grader.gradebook.models.fields.Json()),
                ("awaiting", grader.gradebook.models.fields.Json()),
                ("late_percent", models.FloatField(null=True)),
                ("untimed", models.BooleanField()),
                ("extended", models.BooleanField()),
                ("deadline", models.DateTimeField(null=True)),
                ("announced", grader.gradebook.models.fields.Text()),
                ("announced_out_of", models.FloatField()),
                ("revision", models.BigIntegerField()),
                (
                    "assignment",
                    models.ForeignKey(
                        db_index=False, on_delete=django.db.models.deletion.CASCADE, to="gradebook.assignment"
                    ),
                ),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
                (
                    "submission",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="gradebook.submission"
                    ),
                ),
                (
                    "result",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to="gradebook.result"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Finding",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("kind", grader.gradebook.models.fields.Text()),
                ("function", grader.gradebook.models.fields.Text()),
                ("name", grader.gradebook.models.fields.Text()),
                ("message", grader.gradebook.models.fields.Text(default="")),
                ("cost", models.FloatField(default=0)),
                ("result", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.result")),
            ],
        ),
        migrations.AddField(
            model_name="evaluation",
            name="result",
            field=models.ForeignKey(null=True, on_delete=django.db.models.deletion.PROTECT, to="gradebook.result"),
        ),
        migrations.CreateModel(
            name="RubricItem",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("author", grader.gradebook.models.fields.Text()),
                ("made", models.DateTimeField(default=django.utils.timezone.now)),
                ("question", grader.gradebook.models.fields.Text()),
                ("key", grader.gradebook.models.fields.Text()),
                ("text", grader.gradebook.models.fields.Text()),
                ("points", models.FloatField()),
                ("seed", models.FloatField(null=True)),
                ("retired", models.BooleanField(default=False)),
                (
                    "assignment",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.assignment"),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="WrittenAnswer",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("question", grader.gradebook.models.fields.Text()),
                ("digest", grader.gradebook.models.fields.Text(db_index=True)),
                ("text", grader.gradebook.models.fields.Text()),
                (
                    "evaluation",
                    models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.evaluation"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ProposedChange",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("what", grader.gradebook.models.fields.Text()),
                ("released", models.BooleanField()),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
                ("proposal", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.proposal")),
            ],
        ),
        migrations.AddConstraint(
            model_name="attempt",
            constraint=models.UniqueConstraint(fields=("klass", "fingerprint"), name="one_attempt"),
        ),
        migrations.AddConstraint(
            model_name="assignment",
            constraint=models.UniqueConstraint(fields=("klass", "lesson"), name="one_assignment"),
        ),
        migrations.AddConstraint(
            model_name="coursefile",
            constraint=models.UniqueConstraint(fields=("version", "path"), name="one_course_file"),
        ),
        migrations.AddIndex(
            model_name="gradeanswer",
            index=models.Index(fields=["assignment", "question", "digest"], name="answers_by_question"),
        ),
        migrations.AddIndex(
            model_name="enrolment",
            index=models.Index(fields=["klass", "username"], name="enrolment_by_username"),
        ),
        migrations.AddConstraint(
            model_name="enrolment",
            constraint=models.UniqueConstraint(
                condition=models.Q(("status", "removed"), _negated=True),
                fields=("klass", "username"),
                name="one_username",
            ),
        ),
        migrations.AddConstraint(
            model_name="enrolment",
            constraint=models.UniqueConstraint(fields=("klass", "person"), name="one_place_for_a_person"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(fields=("attempt", "enrolment", "assignment"), name="one_submission"),
        ),
        migrations.AddConstraint(
            model_name="grade",
            constraint=models.UniqueConstraint(fields=("assignment", "released", "enrolment"), name="one_grade"),
        ),
    ]
