"""Where a course keeps its files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from grader.course.manifest import Ban, Lesson, Manifest
from grader.course.text import read_toml
from grader.errors import UserError

MANIFEST = "course.toml"
_PACKAGE = Path(__file__).resolve().parent.parent
# A wheel carries the course inside the package; a checkout has it beside the package.
SHIPPED = _PACKAGE / "shipped" if (_PACKAGE / "shipped" / MANIFEST).is_file() else _PACKAGE.parent


@dataclass(frozen=True)
class Course:
    root: Path
    manifest: Manifest

    @classmethod
    def load(cls, root: Path) -> "Course":
        if not (root / MANIFEST).is_file():
            raise UserError(f"{root} is not a course: it has no {MANIFEST}.")
        course = cls(root.resolve(), read_toml(root / MANIFEST, Manifest))
        for number, lesson in enumerate(course.lessons, 1):
            if lesson.is_project and course.solutions.is_dir() and not course._has_both_folders(lesson):
                raise UserError(
                    f"{root / MANIFEST} has a mistake:\n  lessons[{number}].files: the repository as students get it "
                    f"belongs in exercises/{lesson.file}, and its answers in solutions/{lesson.file}"
                )
            if (places := course._places_of_checks(lesson)) and not any(path.is_file() for path in places):
                raise UserError(
                    f"{root / MANIFEST} has a mistake:\n  lessons[{number}].file: {lesson.file!r} has no "
                    f"checks; they belong in {places[0].relative_to(course.root)}"
                )
        return course

    def _has_both_folders(self, lesson: Lesson) -> bool:
        return self.exercise(lesson).is_dir() and self.reference(lesson).is_dir()

    def _places_of_checks(self, lesson: Lesson) -> list[Path]:
        """One of these must exist. A student's copy has only the self-check, which a lesson may go without."""
        if lesson.is_project or not (self.solutions.is_dir() and lesson.auto_score):
            return []
        if lesson.is_notebook:
            return [self.reference(lesson)]
        return [self.public_checks(lesson), self.hidden_checks(lesson)]

    @property
    def lessons(self) -> list[Lesson]:
        return self.manifest.lessons

    @property
    def exercises(self) -> Path:
        return self.root / "exercises"

    @property
    def solutions(self) -> Path:
        return self.root / "solutions"

    @property
    def lesson_folder(self) -> Path:
        return self.root / "lessons"

    def lesson_text(self, lesson: Lesson) -> Path:
        return self.lesson_folder / f"{lesson.module}.md"

    def notebook(self, lesson: Lesson) -> Path:
        return self.exercise(lesson) if lesson.is_notebook else self.lesson_folder / f"{lesson.module}.ipynb"

    def exercise(self, lesson: Lesson) -> Path:
        return self.exercises / lesson.file

    def answer_sheet(self, lesson: Lesson) -> Path:
        """Where a student answers the written questions."""
        return self.exercises / f"{lesson.stem}.md"

    def has_self_check(self, lesson: Lesson) -> bool:
        """Say whether a student has anything to check a lesson against. A notebook has its visible test cells."""
        return not lesson.is_script or self.public_checks(lesson).is_file()

    def public_checks(self, lesson: Lesson) -> Path:
        return self.exercises / "checks" / f"test_{lesson.module}.py"

    def recorded_answers(self, lesson: Lesson) -> Path:
        return self.exercises / "checks" / "answers" / f"{lesson.module}.msgpack.xz"

    def recorded_mistakes(self, lesson: Lesson) -> Path:
        return self.exercises / "checks" / "answers" / f"{lesson.module}.mistakes.msgpack.xz"

    def recorded_starter(self, lesson: Lesson) -> Path:
        """Only in a student's copy, which has no reference to make it from."""
        return self.exercises / "checks" / "answers" / f"{lesson.module}.starter"

    def hints(self, lesson: Lesson) -> Path:
        return self.exercises / "hints" / f"{lesson.module}.toml"

    def reference(self, lesson: Lesson) -> Path:
        return self.solutions / lesson.file

    def hidden_checks(self, lesson: Lesson) -> Path:
        return self.solutions / "checks" / f"test_{lesson.module}_hidden.py"

    def mistakes(self) -> list[Path]:
        return sorted(self.solutions.glob("mistakes/*.toml"))

    def styles(self) -> list[Path]:
        return sorted({path.parent for path in self.solutions.glob("styles/*/*.py")})

    def bans(self, lesson: Lesson) -> list[Ban]:
        return [self.manifest.bans[name] for name in lesson.bans]

    def lesson(self, name: str) -> Lesson:
        """Finds a lesson by its id or file, in any letter case and with any separators."""
        wanted = _words(Path(name).name.removesuffix(".py").removesuffix(".ipynb"))
        for lesson in sorted(self.lessons, key=lambda lesson: lesson.id != name):
            identity = _words(lesson.id)
            if wanted in (identity, _words(lesson.module), re.sub(r"^[a-z]+(?=\d)", "", identity)):
                return lesson
        known = ", ".join(lesson.id for lesson in self.lessons)
        raise UserError(f"There is no lesson {name!r}. The lessons are {known}.")

    def select(self, names: Sequence[str]) -> list[Lesson]:
        """The named lessons in course order, or all of them if none is named."""
        chosen = {self.lesson(name).id for name in names}
        return [lesson for lesson in self.lessons if lesson.id in chosen or not names]


def _words(name: str) -> str:
    return re.sub(r"[\W_]+", " ", name.casefold()).strip()


def nearest_root(start: Path) -> Path | None:
    return next((folder for folder in (start, *start.parents) if (folder / MANIFEST).is_file()), None)


def find_course(chosen: Path | None = None) -> Course:
    """The chosen course, else the nearest one upward, else the one shipped with the package."""
    if chosen and chosen.name == MANIFEST:
        chosen = chosen.parent
    if not (root := chosen or nearest_root(Path.cwd()) or (SHIPPED if (SHIPPED / MANIFEST).is_file() else None)):
        raise UserError(f"There is no {MANIFEST} here or above. Go to the course's folder, or name it with --course.")
    return Course.load(root)
