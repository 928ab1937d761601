"""The gate on a course's content: right answers pass, starters earn nothing, known mistakes are named."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace

from grader.authoring import samples
from grader.authoring.known_grading import KnownGrading
from grader.checks.subject import Subject
from grader.checks.verdicts import Scorecard
from grader.course import Course, Lesson
from grader.course.files import write_file
from grader.course.giveaways import giveaway_problems
from grader.course.hints import read_hints
from grader.course.manifest import TESTS
from grader.course.packing import archived
from grader.course.projects import changed_answers, has_hidden_tests
from grader.course.starters import starter_of
from grader.course.text import read_text
from grader.diagnosis.catalogue import Catalogue, Cost, KnownMistake
from grader.errors import NoSandbox, UserError
from grader.judging.judge import Judge, Settings
from grader.judging.plain.marking import ABOUT_TOGETHER, counted, decided_by_child, unsupported_tests
from grader.judging.suite import advice
from grader.results import LessonResult
from grader.sandbox import Sandbox
from grader.source.choosing import read_work
from grader.source.files import from_texts
from grader.source.imports import modules_reached
from grader.source.records import Submission
from grader.workers.jobs import close_judge, warm_judge
from grader.workers.local import default_jobs
from grader.workers.processes import run_each

# The share of a function's marks that a mistake of each cost may leave.
MARKS_LEFT: dict[Cost, tuple[float, float]] = {"idea": (0, 0.5), "part": (0.3, 0.9), "edge": (0.7, 0.995)}


@dataclass
class Verification:
    problems: list[str] = field(default_factory=list)
    hidden_only: list[str] = field(default_factory=list)  # known mistakes that a self-check does not catch
    stale_starters: list[str] = field(default_factory=list)  # no bar to a release, which makes its own
    decided_by_child: list[str] = field(default_factory=list)  # tests that go by the student's own `==` or `<`
    remarks: list[str] = field(default_factory=list)
    entries: int = 0
    right_answers: int = 0
    gpu: str | None = None


def update_generated_files(course: Course, lessons: Sequence[Lesson]) -> None:
    """Writes the starters, and the public checks' answers, from the reference."""
    with closing(Judge(Settings(course, "cpu", trusted=True, hidden=False))) as judge:
        for lesson in (each for each in lessons if not each.is_project):
            write_file(course.exercise(lesson), starter_of(course, lesson).encode())
            judge.suite.record(lesson)


def catalogue_jobs(course: Course, lessons: Sequence[Lesson]) -> Iterator[tuple[KnownMistake, Submission | None]]:
    """Each known mistake as a submission, or with None if its edit does not apply."""
    catalogue = Catalogue(course)
    for mistake in catalogue.mistakes:
        if mistake.lesson in lessons:
            source = catalogue.isolated(mistake)
            yield mistake, None if source is None else Submission(mistake.id, {mistake.lesson.module: source})


def verify(
    settings: Settings, lessons: Sequence[Lesson], workers: int | None, on_progress: Callable[[int, int], None]
) -> Verification:
    course, report = settings.course, Verification()
    for lesson in lessons:
        read_hints(course, lesson)
        report.problems += giveaway_problems(course, lesson) if lesson.is_project else ()
        # A lesson with only hidden tests needs nothing in exercises/.
        is_wanted = (path := course.exercise(lesson)).is_file() or course.public_checks(lesson).is_file()
        if is_wanted and not (path.is_file() and read_text(path) == starter_of(course, lesson)):
            report.stale_starters.append(lesson.file)
    if settings.trusted and _can_confine(settings):
        settings = replace(settings, trusted=False)  # A check may need what the sandbox forbids.
    # A worker takes a whole lesson, so that each mistake is run once. The last lessons tend to take longest.
    jobs = [(replace(settings, hidden=hidden), lesson) for hidden in (True, False) for lesson in reversed(lessons)]
    jobs = [(each, lesson) for each, lesson in jobs if each.hidden or _has_public_checks(course, lesson)]
    for done, part in enumerate(_in_workers(jobs, min(workers or default_jobs(), len(lessons))), 1):
        report.problems += part.problems
        report.hidden_only += part.hidden_only
        report.decided_by_child += part.decided_by_child
        report.remarks += [each for each in part.remarks if each not in report.remarks]
        report.entries += part.entries
        report.right_answers += part.right_answers
        report.gpu = part.gpu
        on_progress(done, len(jobs))
    report.problems = sorted(set(report.problems))
    report.hidden_only.sort()
    return report


