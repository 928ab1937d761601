"""Results in the form that Gradescope shows to a student."""

import json
from collections.abc import Iterator, Mapping, Sequence

from grader.course import Lesson
from grader.feedback.devices import device_line
from grader.platforms.parts import FLAGGED, feedback_on_part, marks_by_part
from grader.results import LessonResult

LESSONS = "lessons.json"  # in an autograder's zip: the ids of the lessons that it grades
_NOT_GRADED = "Not graded: the autograder did not finish. This is not your mark. Please tell your instructor."


def results_json(lessons: Sequence[Lesson], results: Mapping[str, LessonResult], has_gpu_checks: bool = False) -> bytes:
    tests = [test for lesson in lessons for test in _tests(lesson, results.get(lesson.id))]
    notes = [f"{id}: {note}" for id, result in results.items() for note in result.notes]
    unfinished = len(results) < len(lessons)
    return json.dumps(
        {
            "score": round(sum(result.score for result in results.values()), 2),
            "output": "\n".join([*notes, *([_NOT_GRADED] if unfinished else [device_line({None})] * has_gpu_checks)]),
            **dict.fromkeys(["output_format", "test_output_format", "test_name_format"], "text"),
            "extra_data": {"flags": {id: result.flags for id, result in results.items() if result.flags}},
            "tests": tests,
        },
        allow_nan=False,
    ).encode()


def _tests(lesson: Lesson, result: LessonResult | None) -> Iterator[dict[str, object]]:
    marks = marks_by_part(lesson, result) if result else {}
    for function, points in lesson.parts.items():
        said = feedback_on_part(lesson, function, result) if result else _NOT_GRADED
        score = marks.get(function, 0.0)
        yield {
            "name": f"{lesson.id} {function}",
            "score": score,
            "max_score": points,
            "status": "passed" if score == points else "failed",
            "output": f"{said}\n{FLAGGED}" if result and result.flags else said,
        }
