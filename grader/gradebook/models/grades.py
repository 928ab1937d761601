"""What follows from the facts, kept so that pages and exports are quick."""

from django.db import models
from django.utils import timezone

from grader.gradebook.models.classes import Assignment, Class, Proposal
from grader.gradebook.models.fields import Json, Text
from grader.gradebook.models.people import Enrolment
from grader.gradebook.models.work import Result, Submission


class Grade(models.Model):
    """One student's mark for one assignment, which `grade_cache` rewrites whenever one of its inputs changes.

    There is no row while a student has neither work nor a decision on the assignment. No column depends on the clock.
    """

    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    assignment = models.ForeignKey(Assignment, models.CASCADE, db_index=False)
    released = models.BooleanField()  # This is the student's view, which rests on released work only.
    status = Text()
    score = models.FloatField()
    raw_score = models.FloatField()
    max_score = models.FloatField()
    excused = models.BooleanField()
    overridden = models.BooleanField()
    accepted = models.BooleanField()
    has_work = models.BooleanField()
    pending = models.BooleanField()  # It is waiting for the grader.
    flags = Json()
    awaiting = Json()  # the questions whose answers have no mark
    late_percent = models.FloatField(null=True)  # null if it was on time
    untimed = models.BooleanField()  # A late policy applies, but the download gave no time.
    extended = models.BooleanField()
    deadline = models.DateTimeField(null=True)  # only if it is extended
    submission = models.ForeignKey(Submission, models.CASCADE, null=True)  # the one that counts
    result = models.ForeignKey(Result, models.SET_NULL, null=True)
    announced = Text()  # the last mark that was not pending, as it read
    announced_out_of = models.FloatField()
    revision = models.BigIntegerField()  # the class's, when the row was written

    class Meta:
        constraints = (models.UniqueConstraint(fields=["assignment", "released", "enrolment"], name="one_grade"),)


class GradeAnswer(models.Model):
    """A written answer that needs a mark or has one, for a student's present grade. `grade_cache` writes it."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    assignment = models.ForeignKey(Assignment, models.CASCADE, db_index=False)
    question = Text()
    digest = Text()
    is_own = models.BooleanField()  # Its mark is this student's alone.
    score = models.FloatField(null=True)

    class Meta:
        indexes = (models.Index(fields=["assignment", "question", "digest"], name="answers_by_question"),)


class Change(models.Model):
    """A mark that moved, or a change in who a student is."""

    klass = models.ForeignKey(Class, models.CASCADE)
    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    what = Text()
    cause = Text(default="")
    made = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"{self.enrolment}: {self.what} ({self.cause})" if self.cause else f"{self.enrolment}: {self.what}"


class ProposedChange(models.Model):
    """A mark that would move if a proposal were adopted."""

    proposal = models.ForeignKey(Proposal, models.CASCADE)
    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    what = Text()
    released = models.BooleanField()  # The student can see it.

    def __str__(self) -> str:
        return f"{self.enrolment}: {self.what}"


class SimilarityReport(models.Model):
    """The last comparison of a class's code, which takes too long to repeat for every page."""

    klass = models.OneToOneField(Class, models.CASCADE, primary_key=True)
    work = Text()  # a hash of the submissions that were compared
    detail = models.BinaryField()  # the packed pairs
    made = models.DateTimeField(default=timezone.now)