def _has_public_checks(course: Course, lesson: Lesson) -> bool:
    """A project's differ from its hidden ones only if it has hidden tests."""
    return has_hidden_tests(course, lesson) if lesson.is_project else course.public_checks(lesson).is_file()


def _as_handed_in(course: Course, lesson: Lesson, work: Submission) -> Submission:
    """Take a script through the reading that a student's files get."""
    files = from_texts(archived(modules_reached(lesson.module, work.sources)))
    return read_work(work.id, files, course) if lesson.is_script else work


def _can_confine(settings: Settings) -> bool:
    with suppress(NoSandbox), closing(Sandbox(settings.course.manifest.limits, settings.secrets)) as sandbox:
        sandbox.require_confinement()
        return True
    return False


def _in_workers(jobs: Sequence[tuple[Settings, Lesson]], workers: int) -> Iterator[Verification]:
    if workers <= 1:
        try:
            yield from (_verify_lesson(*job) for job in jobs)
        finally:
            close_judge()
    else:
        yield from run_each(_verify_lesson, jobs, workers)


def _verify_lesson(settings: Settings, lesson: Lesson) -> Verification:
    """Under the hidden checks or the public ones. Only the first counts what was tried."""
    judge = warm_judge(settings)
    report = Verification(gpu=judge.gpu)
    try:
        if unsupported := unsupported_tests(judge.suite.tests.reference(lesson), lesson.run == "together"):
            problems = [f"{lesson.id}, {_checks(judge)}: {each}" for each in unsupported]
            return Verification(problems, remarks=[ABOUT_TOGETHER] * (lesson.run == "isolated"), gpu=judge.gpu)
        if audit := judge.suite.tests.audit(lesson):
            tests = len(counted(judge.suite.tests.reference(lesson)))
            report.remarks.append(
                f"{lesson.id}: {len(audit.covered())} of its {tests} tests are replayed in isolation."
            )
        report.decided_by_child = [
            f"{lesson.id} {key}" for key in decided_by_child(judge.suite.tests.reference(lesson))
        ]
        _try_right_answers(judge, lesson, report)
        if not any(problem.startswith("reference,") for problem in report.problems):  # Each mistake would echo it.
            _try_mistakes(judge, lesson, report)
    except UserError as error:
        report.problems.append(f"{lesson.id}: {error}")
    return report if settings.hidden else replace(report, entries=0, right_answers=0, decided_by_child=[])


def _try_right_answers(judge: Judge, lesson: Lesson, report: Verification) -> None:
    course = judge.suite.course
    starters = samples.starters(course)
    if lesson.is_project and not changed_answers(course, lesson, course.reference(lesson)):
        raise UserError(f"the answers in solutions/{lesson.file} are the same as those in exercises/{lesson.file}.")
    # Importing names the test cells that an untouched notebook passes, and they are nbgrader's marks all the same.
    for work in (samples.reference(course), *samples.styles(course), *[starters] * (not lesson.is_notebook)):
        if lesson.module in work.sources:
            result = judge.grade(_as_handed_in(course, lesson, work), [lesson]).lessons[lesson.id]
            report.right_answers += work is not starters
            if problem := _not_unattempted(result) if work is starters else _not_right(result):
                report.problems.append(f"{work.id}, {lesson.id}, {_checks(judge)}: {problem}.")
            if work.id == "reference":
                report.problems += _explain_reference(judge, lesson, result)


