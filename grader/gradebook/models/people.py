"""Who is in a class, and the rosters and downloads that say so."""

from django.contrib.auth.base_user import AbstractBaseUser
from django.db import models
from django.utils import timezone

from grader.gradebook.models.classes import Assignment, Class
from grader.gradebook.models.fields import Json, Text


class Person(AbstractBaseUser):
    """One sign-in, which may reach several classes. A student who only appears in downloads has none."""

    login = Text(db_index=True)  # their id when the sign-in was made; other people may have it in other classes
    name = Text(default="")

    USERNAME_FIELD = "id"

    def __str__(self) -> str:
        return str(self.name or self.login)


class Enrolment(models.Model):
    """A person's place in one class. `enrolments.update_enrolments` works out the columns from `username` on."""

    STUDENT, MARKER, INSTRUCTOR = "student", "marker", "instructor"
    # "joined" is into another student, and "removed" is what undoing an import leaves of those whom it added.
    ACTIVE, DROPPED, JOINED, REMOVED = "active", "dropped", "joined", "removed"

    klass = models.ForeignKey(Class, models.CASCADE)
    klass_id: str
    person = models.ForeignKey(Person, models.PROTECT, null=True)
    person_id: int | None
    role = Text(default=STUDENT)
    first_username = Text()
    username = Text()  # their id in this class
    name = Text(default="")
    email = Text(default="")
    sections = Json(default=list)
    groups = Json(default=list)
    status = Text(default=ACTIVE)
    joined_to = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")
    joined_to_id: int | None
    listed = models.BooleanField(default=False)  # A roster, an LMS or staff have said that they belong here.
    doubt = Text(default="")  # why staff must say who this is

    class Meta:
        constraints = (
            models.UniqueConstraint(
                fields=["klass", "username"], condition=~models.Q(status="removed"), name="one_username"
            ),
            models.UniqueConstraint(fields=["klass", "person"], name="one_place_for_a_person"),
        )
        indexes = (models.Index(fields=["klass", "username"], name="enrolment_by_username"),)

    def __str__(self) -> str:
        return f"{self.username} {self.name}".strip()

    @property
    def display_name(self) -> str:
        return str(self.name or self.username)

    @property
    def is_staff(self) -> bool:
        return bool(self.role != self.STUDENT)

    @property
    def student_number(self) -> int:
        """The enrolment that holds their grades: this one, unless staff have joined it to another."""
        return int(self.joined_to_id or self.pk)


class Import(models.Model):
    """One roster or download that was applied. What it brought stops counting once it is undone."""

    ROSTER, DOWNLOAD = "roster", "download"

    klass = models.ForeignKey(Class, models.CASCADE)
    kind = Text()
    name = Text()  # of the file
    summary = Text(default="")
    assignments: "models.ManyToManyField[Assignment, models.Model]" = models.ManyToManyField(Assignment)
    # Those of them that it brought into the total, and that undoing it takes out again.
    counted: "models.ManyToManyField[Assignment, models.Model]" = models.ManyToManyField(Assignment, related_name="+")
    author = Text()
    made = models.DateTimeField(default=timezone.now)
    undone = models.DateTimeField(null=True)
    undone_by = Text(default="")


class Account(models.Model):
    """A person as one system knew them at one moment: a row of a roster, a name in a download, or what staff typed."""

    enrolment = models.ForeignKey(Enrolment, models.CASCADE)
    enrolment_id: int
    source = models.ForeignKey(Import, models.CASCADE, null=True)
    system = Text()
    key = Text()  # It means nothing outside that system. Moodle's holds only for its import's assignments.
    name = Text(default="")
    keys = Json(default=list)  # ids that other systems may share, each as its kind and its value
    sections = Json(null=True)  # null where the system says nothing of them
    groups = Json(null=True)
    doubt = Text(default="")
    suggested = models.ForeignKey(Enrolment, models.SET_NULL, null=True, related_name="+")  # who they may be
