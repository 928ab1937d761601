"""Grades the one submission in a Gradescope container: python -m grader.platforms.gradescope.host /autograder"""

import dataclasses
import json
import sys
from pathlib import Path

from grader.course import Course
from grader.course.files import write_file
from grader.intake.downloads import read_folder
from grader.judging.judge import Settings
from grader.platforms.gradescope.results import LESSONS, results_json
from grader.results import LessonResult
from grader.sandbox.libraries import has_gpu_checks
from grader.workers.pool import grade_class

# What is left of the default container's 768 MB. Past that, the kernel would end the grader too.
_MEMORY_MB = 256


def _fitted(course: Course) -> Course:
    """To the default container, whose ten minutes must outlast a submission in which everything hangs."""
    limits = course.manifest.limits
    smaller = {
        "memory_mb": min(limits.memory_mb, _MEMORY_MB),
        "wall_seconds": min(limits.wall_seconds, limits.cpu_seconds),
    }
    manifest = course.manifest.model_copy(update={"limits": limits.model_copy(update=smaller)})
    return dataclasses.replace(course, manifest=manifest)


def main(root: Path) -> None:
    source, target = root / "source", root / "results" / "results.json"
    course = _fitted(Course.load(source / "course"))
    lessons = course.select(json.loads((source / LESSONS).read_bytes()))
    submission = read_folder(root / "submission", course)
    for lesson in lessons:  # What intake could not read is the student's to put right, and they can at once.
        submission.about(lesson.id).notes += submission.about(lesson.id).flags
    private = source, target.parent, root / "submission", root / "submission_metadata.json"
    settings = Settings(course, "cpu", private=private, as_nobody=True)
    results: dict[str, LessonResult] = {}
    # The file is rewritten after each lesson, so that running out of time loses only the rest.
    for _, graded in grade_class(settings, [(submission, [lesson]) for lesson in lessons], workers=1):
        print(*graded.result.flags, sep="\n")  # Only staff see this.
        results |= graded.result.lessons if graded.complete else {}
        write_file(target, results_json(lessons, results, has_gpu_checks(course)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
