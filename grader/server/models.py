"""What the server keeps beside the gradebook: the secrets that sign people in, and students' work in progress."""

from django.db import models
from django.utils import timezone

from grader.gradebook.models import Enrolment, Person, Submission
from grader.gradebook.models.fields import Json, Text


class Link(models.Model):
    """A link that signs someone in once. Only its hash is kept, and a new one for the same place cancels it."""

    digest = Text(primary_key=True)
    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    enrolment_id: int
    # It opens no class that its maker does not teach. Null is the server's operator, or the member themselves.
    made_by = models.ForeignKey(Person, models.CASCADE, null=True)
    made_by_id: int | None
    made = models.DateTimeField(default=timezone.now)


class LinkUse(models.Model):
    """Records that a sign-in was opened with an instructor's link. That instructor may have used it themselves."""

    person = models.ForeignKey(Person, models.CASCADE)
    made_by = models.ForeignKey(Person, models.CASCADE, related_name="+")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["person", "made_by"], name="one_link_use"),)


class Token(models.Model):
    """A person's token for the API. Only its hash is kept."""

    digest = Text(primary_key=True)
    person = models.ForeignKey(Person, models.CASCADE)
    made = models.DateTimeField(default=timezone.now)


class Draft(models.Model):
    """A file or a lab as its member last saved it."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    name = Text()
    text = Text()
    deleted = models.BooleanField(default=False)  # Only its earlier versions are left.
    revision = models.IntegerField(default=0)
    saved = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["enrolment", "name"], name="one_draft"),)


class Snapshot(models.Model):
    """An earlier text of a draft."""

    draft = models.ForeignKey(Draft, models.CASCADE)
    text = Text()
    why = Text()
    made = models.DateTimeField(default=timezone.now)


class Progress(models.Model):
    """A member's latest check of a lesson."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    enrolment_id: int
    lesson = Text()
    checked = models.DateTimeField(default=timezone.now, db_index=True)
    files = Json(default=dict)  # by name, a hash of each file that was checked
    version = Text(default="")  # of the course
    passed = models.IntegerField(default=0)  # functions
    parts = models.IntegerField(default=0)
    function = Text(default="")  # the first that fails
    mistakes = Json(default=list)  # all that they were told, each as its function and its message
    tries = models.IntegerField(default=0)  # at that function, in a row
    seconds = models.FloatField(default=0)  # spent on them, without long breaks

    class Meta:
        constraints = (models.UniqueConstraint(fields=["enrolment", "lesson"], name="one_progress"),)


class QuizAnswer(models.Model):
    """A member's choice in one of a lesson's predictions or quizzes. It earns no marks."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    lesson = Text()
    question = Text()
    choice = models.IntegerField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["enrolment", "lesson", "question"], name="one_quiz_answer"),)


class ReceiptSummary(models.Model):
    """What a student was told of a hand-in. It can be worked out again, and no mark rests on it."""

    submission = models.OneToOneField(Submission, models.CASCADE, primary_key=True)
    basis = Text()  # a hash of the course's version and the questions that were asked
    summary = Json()  # a `receipts.Summary`
