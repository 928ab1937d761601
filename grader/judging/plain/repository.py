"""The files that a suite of tests runs among: the course's, with a student's laid beside them."""

from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from grader.course import Course, Lesson, projects
from grader.course.files import Files, paths_under, within
from grader.course.packing import archived
from grader.course.provided import provided_files
from grader.judging.plain.records import Collection
from grader.source.work import Work


@dataclass(frozen=True)
class Repository:
    lesson: Lesson
    name: str  # It differs wherever `given` does.
    given: dict[str, Path]  # the course's files, by their paths in it
    starter: Files  # what stands where the student has nothing of their own
    answers: list[str]  # the paths that a student's files are known to have
    roots: list[str]  # the folders that code is imported from
    collection: Collection

    @classmethod
    def of(cls, course: Course, lesson: Lesson, hidden: bool) -> "Repository":
        """Return a project's repository, with or without its hidden tests."""
        hidden = hidden and projects.has_hidden_tests(course, lesson)
        given, starter = projects.given_paths(course, lesson, hidden), projects.starter_files(course, lesson)
        answers = sorted(starter.keys() | projects.answers_in(course.reference(lesson), lesson).keys())
        roots = projects.import_roots([*given, *answers])
        # pytest puts a test's own folder on the path, unless that is a package.
        folders = {str(PurePosixPath(name).parent) for name in answers if projects.is_test(name)} - {"."}
        roots += sorted(each for each in folders if f"{each}/__init__.py" not in {*given, *answers})
        collection = Collection(lesson.tests, lesson.left_out, lesson.files, names_files=True)
        starter |= projects.installed_metadata(given)
        return cls(lesson, f"{lesson.id} {hidden}", given, starter, answers, roots, collection)

    @classmethod
    def around(cls, course: Course, lesson: Lesson, tests: Path, withheld: frozenset[str]) -> "Repository":
        """Lay out a lesson of one file as a repository, to run one file of its tests."""
        is_hidden = tests == course.hidden_checks(lesson)
        given = {name: path for name, path in provided_files(course).items() if name not in withheld}
        for folder, path in [("checks", course.public_checks(lesson)), *[("hidden_checks", tests)] * is_hidden]:
            beside = paths_under(path.parent, "**/*").items()
            own = {x: each for x, each in beside if each == path or not x.startswith(("test_", "answers/"))}
            given |= within(folder, own)
        file = f"{'hidden_' * is_hidden}checks/{tests.name}"
        name = f"{lesson.id} {is_hidden} {sorted(withheld)}"
        return cls(
            lesson, name, given, {}, [lesson.file], ["", "checks"], Collection([file], [], [], names_files=False)
        )

    def files_of(self, work: Work) -> Files:
        """Return all that is laid beside the course's files for one student."""
        programs = [] if self.lesson.is_project else work.reachable(self.lesson.module)
        code = archived({each.module.name: each.module.source for each in programs})
        return self.starter | work.files(self.lesson) | {name: text.encode() for name, text in code.items()}

    def students_modules(self) -> dict[str, str]:
        """Return the path of each module that isolated tests must leave to the sandbox: all but their own."""
        code = [name for name in self.given if not projects.is_test(name)]
        return projects.module_files([*code, *self.answers], self.roots)
