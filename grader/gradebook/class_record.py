"""What is recorded of one class: its course, its assignments, its people and the policy in force."""

from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from django.db.models import Q, QuerySet
from django.utils import timezone

from grader.course import Course, Lesson
from grader.course.manifest import LatePolicy
from grader.gradebook import models
from grader.gradebook.course_versions import CourseAsSet, course_of_version, version_has_gpu_checks
from grader.gradebook.rules.policy import Policy

# For any table with an enrolment. It leaves out staff, and students who were dropped.
OF_PRESENT_STUDENTS = Q(enrolment__role=models.Enrolment.STUDENT, enrolment__status=models.Enrolment.ACTIVE)


class ClassRecord:
    """Make a new one for each request or command, and give it to one thread only."""

    row: models.Class
    assignments: dict[str, models.Assignment]  # by lesson id
    written: Course  # as its course.toml has it
    course: Course  # with this class's choices of written questions and dropped lessons
    course_as_set: CourseAsSet

    def __init__(self, folder: Path, row: models.Class, version: str | None = None) -> None:
        """`folder` is the results folder. With a `version`, this shows the class as it would be on that version."""
        self.folder, self.id, self._version = folder, str(row.pk), version
        self.reload(row)

    def reload(self, row: models.Class | None = None) -> None:
        """Read the class's settings again."""
        self.row = row or models.Class.objects.get(pk=self.id)
        self.written = course_of_version(self.folder, self._version or self.row.version_id)
        self.assignments = {each.lesson: each for each in models.Assignment.objects.filter(klass=self.id)}
        for lesson in self.written.lessons:  # A version that is only proposed may have new lessons.
            if lesson.id not in self.assignments:
                self.assignments[lesson.id] = models.Assignment(klass_id=self.id, lesson=lesson.id)
        own = [self.assignments[lesson.id] for lesson in self.written.lessons]
        choices = tuple((each.lesson, self._set(each, "asks_questions"), each.dropped) for each in own)
        self.course_as_set = CourseAsSet(self.written.root, choices)
        self.course = self.course_as_set.course()
        self.lessons = {lesson.id: lesson for lesson in self.course.lessons}
        self.lesson_ids = {each.pk: lesson for lesson, each in self.assignments.items()}  # by assignment number

    @property
    def zone_name(self) -> str | None:
        """The class's time zone, or None if neither staff nor course.toml have given one."""
        name: str | None = self.row.time_zone or self.written.manifest.timezone
        return name

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.zone_name) if self.zone_name else UTC

    @property
    def has_gpu_checks(self) -> bool:
        return version_has_gpu_checks(self.written.root)

    def _set(self, assignment: models.Assignment, name: str, default: Any = None) -> Any:
        """Return what staff set for the assignment, else what they set for the class, else the default."""
        values = getattr(assignment, name), getattr(self.row, name)
        return next((value for value in values if value is not None), default)

    def policy(self, lesson_id: str) -> Policy:
        """Return the rules in force for a lesson. What staff set comes before course.toml."""
        assignment, manifest, clock = self.assignments[lesson_id], self.written.manifest, Policy(self.zone)
        lesson = self.lessons[lesson_id]
        due = None if assignment.undated else assignment.due or manifest.due_date(lesson)
        opens, due, closes = (time and clock.in_zone(time) for time in (assignment.opens, due, assignment.closes))
        usual = manifest.late or LatePolicy.model_construct(percent_per_day=0)
        late = {name: self._set(assignment, f"late_{name}", value) for name, value in usual.model_dump().items()}
        counts_best = self._set(assignment, "count", lesson.count or manifest.count) == "best"
        charged = LatePolicy.model_construct(**late) if late["percent_per_day"] else None
        return Policy(self.zone, opens, due, closes, charged, counts_best)

    def is_open(self, lesson_id: str) -> bool:
        """Say whether students can see a lesson now."""
        assignment = self.assignments[lesson_id]
        opens = assignment.opens and Policy(self.zone).in_zone(assignment.opens)
        return not assignment.hidden and not (opens and opens > timezone.now())

    def counts(self, lesson: Lesson, now: datetime) -> bool:
        """Say whether a lesson is part of the class's record: it is due or released, or staff have said so."""
        assignment, due = self.assignments[lesson.id], self.policy(lesson.id).due
        is_due = due is not None and due <= now and not assignment.hidden
        return not lesson.dropped and bool(assignment.counts_now or assignment.released or is_due)

    def enrolments(self) -> QuerySet[models.Enrolment]:
        """Select everyone who has or had a place in the class, staff included."""
        return models.Enrolment.objects.filter(klass=self.id).exclude(status=models.Enrolment.REMOVED)

    def students(self) -> QuerySet[models.Enrolment]:
        """Select the students who are in the class now. Their number is the class's size on every page."""
        return self.enrolments().filter(role=models.Enrolment.STUDENT, status=models.Enrolment.ACTIVE)

    def submissions(self) -> QuerySet[models.Submission]:
        """Select the submissions that count, to the lessons that the course has now."""
        numbers = [number for id in self.lessons if (number := self.assignments[id].pk)]
        return models.Submission.objects.filter(assignment__in=numbers, withdrawn=False)
