"""A course's public or hidden checks, with the right answer to every case worked out once."""

from collections.abc import Iterable, Sequence
from functools import cache, partial

from grader.checks.cases import Case
from grader.checks.claims import Claim
from grader.checks.files import read_subjects
from grader.checks.subject import Subject
from grader.course import Course, Lesson
from grader.course.starters import known_starter
from grader.course.text import read_text
from grader.errors import GraderFault, UserError
from grader.judging.behaviours import Behaviours, RecordedBehaviours, RunBehaviours, recorded_signatures, recording_of
from grader.judging.calls import answer_call
from grader.judging.cells.grading import CellTests
from grader.judging.compare import Expectation, Key
from grader.judging.digests import digest
from grader.judging.known_runs import KnownRuns
from grader.judging.plain.hosts import Hosts
from grader.judging.plain.lessons import PlainTests
from grader.judging.recordings import Recording, write_recording
from grader.judging.wording import written_out
from grader.protocol.messages import Load, Outcome
from grader.protocol.runner import Runner
from grader.protocol.steps import Script
from grader.source.work import Work


class Suite:
    def __init__(
        self, course: Course, hidden: bool, trusted: Runner, recorded: bool = True, hosts: Hosts | None = None
    ) -> None:
        """`trusted` runs the answers, and must never be the runner of a student's code in grading.

        Public answers are read from the course's recording, unless `recorded` is false.
        """
        self._is_recorded = recorded and not hidden
        self.course = course
        self.hidden = hidden
        self.trusted = trusted
        hosts = hosts or Hosts(course)
        self.tests = PlainTests(course, hidden, hosts, trusted, partial(recorded_signatures, course))
        self.cells = cache(lambda lesson_id: CellTests(course, course.lesson(lesson_id), hidden, hosts))
        self.subjects = cache(self._subjects)
        self.starter = cache(lambda lesson_id: known_starter(course, course.lesson(lesson_id)))
        self._recording = cache(Recording)
        self._reference = cache(self._reference_request)
        self._key: Key = {}
        self.known_runs = KnownRuns(course, hidden, trusted)
        self.behaviours: Behaviours = (
            RunBehaviours(self.known_runs, self.key) if course.mistakes() else RecordedBehaviours(course, self.key)
        )

    def _subjects(self, lesson_id: str) -> dict[str, Subject]:
        lesson = self.course.lesson(lesson_id)
        if lesson.is_project or lesson.run == "together":
            return {}
        public, hidden = self.course.public_checks(lesson), self.course.hidden_checks(lesson)
        subjects = read_subjects(hidden) if self.hidden and hidden.is_file() else {}
        if public.is_file() and not (subjects and subjects.keys() == lesson.parts.keys()):
            # No student has the reference, so its text serves as the secret.
            secret = digest(read_text(self.course.reference(lesson))) if self.hidden else None
            shown = read_subjects(public).items()
            subjects = {name: each.with_secret(secret) if secret else each for name, each in shown} | subjects
        if lesson.is_notebook or not isinstance(lesson.worth, dict):
            return subjects
        if subjects.keys() - lesson.points.keys() or (self.hidden and lesson.points.keys() - subjects.keys()):
            raise UserError(
                f"course.toml has a mistake:\n  the points of lesson {lesson.id} are for {', '.join(lesson.points)}, "
                f"but {(hidden if self.hidden and hidden.is_file() else public).name} checks {', '.join(subjects)}"
            )
        return {name: subjects[name] for name in lesson.points if name in subjects}

    def key(self, lesson: Lesson, subject: Subject, cases: Sequence[Case]) -> Key:
        """Has the right answer to each of `cases`, and perhaps to others."""
        new = [case for case in cases if case not in self._key]
        asked = _unworked(new)
        answers = dict(zip(asked, self._answers(lesson, subject, asked), strict=True)) if asked else {}
        tolerances = self.course.manifest.tolerances
        for case in new:
            tolerance = getattr(tolerances, str(case.dtype))
            tolerance = max(tolerance, case.tolerance or (0 if case.precise else tolerances.float32))
            self._key[case] = Expectation(subject, case, answers.get(case), tolerance)
        return self._key

    def _answers(self, lesson: Lesson, subject: Subject, cases: list[Case]) -> list[Outcome]:
        if not self._is_recorded:
            return self._ask_reference(lesson, subject, cases)
        return self._recording(self.course.recorded_answers(lesson)).answers(subject, cases)

    def record(self, lesson: Lesson) -> None:
        answers = {}
        for subject in self.subjects(lesson.id).values():
            cases = _unworked(subject.cases)
            answers[subject] = dict(zip(cases, self._ask_reference(lesson, subject, cases), strict=True))
        if answers:
            write_recording(self.course.recorded_answers(lesson), answers)

    def record_behaviours(self, lesson: Lesson) -> bytes:
        """Run a lesson's known mistakes, and return what they do, for a copy of the course that lacks their code."""
        source = RunBehaviours(self.known_runs, self.key)
        return recording_of(source, lesson, self.subjects(lesson.id), self.tests.signatures(lesson.id))

    def _reference_request(self, lesson_id: str) -> Load:
        lesson = self.course.lesson(lesson_id)
        source = read_text(self.course.reference(lesson))
        return Work(self.course, {lesson.module: source}).load_request(lesson, with_bans=False)

    def on_reference(self, lesson: Lesson, scripts: Sequence[Script]) -> list[Outcome]:
        if self.trusted.request is not (request := self._reference(lesson.id)):
            self.trusted.load(request)
        return self.trusted.run(scripts)

    def _ask_reference(self, lesson: Lesson, subject: Subject, cases: list[Case]) -> list[Outcome]:
        path = self.course.reference(lesson)
        outcomes = self.on_reference(lesson, [answer_call(subject, case) for case in cases])
        for case, outcome in zip(cases, outcomes, strict=False):
            if outcome.stop:
                raise GraderFault(f"{path} did not finish: {outcome.stop.reason}")
            if outcome.raised:
                earlier = "".join(f"; line {skipped.line}: {skipped.reason}" for skipped in self.trusted.skipped)
                claim = next(claim for claim in subject.claims if case in claim.cases)
                raise UserError(
                    f"{path} fails on one of its own checks: {outcome.raised}{earlier}\n"
                    f"    That is for '{subject.name} {claim.title}', in: {_on_one_line(written_out(subject, case))}\n"
                    f"    {advice(subject, claim, read_text(path))}"
                )
        return outcomes


def advice(subject: Subject, claim: Claim, reference: str) -> str:
    """To an author whose own reference fails a claim."""
    if subject.runs_on == "torch" and "torch" not in reference and "numpy" in reference:
        return 'Its arrays arrive as tensors. For NumPy, give the Subject library="numpy".'
    if claim.custom or claim.kind == "form":
        return "Mend the reference, or the case."
    return f'Mend the reference, or leave that standard claim out with weights={{"{claim.id}": 0}}.'


def _on_one_line(text: str) -> str:
    return "; ".join(text.splitlines())


def _unworked(cases: Iterable[Case]) -> list[Case]:
    return [case for case in cases if case.expected is None and not case.raises]
