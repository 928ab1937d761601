"""Reads the cached grades as a table of students and lessons, with totals. Every page and export starts here."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import Aggregate, Q, TextField
from django.utils import timezone

from grader.course import Lesson
from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_record import OF_PRESENT_STUDENTS
from grader.gradebook.grade_rows import Cell, Student, StudentGrades
from grader.gradebook.rules.marks import AFTER_THE_RELEASE
from grader.gradebook.total_overrides import TotalOverride, total_overrides

NOT_LISTED = "No roster lists them"
# These columns decide how a cell reads and what it adds to a total.
_MARK_COLUMNS = (
    *("assignment", "status", "score", "raw_score", "excused", "overridden", "flags", "awaiting"),
    *("has_work", "pending", "accepted", "late_percent", "untimed", "extended", "deadline"),
)
# Cells share these, which stay empty, so that the garbage collector has fewer objects to look over.
_NO_DETAIL: dict[str, Any] = {"mistakes": [], "checks": [], "notes": [], "lacks": [], "sources": {}}


class GradeTable:
    """The grades of the class, or of some students, at one moment."""

    def __init__(
        self,
        book: Gradebook,
        lessons: Sequence[Lesson] = (),
        *,
        students: Collection[int] | None = None,
        released: bool = False,
        count_optional: bool = False,
        count_named: bool = True,
    ) -> None:
        """Named `lessons` all count, unless `count_named` is False.

        By default there are those that count, and beside them any that have work.
        With `released`, it is what the students see. Optional lessons make a total only if alone or `count_optional`.
        """
        self.book, self.released, self.now = book, released, timezone.now()
        self._chosen = students
        self._owed = {
            lesson.id for lesson in lessons or book.course.lessons if (lessons and count_named) or self._counts(lesson)
        }
        self.lessons = list(lessons) or self._worth_showing()
        owed = [lesson for lesson in self.lessons if lesson.id in self._owed]
        self.counted = [lesson for lesson in owed if count_optional or not lesson.optional]
        if not self.counted and all(lesson.optional for lesson in self.lessons):
            self.counted = owed
        self.max_score = round(sum(lesson.max_score for lesson in self.counted), 2)

    def _counts(self, lesson: Lesson) -> bool:
        if self.released:
            return bool(self.book.assignments[lesson.id].released) and not lesson.dropped
        return self.book.counts(lesson, self.now)

    def _worth_showing(self) -> list[Lesson]:
        """An optional lesson, or one that does not count yet, is shown once somebody has work or a mark on it."""
        offered = [
            each for each in self.book.course.lessons if each.id in self._owed or not (self.released or each.dropped)
        ]
        shown = [each for each in offered if (each.id in self._owed and not each.optional) or self._is_taken(each)]
        return shown or [each for each in offered if each.id in self._owed]

    def _is_taken(self, lesson: Lesson) -> bool:
        grades = self._grades().filter(assignment=self.book.assignments[lesson.id].pk)
        if self._chosen is None:
            grades = grades.filter(OF_PRESENT_STUDENTS)
        is_marked = Q(has_work=True) | Q(overridden=True) | Q(score__gt=0)
        if not grades.filter(is_marked | Q(status="flagged")).exists():  # One pass settles the usual case.
            return False
        if grades.filter(is_marked).exists():
            return True
        # A flag that a required lesson has too is about the whole attempt, such as an archive that will not open.
        required = [self.book.assignments[id].pk for id in self._owed if not self.book.lessons[id].optional]
        return any(
            not self._grades().filter(enrolment=student, assignment__in=required, flags=flags).exists()
            for student, flags in grades.filter(status="flagged").values_list("enrolment", "flags")
        )

    def _grades(self) -> Any:
        grades = models.Grade.objects.filter(released__in=[self.released])  # SQLite can use its index for this.
        return grades if self._chosen is None else grades.filter(enrolment__in=self._chosen)

    @cached_property
    def students(self) -> list[Student]:
        """The chosen students, or everyone who is in the class now, in the order of their ids."""
        chosen = self.book.students() if self._chosen is None else self.book.enrolments().filter(id__in=self._chosen)
        return sorted(
            map(Student._make, chosen.values_list("id", *Student._fields[1:])), key=lambda each: each.username
        )

    @cached_property
    def rows(self) -> list[StudentGrades]:
        cells, blanks = self._cells(), {lesson.id: self._blank(lesson) for lesson in self.lessons}
        has_roster = models.Import.objects.filter(klass=self.book.id, kind=models.Import.ROSTER, undone=None).exists()
        totals = total_overrides(self.book, self._chosen)
        return [
            self._row(each, blanks | cells.get(each.number, {}), totals.get(each.number), has_roster)
            for each in self.students
        ]

    def __iter__(self) -> Iterator[StudentGrades]:
        return iter(self.rows)

    def _blank(self, lesson: Lesson) -> Cell:
        cell = Cell("missing", 0.0, lesson.max_score, raw_score=0.0, optional=lesson.optional)
        cell.deadline = self.book.policy(lesson.id).due
        self._note_if_not_due(lesson.id, cell)
        return cell

    def _note_if_not_due(self, lesson: str, cell: Cell) -> None:
        if cell.left_out or cell.excused or cell.overridden or cell.has_work:
            return
        # An extension by days, on a lesson with no due date, has no end yet.
        is_ahead = cell.deadline > self.now if cell.deadline else cell.extended
        if is_ahead or lesson not in self._owed:
            cell.status, cell.score = "not_due", 0.0

    @cached_property
    def _columns(self) -> dict[int, tuple[str, float, bool, datetime | None]]:
        """Each lesson's id, maximum, whether it is optional, and due date, by the number of its assignment."""
        return {
            self.book.assignments[each.id].pk: (each.id, each.max_score, each.optional, self.book.policy(each.id).due)
            for each in self.lessons
        }

    def _cells(self) -> dict[int, dict[str, Cell]]:
        """Load the cells that have a grade, by student and lesson."""
        grades = self._grades()
        if self._chosen is None:  # For a few students, the database does better to start from them.
            grades = grades.filter(assignment__in=list(self._columns))
        found: dict[int, dict[str, Cell]] = defaultdict(dict)
        for row in grades.values_list(*_MARK_COLUMNS, "enrolment", "submission", "revision"):
            if row[0] in self._columns:
                lesson, cell = self._cell(row)
                student, cell.submission, cell.revision = row[-3:]
                found[student][lesson] = cell
        return found

    def _cell(self, row: Sequence[Any]) -> tuple[str, Cell]:
        """Return the lesson and the cell for a row that starts with `_MARK_COLUMNS`."""
        lesson, maximum, optional, due = self._columns[row[0]]
        cell = Cell(
            row[1],
            row[2],
            maximum,
            raw_score=row[3],
            excused=row[4],
            overridden=row[5],
            flags=row[6],
            awaiting=row[7],
            optional=optional,
            has_work=row[8],
            pending=row[9],
            accepted=row[10],
            late_percent=row[11],
            untimed=row[12],
            extended=row[13],
            deadline=row[14] if row[13] else due,
            **_NO_DETAIL,
        )
        if cell.status in ("missing", "not_attempted") or cell.is_only_a_bonus:
            self._note_if_not_due(lesson, cell)
        return lesson, cell

    def _row(
        self, student: Student, cells: dict[str, Cell], total: TotalOverride | None, has_roster: bool
    ) -> StudentGrades:
        score = most = raw = 0.0
        has_mark = has_flag = has_work = False
        for lesson in self.counted:
            cell = cells[lesson.id]
            raw += cell.raw_score or 0.0
            has_work = has_work or ((cell.has_work or not cell.excused) and not cell.is_empty)
            if not (cell.excused or cell.status == "not_due" or AFTER_THE_RELEASE in cell.flags):
                score, most = score + cell.score, most + cell.max_score
                has_mark, has_flag = has_mark or cell.has_mark, has_flag or bool(cell.flags)
        has_total = has_mark and bool(score or not has_flag)  # A 0 that waits on a decision is no total.
        row = StudentGrades(student, cells, round(score, 2), round(most, 2), round(raw, 2), has_total, False, [])
        row.has_counted_work = has_work
        if total:
            self._override_total(row, total)
        if doubt := student.doubt or (NOT_LISTED if has_roster and not student.listed else ""):
            row.is_in_doubt = True
            row.own_flags.append(f"{doubt}. Say who they are, or confirm that they are in this class.")
        return row

    def _override_total(self, row: StudentGrades, total: TotalOverride) -> None:
        """The override was decided for the lessons of that moment, and says nothing of any other choice of them."""
        if set(total.lessons) != {lesson.id for lesson in self.counted}:
            if row.cells.keys() & set(total.lessons):
                row.own_flags.append(f"Their total was overridden for other lessons: {', '.join(total.lessons)}.")
            return
        row.score, row.max_score = total.decision.scaled(self.max_score), self.max_score
        row.has_total = row.total_overridden = True
        if total.is_outdated:
            row.own_flags.append("A lesson was adjusted after their total was overridden. Override it again.")

    def why_outside_total(self, lesson: Lesson) -> str:
        """Say why one of the table's lessons is no part of the total, or return "" if it is part."""
        if any(each.id == lesson.id for each in self.counted):
            return ""
        return "optional, and outside the total" if lesson.optional else "not in the total yet"

    def marks_on(self, lesson: Lesson) -> list[float]:
        """List the marks that a lesson's mean covers: those of students who handed it in, or were given a mark."""
        cells = (row.cells[lesson.id] for row in self.rows)
        return [cell.score for cell in cells if cell.has_mark and not cell.is_empty]

    @cached_property
    def absent(self) -> set[int]:
        """The students who have never handed anything in, and have been given no mark and no excusal."""
        involved = self._grades().filter(
            ~Q(submission=None) | Q(excused=True) | Q(overridden=True) | Q(accepted=True) | ~Q(status="missing"),
            enrolment__klass=self.book.id,
        )
        present = set(involved.values_list("enrolment", flat=True).distinct())
        return {
            row.student.number for row in self.rows if row.student.number not in present and not row.total_overridden
        }


class _Listed(Aggregate):
    """A group's numbers, with commas between them."""

    function, output_field = "GROUP_CONCAT", TextField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        return self.as_sql(compiler, connection, template="STRING_AGG(%(expressions)s::text, ',')")


class MarksTable(GradeTable):
    """The same table for pages that only show and count marks, which it reads several times as quickly.

    A large class has few different marks on a lesson. The database groups the students by those, and each group
    shares one cell. So a cell must not be changed, and it has no `submission` or `revision`.
    """

    def _cells(self) -> dict[int, dict[str, Cell]]:
        grades = self._grades().filter(assignment__in=list(self._columns))
        found: dict[int, dict[str, Cell]] = defaultdict(dict)
        for row in grades.values_list(*_MARK_COLUMNS).annotate(students=_Listed("enrolment")):
            lesson, cell = self._cell(row)
            for student in map(int, row[-1].split(",")):
                found[student][lesson] = cell
        return found


def grades_of(book: Gradebook, student: int, lessons: Sequence[Lesson] = (), released: bool = False) -> StudentGrades:
    """Return one student's row."""
    return GradeTable(book, lessons, students=[student], released=released).rows[0]
