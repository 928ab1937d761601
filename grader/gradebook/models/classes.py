"""Courses, the classes that take them, and the lessons that are set in a class."""

from django.db import models
from django.utils import timezone

from grader.gradebook.models.fields import Json, Text, WrittenTime


class Setting(models.Model):
    """A value that belongs to the whole gradebook, such as the address at which it was last served."""

    name = Text(primary_key=True)
    value = Text()


class Blob(models.Model):
    """A file's compressed contents, kept once however many attempts or course versions hold it."""

    digest = Text(primary_key=True)
    data = models.BinaryField()


class CourseVersion(models.Model):
    """A copy of a course's files that never changes, named by a hash of their contents."""

    digest = Text(primary_key=True)
    course = Text()  # the id in its course.toml
    title = Text()
    made = models.DateTimeField(default=timezone.now)


class CourseFile(models.Model):
    """One file of a course version."""

    version = models.ForeignKey(CourseVersion, models.CASCADE)
    path = Text()
    blob = models.ForeignKey(Blob, models.PROTECT, db_index=False)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["version", "path"], name="one_course_file"),)


class PolicyOverrides(models.Model):
    """The rules that staff can set in the browser. Where a column is null, the next level up decides."""

    late_percent_per_day = models.FloatField(null=True)  # 0 means that lateness costs nothing
    late_max_percent = models.FloatField(null=True)
    late_grace_minutes = models.FloatField(null=True)
    count = Text(null=True)  # "latest" or "best"
    asks_questions = models.BooleanField(null=True)

    class Meta:
        abstract = True


class Class(PolicyOverrides):
    """One run of a course."""

    id = Text(primary_key=True)  # as in /c/ID/
    title = Text()
    version = models.ForeignKey(CourseVersion, models.PROTECT)
    version_id: str
    engine = Text()  # a hash of the attnlab code under which staff last agreed to the marks
    held_for = Text(default="")  # the last other engine under which its released marks were held
    time_zone = Text(null=True)
    source = Text(default="")  # the folder in which the course is edited; empty for the package's own course
    source_beside = Text(default="")  # the same, relative to the results folder, so that both can be moved together
    revision = models.BigIntegerField(default=0)  # rises with every change to the class
    changes_listed = models.BigIntegerField(default=0)  # the last `Change` that a command has printed
    made = models.DateTimeField(default=timezone.now)


class Assignment(PolicyOverrides):
    """A lesson as it is set in one class. The row stays if the lesson is deleted from the course."""

    klass = models.ForeignKey(Class, models.CASCADE)
    lesson = Text()
    hidden = models.BooleanField(default=False)
    opens = WrittenTime(null=True)
    due = WrittenTime(null=True)
    undated = models.BooleanField(default=False)  # It has no due date, whatever course.toml says.
    closes = WrittenTime(null=True)
    dropped = models.BooleanField(null=True)
    counts_now = models.BooleanField(default=False)  # It is in the total before it is due, as after `grade`.
    released = models.DateTimeField(null=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["klass", "lesson"], name="one_assignment"),)


class Proposal(models.Model):
    """An edited course, or a newer attnlab, that a class has not adopted yet. `adoption` keeps it."""

    CHECKING, READY = "checking", "ready"

    klass = models.OneToOneField(Class, models.CASCADE, primary_key=True)
    version = models.ForeignKey(CourseVersion, models.PROTECT)
    version_id: str
    engine = Text()
    state = Text(default=CHECKING)
    problems = Json(default=list)  # what `verify` found
    made = models.DateTimeField(default=timezone.now)
