"""What students handed in, what was read from it, and what the judge made of it."""

from django.db import models
from django.utils import timezone

from grader.gradebook.models.classes import Assignment, Blob, Class
from grader.gradebook.models.fields import Json, Text, WrittenTime
from grader.gradebook.models.people import Enrolment, Import


class Attempt(models.Model):
    """One hand-in, with the evidence of when it came. On the server its number is the receipt's."""

    klass = models.ForeignKey(Class, models.CASCADE, db_index=False)
    fingerprint = Text()  # the same whenever the same download is taken in
    system = Text()
    label = Text()
    written_time = Text(null=True)  # as the LMS wrote it; null if it gave none
    time = WrittenTime(null=True)  # null if it cannot be read
    zone = Text(default="")  # an abbreviation that came with the time
    sequence = models.BigIntegerField(null=True)  # rises with time, in a system that gives no time
    marked_late = models.BooleanField(default=False)
    sent_as = Json(default=list)  # its names in the download
    arrival = models.BigIntegerField()  # rises with each download, and each hand-in on the server
    saved = models.FloatField()  # the last time that a download with this in it was written to disk
    received = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["klass", "fingerprint"], name="one_attempt"),)


class AttemptFile(models.Model):
    """One file of an attempt."""

    attempt = models.ForeignKey(Attempt, models.CASCADE)
    path = Text()
    size = models.BigIntegerField()
    blob = models.ForeignKey(Blob, models.PROTECT, null=True, db_index=False)  # null where only the name is kept
    is_link = models.BooleanField(default=False)
    # A file that was saved on the server at that moment. It can be imported, and is never taken for the answer.
    is_saved_copy = models.BooleanField(default=False)


class Result(models.Model):
    """What the judge said of some code. Everyone who hands in the same code under the same checks shares it."""

    key = Text(db_index=True)  # a hash of the code and the checks
    libraries = Json(default=dict)  # the versions that it rests on
    score = models.FloatField()
    gpu = Text(null=True)
    detail = models.BinaryField()  # a packed `SavedResult`


class Finding(models.Model):
    """One thing that went wrong in a result, in a form that can be counted across a class."""

    MISTAKE, CLAIM, THROUGH_HELPER = "mistake", "claim", "helper"

    result = models.ForeignKey(Result, models.CASCADE)
    kind = Text()
    function = Text()  # for a loss through a helper, the helper
    name = Text()  # a mistake's id, or for a loss through a helper, the helper's lesson
    message = Text(default="")  # what the student was told, or the claim's title
    cost = models.FloatField(default=0)


class Evaluation(models.Model):
    """What was read from one attempt for one lesson, and its result, under one version of the course."""

    basis = Text()  # a hash of the checks and the code that read and graded it
    questions = Text(default="")  # a hash of the written questions that were looked for
    has_code = models.BooleanField()
    begun = models.BooleanField()
    may_borrow = models.BooleanField(default=False)  # It imports something that it does not hold, and is no library.
    notes = Json(default=list)
    flags = Json(default=list)
    code_digest = Text()
    code = models.BinaryField()  # a packed `Contents`
    result = models.ForeignKey(Result, models.PROTECT, null=True)  # null if there is no code
    result_id: int | None


class WrittenAnswer(models.Model):
    """An answer to a written question, as it was found in an attempt."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE)
    question = Text()
    digest = Text(db_index=True)
    text = Text()


class Submission(models.Model):
    """One attempt, as one student's work on one assignment."""

    # What the grader still has to do. "review" looks again at what it imports and at its written answers.
    DONE, REVIEW, GRADE = "", "review", "grade"

    attempt = models.ForeignKey(Attempt, models.CASCADE, db_index=False)
    attempt_id: int
    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    enrolment_id: int
    assignment = models.ForeignKey(Assignment, models.CASCADE)
    assignment_id: int
    group = Text(default="")
    authors = models.IntegerField(default=1)
    flags = Json(default=list)  # about the download, for staff
    sources: "models.ManyToManyField[Import, models.Model]" = models.ManyToManyField(Import)
    # A later import listed the group's members, and this student was not among them.
    replaced_by = models.ForeignKey(Import, models.SET_NULL, null=True, related_name="+")
    replaced_by_id: int | None
    withdrawn = models.BooleanField(default=False)  # It is replaced, or all the imports that brought it are undone.
    evaluation = models.ForeignKey(Evaluation, models.PROTECT, null=True)
    evaluation_id: int | None
    trial = models.ForeignKey(Evaluation, models.PROTECT, null=True, related_name="tried_on")  # until it is adopted
    to_do = Text(default=GRADE, db_index=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["attempt", "enrolment", "assignment"], name="one_submission"),)
