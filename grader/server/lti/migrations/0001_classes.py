import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("gradebook", "0001_classes"),
    ]

    operations = [
        migrations.CreateModel(
            name="LmsCourse",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("deployment", models.TextField()),
                ("context", models.TextField()),
                ("title", models.TextField(default="")),
                ("opened_by", models.TextField(default="")),
                ("approved", models.BooleanField(default=False)),
                ("is_canvas", models.BooleanField(default=False)),
                ("members_url", models.TextField(default="")),
                ("columns_url", models.TextField(default="")),
                ("scopes", models.TextField(default="")),
                (
                    "klass",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to="gradebook.class"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Launch",
            fields=[
                ("nonce", models.TextField(primary_key=True, serialize=False)),
                ("ticket", models.TextField()),
                ("claims", models.BinaryField()),
                ("made", models.DateTimeField(db_index=True, default=django.utils.timezone.now)),
                (
                    "course",
                    models.ForeignKey(null=True, on_delete=django.db.models.deletion.SET_NULL, to="lti.lmscourse"),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Column",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("lesson", models.TextField()),
                ("url", models.TextField(default="")),
                ("course", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="lti.lmscourse")),
            ],
        ),
        migrations.CreateModel(
            name="LmsUser",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("subject", models.TextField()),
                ("is_staff", models.BooleanField()),
                ("has_left", models.BooleanField(default=False)),
                ("course", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="lti.lmscourse")),
                ("enrolment", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="gradebook.enrolment")),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("wanted", models.TextField(default="")),
                ("held", models.TextField(default="")),
                ("handed_in", models.DateTimeField(null=True)),
                ("sent", models.TextField(default="")),
                ("stamped", models.DateTimeField(null=True)),
                ("problem", models.TextField(default="")),
                ("failures", models.IntegerField(default=0)),
                ("retry_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("column", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="lti.column")),
                ("user", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="lti.lmsuser")),
            ],
        ),
        migrations.CreateModel(
            name="Platform",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("issuer", models.TextField()),
                ("client_id", models.TextField()),
                ("login_url", models.TextField()),
                ("token_url", models.TextField()),
                ("keys_url", models.TextField()),
                ("audience", models.TextField(default="")),
                ("trusts_emails", models.BooleanField(default=False)),
                ("classes", models.ManyToManyField(to="gradebook.class")),
            ],
        ),
        migrations.AddField(
            model_name="lmscourse",
            name="platform",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="lti.platform"),
        ),
        migrations.AddConstraint(
            model_name="lmsuser",
            constraint=models.UniqueConstraint(fields=("course", "subject", "is_staff"), name="one_lms_user"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.UniqueConstraint(fields=("user", "column"), name="one_delivery"),
        ),
        migrations.AddConstraint(
            model_name="platform",
            constraint=models.UniqueConstraint(fields=("issuer", "client_id"), name="one_platform"),
        ),
        migrations.AddConstraint(
            model_name="lmscourse",
            constraint=models.UniqueConstraint(fields=("platform", "deployment", "context"), name="one_lms_course"),
        ),
    ]
