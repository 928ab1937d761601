"""What the server knows of an LMS."""

from django.db import models
from django.utils import timezone

from grader.gradebook.models import Class, Enrolment


class Platform(models.Model):
    """An LMS that is registered for one or more classes."""

    issuer = models.TextField()
    client_id = models.TextField()
    login_url = models.TextField()
    token_url = models.TextField()
    keys_url = models.TextField()
    audience = models.TextField(default="")  # of a request for a token, if that is not its address
    trusts_emails = models.BooleanField(default=False)
    classes: "models.ManyToManyField[Class, models.Model]" = models.ManyToManyField(Class)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["issuer", "client_id"], name="one_platform"),)


class LmsCourse(models.Model):
    """Any teacher at the institution can add the tool to theirs, so it lets nobody in until it is approved."""

    platform = models.ForeignKey(Platform, models.CASCADE)
    deployment = models.TextField()
    context = models.TextField()
    title = models.TextField(default="")
    opened_by = models.TextField(default="")
    klass = models.ForeignKey(Class, models.SET_NULL, null=True)  # that it was last approved for
    klass_id: str | None
    approved = models.BooleanField(default=False)
    is_canvas = models.BooleanField(default=False)
    members_url = models.TextField(default="")
    columns_url = models.TextField(default="")
    scopes = models.TextField(default="")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["platform", "deployment", "context"], name="one_lms_course"),)


class LmsUser(models.Model):
    """Someone whom an LMS's course has sent, and their place in its class."""

    course = models.ForeignKey(LmsCourse, models.CASCADE)
    subject = models.TextField()  # the LMS's own id for them
    is_staff = models.BooleanField()  # Someone who has been both staff and a student has two places.
    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    enrolment_id: int
    has_left = models.BooleanField(default=False)  # The LMS's roster no longer lists them.

    class Meta:
        constraints = (models.UniqueConstraint(fields=["course", "subject", "is_staff"], name="one_lms_user"),)


class Launch(models.Model):
    """One that was accepted, and so cannot be played again."""

    nonce = models.TextField(primary_key=True)
    ticket = models.TextField()  # a hash of what lets the browser finish it; empty once used
    claims = models.BinaryField()
    course = models.ForeignKey(LmsCourse, models.SET_NULL, null=True)
    made = models.DateTimeField(default=timezone.now, db_index=True)


class Column(models.Model):
    """A line item in the LMS's gradebook."""

    course = models.ForeignKey(LmsCourse, models.CASCADE)
    lesson = models.TextField()
    url = models.TextField(default="")  # empty until it is found or made


class Delivery(models.Model):
    """One student's mark, on its way to one column."""

    user = models.ForeignKey(LmsUser, models.CASCADE)
    user_id: int
    column = models.ForeignKey(Column, models.CASCADE)
    column_id: int
    wanted = models.TextField(default="")  # as "4.5 / 5"; empty while it is held
    held = models.TextField(default="")  # why
    handed_in = models.DateTimeField(null=True)
    sent = models.TextField(default="")  # what the LMS is known to have
    stamped = models.DateTimeField(null=True)  # the time on the last score that left
    problem = models.TextField(default="")
    failures = models.IntegerField(default=0)
    retry_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["user", "column"], name="one_delivery"),)
