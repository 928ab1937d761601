"""One student's code, and what reading it found."""

from msgspec import Struct


class Reading(Struct):
    """Other code that a student's files could mean. Only grading it can tell whether it matters."""

    sources: dict[str, str]  # by module: the lesson's own, and all that it reaches
    label: str  # such as "week_3.ipynb"
    counts: bool  # if it earns more; otherwise earning more is a flag


class Handed(Struct):
    """How one lesson's work arrived."""

    notes: list[str] = []  # repairs and choices
    flags: list[str] = []  # what a person must decide; about the student's own files, and fit to show them
    begun: bool = False  # it holds some work on the lesson, and is no starter or empty notebook
    readings: list[Reading] = []
    passed: list[str] = []  # the functions that the student's own self-check is recorded as passing
    files: dict[str, bytes] = {}  # by path: in a project, all that differs from the starter; otherwise, data files
    caveats: list[str] = []  # what was not used, and so is a flag if the mark is short of full


class Submission(Struct):
    id: str
    sources: dict[str, str] = {}  # by module name
    lessons: dict[str, Handed] = {}

    def about(self, lesson_id: str) -> Handed:
        return self.lessons.setdefault(lesson_id, Handed())