def _explain_reference(judge: Judge, lesson: Lesson, result: LessonResult) -> Iterator[str]:
    """Why it fails a claim, or why a claim could not fail."""
    subjects = judge.suite.subjects(lesson.id)
    source = read_text(judge.suite.course.reference(lesson)) if subjects else ""
    for check in result.distinct_failures() if judge.suite.hidden else ():
        if check.function in subjects and (seen := check.evidence):
            subject = subjects[check.function]
            claim = next(claim for claim in subject.claims if claim.id == check.id)
            shown = f"In {seen.call}, it should give {seen.expected}, and gives {seen.yours}".replace("\n", "; ")
            yield f"reference, {lesson.id}: '{check.title}' does not hold. {shown}. {advice(subject, claim, source)}"
    for subject in subjects.values():
        key = judge.suite.key(lesson, subject, subject.claims[0].cases)
        answers = [key[case].answer for case in subject.claims[0].cases]
        if any(case.raises or case.construct_only for case in subject.claims[0].cases):
            continue
        if all(answer.value is None and not answer.later for answer in answers):
            yield (
                f"{lesson.id}: {subject.name} returns None, so nothing is compared. If it works in place, pass "
                "x = shared(...), and end the case with .look(x)."
            )
        elif len(answers) > 1 and all((a.value, a.later) == (answers[0].value, answers[0].later) for a in answers):
            yield f"{lesson.id}: every case of {subject.name} has the same result, so a constant would pass. Vary them."


def _try_mistakes(judge: Judge, lesson: Lesson, report: Verification) -> None:
    catalogue, sound = judge.suite.known_runs.catalogue, dict[Subject, Scorecard]()
    for mistake in [each for each in catalogue.mistakes if each.lesson.id == lesson.id]:
        name, source = f"{lesson.id} {mistake.function}: {mistake.id}", catalogue.source(lesson, [mistake])
        if source is None:
            report.problems.append(f"{name}: each edit must match the reference exactly once.")
            continue
        report.entries += 1
        if lesson.shared_points or mistake.function not in judge.suite.subjects(lesson.id):
            result = judge.grade(Submission(mistake.id, {lesson.module: source}), [lesson]).lessons[lesson.id]
        else:
            result = KnownGrading(judge.suite, mistake, source, sound).result(lesson)
            if not _failed(result):
                result = KnownGrading(judge.suite, mistake, source, sound, screened=False).result(lesson)
                if missed := result.distinct_failures():
                    remedy = f'give {missed[0].function} always=["{missed[0].id}"]'
                    report.problems.append(f"{name}, {_checks(judge)}: passes the screen, so {remedy}.")
        if not judge.suite.hidden and result.checks and not result.distinct_failures():
            report.hidden_only.append(name)
            if mistake.cost != "edge":
                report.problems.append(f"{name}: passes the self-check, but is no small mistake.")
        elif problem := _not_named(result, mistake) or (judge.suite.hidden and _not_fairly_charged(result, mistake)):
            report.problems.append(f"{name}, {_checks(judge)}: {problem}.")


def _checks(judge: Judge) -> str:
    return "hidden checks" if judge.suite.hidden else "public checks"


def _failed(result: LessonResult) -> str:
    return ", ".join(f"{check.function} {check.id}" for check in result.checks if check.status == "failed")


def _flagged(result: LessonResult) -> str | None:
    return f"is flagged ({result.flags[0]})" if result.flags else None


def _not_right(result: LessonResult) -> str | None:
    return _flagged(result) or (
        None if all(check.status == "passed" for check in result.checks) else f"is right, but fails {_failed(result)}"
    )


def _not_unattempted(result: LessonResult) -> str | None:
    is_blank = (result.status, result.score) == ("not_attempted", 0)
    return _flagged(result) or (None if is_blank else "is not seen as unattempted")


def _not_named(result: LessonResult, mistake: KnownMistake) -> str | None:
    told = [f"{each.function}: {each.id}" for each in result.mistakes]
    if not (mistake.cause or told or result.checks_of(mistake.function)):  # Plain tests have no causes of their own.
        told = [f"{mistake.function}: {mistake.id}"]
    if result.flags or not _failed(result):
        return _flagged(result) or "is not caught"
    if told != [f"{mistake.function}: {mistake.id}"]:
        return f"is told {told or 'no cause'}, failing {_failed(result)}"
    return None


def _not_fairly_charged(result: LessonResult, mistake: KnownMistake) -> str | None:
    checks = result.checks_of(mistake.function) or result.checks_of(TESTS)
    left = sum(check.score for check in checks) / sum(check.max_score for check in checks)
    least, most = MARKS_LEFT[mistake.cost]
    if least <= left <= most:
        return None
    return f"keeps {left:.0%} of the marks, but cost = {mistake.cost!r} means {least:.0%} to {most:.0%}"
