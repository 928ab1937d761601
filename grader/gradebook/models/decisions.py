"""What staff decide, and what students ask of them."""

from django.db import models
from django.utils import timezone

from grader.gradebook.models.classes import Assignment, Class
from grader.gradebook.models.fields import Json, Text, WrittenTime
from grader.gradebook.models.people import Enrolment, Import
from grader.gradebook.models.work import Attempt, Submission


class Authored(models.Model):
    """Who made a record, and when."""

    author = Text()
    made = models.DateTimeField(default=timezone.now)

    class Meta:
        abstract = True


class Adjustment(Authored):
    """One decision. Its targets say whom and which lessons it is about. `rules.records.Kind` lists the kinds."""

    klass = models.ForeignKey(Class, models.CASCADE)
    kind = Text(db_index=True)
    reason = Text()  # for staff only
    section = Text(null=True)  # null if it is about one student, and empty if it is for the whole class
    points = models.FloatField(null=True)
    out_of = models.FloatField(null=True)  # the maximum at the time
    above_maximum = models.BooleanField(default=False)
    time = WrittenTime(null=True)
    days = models.FloatField(null=True)
    key = Text(default="")  # an id, or the function that gets points
    other = models.ForeignKey(Enrolment, models.PROTECT, null=True, related_name="+")  # who is the same person
    source = models.ForeignKey(Import, models.CASCADE, null=True)  # It is withdrawn if this is undone.


class AdjustmentTarget(models.Model):
    """One student and lesson that a decision is about."""

    adjustment = models.ForeignKey(Adjustment, models.CASCADE)
    adjustment_id: int
    # Null stands for everyone in the decision's section, including those who join it later.
    enrolment = models.ForeignKey(Enrolment, models.CASCADE, null=True)
    enrolment_id: int | None
    assignment = models.ForeignKey(Assignment, models.CASCADE, null=True, db_index=False)  # null: who they are
    assignment_id: int | None
    attempt = models.ForeignKey(Attempt, models.PROTECT, null=True)  # that it was given for
    attempt_id: int | None
    work = Text(default="")  # a hash of the work that staff saw
    through = models.BigIntegerField(default=0)  # the last submission that staff saw
    flags = Json(null=True)  # those that were accepted; null is all of them
    withdrawn = models.DateTimeField(null=True)
    withdrawn_by = Text(default="")


class Release(Authored):
    """A submission whose mark its student may see."""

    submission = models.OneToOneField(Submission, models.CASCADE, primary_key=True)
    # After an upgrade that changes the rules, the student keeps seeing `held_score` for as long as the new rules
    # give `held_against`, until staff agree to the change.
    held_score = models.FloatField(null=True)
    held_against = models.FloatField(null=True)


class AnswerMark(Authored):
    """A mark for a written answer. A later one for the same answer and student takes its place."""

    assignment = models.ForeignKey(Assignment, models.CASCADE, db_index=False)
    question = Text()
    digest = Text(db_index=True)  # of the answer
    enrolment = models.ForeignKey(Enrolment, models.CASCADE, null=True)  # null is everyone who gives that answer
    enrolment_id: int | None
    items = Json(default=list)  # the keys of the rubric's items that apply
    points = models.FloatField()  # on top of those
    out_of = models.FloatField()
    from_full = models.BooleanField(default=False)
    comment = Text(default="")


class RubricItem(Authored):
    """An item of a question's rubric. A later one with the same key takes its place."""

    assignment = models.ForeignKey(Assignment, models.CASCADE)
    question = Text()
    key = Text()
    text = Text()
    points = models.FloatField()
    seed = models.FloatField(null=True)  # its points in course.toml, if it came from there
    retired = models.BooleanField(default=False)


class MistakeRuling(Authored):
    """A comment or credit for everyone who made one named mistake. A later one takes its place."""

    assignment = models.ForeignKey(Assignment, models.CASCADE)
    function = Text()
    mistake = Text()
    message = Text(default="")  # if it is only for those who were told exactly this, as with an error and its line
    comment = Text(default="")
    credit = models.FloatField(default=0)


class LineComment(Authored):
    """A comment by staff on one line of a student's code."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    enrolment_id: int
    assignment = models.ForeignKey(Assignment, models.CASCADE)
    submission = models.ForeignKey(Submission, models.CASCADE, null=True)  # that held the code, if that is known
    submission_id: int | None
    module = Text()
    line = models.IntegerField()
    code_digest = Text()  # of the module
    quoted = Text()  # the line, which is shown with the comment once other code counts
    text = Text()
    withdrawn = models.DateTimeField(null=True)


class RegradeRequest(models.Model):
    """A student's request to have one function or answer looked at again, and its reply."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    enrolment_id: int
    assignment = models.ForeignKey(Assignment, models.CASCADE)
    attempt = models.ForeignKey(Attempt, models.PROTECT, null=True)  # whose mark is disputed
    attempt_id: int | None
    item = Text()
    score = models.FloatField()  # what that had earned
    text = Text()
    made = models.DateTimeField(default=timezone.now)
    reply = Text(null=True)
    replied_by = Text(default="")
    replied = models.DateTimeField(null=True)
