"""Builds sample submissions from the reference, the styles and the catalogue. No real student is in them."""

import random
from collections.abc import Iterator
from pathlib import Path

from grader.course import Course
from grader.course.projects import changed_answers
from grader.course.starters import starter_of
from grader.course.text import read_text
from grader.diagnosis.catalogue import Catalogue
from grader.judging.cells.grading import notebook_sources
from grader.source.projects import project_sources
from grader.source.records import Handed, Submission


def reference(course: Course) -> Submission:
    scripts = {each.module: read_text(course.reference(each)) for each in course.lessons if each.is_script}
    return _with_projects(course, Submission("reference", scripts | _notebooks(course, solved=True)), solved=True)


def starters(course: Course) -> Submission:
    scripts = {each.module: starter_of(course, each) for each in course.lessons if each.is_script}
    return _with_projects(course, Submission("starters", scripts | _notebooks(course, solved=False)), solved=False)


def _with_projects(course: Course, submission: Submission, solved: bool) -> Submission:
    for lesson in (each for each in course.lessons if each.is_project):
        files = changed_answers(course, lesson, course.reference(lesson)) if solved else {}
        submission.sources |= project_sources(course, lesson, files)
        submission.lessons[lesson.id] = Handed(files=files, begun=bool(files))
    return submission


def _notebooks(course: Course, solved: bool) -> dict[str, str]:
    found = (notebook_sources(course, lesson, solved) for lesson in course.lessons if lesson.is_notebook)
    return {module: source for sources in found for module, source in sources.items()}


def styles(course: Course) -> list[Submission]:
    return [
        Submission(folder.name, {path.stem: read_text(path) for path in sorted(folder.glob("*.py"))})
        for folder in course.styles()
    ]


def sample_class(course: Course, size: int, seed: int = 0) -> Iterator[Submission]:
    """The reference, the starters, then students of every standard, each with a different mix of files."""
    rng, optional_rng = random.Random(seed), random.Random(f"optional {seed}")
    catalogue = Catalogue(course)
    right, blank = reference(course), starters(course)
    all_right = [right, *styles(course)]
    # One optional lesson shows what such lessons do, and more would only be slow to grade.
    untaken = [lesson for lesson in course.lessons if lesson.optional][1:]
    lessons = [lesson for lesson in course.lessons if lesson not in untaken]
    for number in range(size):
        student = Submission(f"sample-{number + 1:0{len(str(size))}}")
        skill = rng.uniform(0.3, 1)
        style = rng.choice(all_right).sources if number >= 2 else {}
        student.sources = {name: source for name, source in style.items() if name not in right.sources}
        for lesson in lessons:
            entries = [entry for entry in catalogue.mistakes if entry.lesson == lesson]
            dice = optional_rng if lesson.optional else rng  # An optional lesson changes nobody's other work.
            luck = dice.random()
            if number < 2:
                source = (right, blank)[number].sources[lesson.module]
            elif lesson.optional and dice.random() < 2 / 3:  # Most leave it out.
                source = dice.choice([blank.sources[lesson.module], ""])
            elif luck < skill or not entries:
                source = style.get(lesson.module) or right.sources[lesson.module]
            elif luck < 0.94:
                source = catalogue.source(lesson, [dice.choice(entries)]) or ""
            else:
                source = blank.sources[lesson.module] if luck < 0.97 else ""
            if source:
                student.sources[lesson.module] = f"# Sample work, generated for {student.id}.\n{source}"
        # A helper file that nothing imports would look like misnamed work.
        lessons_text = "".join(source for name, source in student.sources.items() if name in right.sources)
        student.sources = {n: s for n, s in student.sources.items() if n in right.sources or n in lessons_text}
        yield student


def write_class(submissions: Iterator[Submission], folder: Path) -> None:
    for submission in submissions:
        (folder / submission.id).mkdir(parents=True, exist_ok=True)
        for module, source in submission.sources.items():
            (folder / submission.id / f"{module}.py").write_text(source, encoding="utf-8")
