"""Takes one person's work through a suite, lesson by lesson, to marks and causes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from grader.checks.cases import Case
from grader.checks.claims import Claim
from grader.checks.subject import Subject
from grader.checks.verdicts import Scorecard, Verdict
from grader.course import Lesson
from grader.diagnosis.details import with_details
from grader.diagnosis.diagnose import (
    IN_HELPER,
    WHOLE,
    Causes,
    Clues,
    Diagnosis,
    diagnose,
    diagnose_ban,
    with_sound_helpers,
)
from grader.diagnosis.matching import match_mistakes
from grader.judging import notes
from grader.judging.branching import branches_on_inputs, may_loop_for_ever
from grader.judging.evidence import evidence
from grader.judging.libraries import LACKS_LIBRARY, MissingLibraries
from grader.judging.lines import first_call_line, line_of, quote
from grader.judging.marks import worths
from grader.judging.plain.marking import why_refused
from grader.judging.sound_helpers import SoundHelpers, load_with
from grader.judging.suite import Suite
from grader.judging.trying import try_function
from grader.protocol.messages import Outcome, Skipped
from grader.protocol.runner import Runner
from grader.results import NOT_ATTEMPTED, Cause, CheckResult, LessonResult, Mistake
from grader.sandbox import SandboxRunner
from grader.source.attempted import is_attempted
from grader.source.libraries import library_warnings
from grader.source.program import Program
from grader.source.work import Work


@dataclass
class Grading:
    """With a hidden suite, nothing that the code says is repeated in a cause or a note: see `add_examples`."""

    suite: Suite
    work: Work
    runner: Runner
    gpu: Runner | None = None
    sound_helpers: dict[tuple[str, str], SoundHelpers] = field(default_factory=dict)  # by lesson and caller
    unfinished_retries: set[tuple[str, str]] = field(default_factory=set)  # likewise
    _cards: dict[str, dict[str, Scorecard]] = field(default_factory=dict)  # by lesson, then by attempted function
    _skipped: dict[str, list[Skipped]] = field(default_factory=dict)
    _diagnoses: dict[tuple[str, str], Diagnosis] = field(default_factory=dict)

    def result(self, lesson: Lesson) -> LessonResult:
        if lesson.is_notebook and not isinstance(self.runner, SandboxRunner):
            note = f"To check it, open exercises/{lesson.file} and run its test cells."
            return LessonResult("graded", 0.0, lesson.auto_score, notes=[note], optional=lesson.optional)
        if lesson.module not in self.work.sources:
            note = f"{lesson.file}{' is optional, and' * lesson.optional} was not handed in."
            return LessonResult("missing", 0.0, lesson.auto_score, notes=[note], optional=lesson.optional)
        if lesson.is_notebook:
            assert isinstance(self.runner, SandboxRunner)
            return self.suite.cells(lesson.id).result(self.work, self.runner)
        result = LessonResult("graded", 0.0, lesson.auto_score, optional=lesson.optional)
        subjects = self.suite.subjects(lesson.id)
        tests = self.suite.tests.mark(lesson, self.work, self.runner, len(subjects.keys() - lesson.points.keys()))
        for name, subject in subjects.items():
            points = lesson.points.get(name, tests.subject_points)
            diagnosis = self.diagnosis(lesson, name)
            for claim, worth in zip(subject.claims, worths(subject.claims, points), strict=True):
                check = self._check(lesson, subject, claim, diagnosis, worth)
                result.checks.append(check if self.suite.hidden else replace(check, stage=subject.stage_of(claim)))
            self._flag(result, lesson, diagnosis)
        result.mistakes = mistakes_in(result.checks)
        tests.add_to(result)
        self._skipped[lesson.id] = self._skipped.get(lesson.id) or tests.skipped
        result.score = round(sum(check.score for check in result.checks), 2)
        result.notes = notes.syntax_notes(self.work, lesson) + self._skipped_notes(lesson)
        result.notes += [sound.note(name) for name in subjects if (sound := self.sound_helpers.get((lesson.id, name)))]
        result.notes += (
            [] if self.suite.hidden or lesson.is_project else library_warnings(self.work, self.suite.course, [lesson])
        )
        has_checks = result.checks or self.suite.hidden  # A lesson may have no self-check.
        if has_checks and all(check.status == "not_attempted" for check in result.checks):
            result.status = "not_attempted"
        return result

    def diagnosis(self, lesson: Lesson, name: str) -> Diagnosis:
        if (lesson.id, name) not in self._diagnoses:
            self._diagnoses[lesson.id, name] = Diagnosis(lesson.id, name, {})  # Two functions may call each other.
            self._diagnoses[lesson.id, name] = self._diagnose(lesson, name)
        return self._diagnoses[lesson.id, name]

    def try_subject(self, lesson: Lesson, subject: Subject, known: Iterable[Verdict] | None = None) -> Scorecard:
        """With `known` verdicts it is a second try, which leaves the GPU alone."""
        expect, screened = partial(self.suite.key, lesson, subject), self.is_screened(lesson, subject)

        def run(cases: Sequence[Case], share: float, reuses: bool) -> list[Outcome]:
            key = expect(cases)
            return self.runner.run([key[case].script(screened, reuses) for case in cases], share)

        limits = self.suite.course.manifest.limits_for(lesson)
        is_brief = limits.loop_seconds and may_loop_for_ever(self.work, lesson.module, subject.name)
        share = limits.loop_seconds / limits.cpu_seconds if limits.loop_seconds and is_brief else 1
        return try_function(subject, expect, run, screened, self.gpu if known is None else None, share, known or ())

    def is_screened(self, lesson: Lesson, subject: Subject) -> bool:
        return not branches_on_inputs(self.work, lesson.module, subject.name)

    def _scorecards(self, lesson: Lesson) -> dict[str, Scorecard]:
        if lesson.id not in self._cards:
            subjects, program = self.suite.subjects(lesson.id), self.work.program(lesson.module)
            attempted = [name for name in subjects if is_attempted(program, name, self.suite.starter(lesson.id))]
            for runner in filter(None, [self.runner, self.gpu] if attempted else []):
                runner.load(self.work.load_request(lesson))
            self._cards[lesson.id] = {name: self.try_subject(lesson, subjects[name]) for name in attempted}
            self._skipped[lesson.id] = list(self.runner.skipped) if attempted else []
        return self._cards[lesson.id]

    def _diagnose(self, lesson: Lesson, name: str) -> Diagnosis:
        card = self._scorecards(lesson).get(name)
        if card is None:
            return Diagnosis(lesson.id, name, {WHOLE: [NOT_ATTEMPTED]})
        if not (card.failed or card.banned):
            return Diagnosis(lesson.id, name, {}, card)
        lacking = self._lacking(lesson, card)
        if _is_undefined(card):
            cause = LACKS_LIBRARY if lacking else _why_undefined(name, self.work.program(lesson.module))
            return Diagnosis(lesson.id, name, {WHOLE: [cause]})
        helpers = self._failing_helpers(lesson, name)
        if card.banned:
            return Diagnosis(
                lesson.id, name, diagnose_ban(card, [ban.what for ban in self.suite.course.bans(lesson)], helpers), card
            )
        found, mended = self._causes(lesson, card, helpers, None), None
        sound = SoundHelpers.among(helpers, self.suite, lesson, card.subject, self.runner)
        if sound and (mended := self._mended(lesson, card, sound)):
            self.sound_helpers[lesson.id, name] = sound
            own = self._causes(lesson, mended, [each for each in helpers if sound.leaves_faulty(each)], sound)
            found = with_sound_helpers(card, mended, own, found, sound.replaced[0])
        return Diagnosis(lesson.id, name, found | {claim: [LACKS_LIBRARY] for claim in lacking}, card, mended)

    def _mended(self, lesson: Lesson, card: Scorecard, sound: SoundHelpers) -> Scorecard | None:
        """None if sound helpers tell nothing: the caller may rely on the very way in which its own are wrong."""
        subject = card.subject
        load_with(sound, self.runner, self.work.load_request(lesson))
        known = [each for each in card.verdicts.values() if each.is_flawless and each.case not in subject.form_cases]
        mended = self.try_subject(lesson, subject, known)
        if sound.ran_out_of_time:
            self.unfinished_retries.add((lesson.id, subject.name))
        is_worse = any(card.holds(form.id) and not mended.holds(form.id) for form in subject.forms)
        return None if is_worse or sound.fell_short or mended.banned else mended

    def _causes(
        self, lesson: Lesson, card: Scorecard, helpers: Sequence[Diagnosis], sound: SoundHelpers | None
    ) -> Causes:
        known, name = self.suite.behaviours, card.subject.name
        matches = match_mistakes(
            card, known.candidates(lesson, card.subject), partial(known.verdicts, lesson, card.subject)
        )
        clues = Clues(
            partial(self._afresh, lesson, card.subject, sound),
            partial(line_of, self.work),
            first_call_line(self.work, lesson.module, name),
            partial(self._is_harmless, lesson, card.subject),
        )
        return diagnose(card, matches, helpers, clues)

    def _lacking(self, lesson: Lesson, card: Scorecard) -> dict[str, set[str]]:
        """By failed claim, the libraries for want of which it may have failed."""
        errors = {claim: each.outcome.raised for claim, each in card.failed.items() if each.outcome.raised}
        if not errors:
            return {}
        missing = MissingLibraries(self.suite.course, self.work, lesson)
        return {
            claim: found for claim, raised in errors.items() if (found := missing.behind(card.subject.name, raised))
        }

    def _afresh(self, lesson: Lesson, subject: Subject, sound: SoundHelpers | None, case: Case) -> Verdict:
        expectation = self.suite.key(lesson, subject, [case])[case]
        load_with(sound, self.runner, self.work.load_request(lesson))
        return expectation.judge(self.runner.run([expectation.call])[0])

    def _is_harmless(self, lesson: Lesson, subject: Subject, helper: Diagnosis, case: Case) -> bool:
        known = self.suite.behaviours
        theirs = [
            m for m in known.candidates(lesson, subject) if m.function == helper.name and m.id in helper.cause_ids
        ]
        if helper.lesson != lesson.id or {mistake.id for mistake in theirs} != helper.cause_ids:
            return False
        verdicts = [known.verdicts(lesson, subject, (mistake,), [case]).get(case) for mistake in theirs]
        return all(verdict and not verdict.miss for verdict in verdicts)

    def _failing_helpers(self, lesson: Lesson, name: str) -> list[Diagnosis]:
        """An exercise's function may be written in a helper file, and only imported by its lesson's."""
        work, reached = self.work, {each.module.name for each in self.work.reachable(lesson.module)}
        lessons = {other.module: other for other in self.suite.course.lessons if other.module in reached}
        exercises = [(module, each) for module, other in lessons.items() for each in self.suite.subjects(other.id)]
        # Where a function is written in one lesson and imported by another, it is the first one's.
        at_home = {work.home_of(each): each for each in reversed(exercises)} | {each: each for each in exercises}
        own = work.home_of((lesson.module, name))
        callees = work.callees((lesson.module, name) if own[0] in lessons else own)
        called = dict.fromkeys(at_home.get(each) or at_home.get(work.home_of(each)) for each in callees)
        helpers = [self.diagnosis(lessons[each[0]], each[1]) for each in called if each]
        return [helper for helper in helpers if helper.causes]

    def _check(self, lesson: Lesson, subject: Subject, claim: Claim, diagnosis: Diagnosis, worth: float) -> CheckResult:
        about = subject.name, claim.id, f"{subject.name} {claim.title}"
        card, whole = diagnosis.card, diagnosis.causes.get(WHOLE)
        if whole == [NOT_ATTEMPTED]:
            return CheckResult(*about, "not_attempted", 0.0, worth)
        if card and not whole and card.holds(claim.id):
            return CheckResult(*about, "passed", worth, worth)
        mended = diagnosis.mended
        own = card.share_of(claim.id) if card and not whole else 0.0
        carried = self.suite.course.manifest.follow_through * mended.share_of(claim.id) if mended else 0.0
        earned = round(worth * max(own, carried), 6)
        if not (claim is subject.claims[0] if whole else claim.id in diagnosis.causes):
            return CheckResult(*about, "blocked", earned, worth)
        causes = whole or diagnosis.causes[claim.id]
        if card is None:
            return CheckResult(*about, "failed", 0.0, worth, causes)
        verdict = card.banned or (mended and mended.failed.get(claim.id)) or card.failed[claim.id]
        shown = evidence(subject, verdict, self.work)
        if not self.suite.hidden:
            seen, skipped = [verdict, *card.verdicts_on(claim)], self._skipped_notes(lesson)
            causes = [with_details(cause, subject, seen, quote(self.work, shown.at), skipped) for cause in causes]
        return CheckResult(*about, "failed", earned, worth, causes, shown)

    def _flag(self, result: LessonResult, lesson: Lesson, diagnosis: Diagnosis) -> None:
        if (lesson.id, diagnosis.name) in self.unfinished_retries:
            result.flag(f"Trying {diagnosis.name} with right helpers took too long, so its mark may be too low.")
        if LACKS_LIBRARY.id in diagnosis.cause_ids:
            lacks = sorted(set().union(*self._lacking(lesson, self._scorecards(lesson)[diagnosis.name]).values()))
            result.lacks = sorted({*result.lacks, *lacks})
            result.flag(
                f"{diagnosis.name} needs {' and '.join(lacks)}, which is neither installed here nor among the files "
                "that were sent, so its mark may be too low. Staff can install it and grade again, or accept the mark."
            )
        errors = [verdict.outcome.raised for verdict in diagnosis.card.failed.values()] if diagnosis.card else []
        if ours := next((raised for raised in errors if raised and raised.ours), None):
            result.flag(f"The grader could not handle {diagnosis.name}, so its mark may be too low: {ours}")
        errors += [each.raised for each in self._skipped.get(lesson.id, ())] if errors else []
        if refused := next((raised for raised in errors if raised and raised.was_refused), None):
            result.flag(f"{diagnosis.name} may be right, and its mark too low: {why_refused(refused)}.")
        if diagnosis.card and (verdict := diagnosis.card.gpu_only):
            seen = evidence(diagnosis.card.subject, verdict, self.work)
            result.flag(
                f"{diagnosis.name} is right on the CPU but its numbers are off on CUDA; nothing was deducted. "
                f"Expected {seen.expected}, got {seen.yours}."
            )

    def _skipped_notes(self, lesson: Lesson) -> list[str]:
        told = notes.skipped_notes(self.work, lesson, self._skipped.get(lesson.id, []))
        return [notes.SOMETHING_SKIPPED] if told and self.suite.hidden else told


def mistakes_in(checks: Sequence[CheckResult]) -> list[Mistake]:
    """Each cause once for each function, but for those that are no mistake of that function's."""
    firsts: dict[tuple[str, str], Mistake] = {}
    for check in checks:
        for cause in check.causes:
            if cause.id not in (IN_HELPER, LACKS_LIBRARY.id):
                firsts.setdefault(
                    (check.function, cause.id), Mistake(cause.id, check.function, cause.message, cause.next)
                )
    return list(firsts.values())


def _is_undefined(card: Scorecard) -> bool:
    raised = next(iter(card.verdicts.values())).outcome.raised
    return raised is not None and raised.kinds[0] == "Undefined"


def _why_undefined(name: str, program: Program) -> Cause:
    if fault := next((fault for fault in reversed(program.faults) if fault.definition == name), None):
        return notes.syntax_cause(program, fault)
    if not (program.tree or program.faults):
        return NOT_ATTEMPTED
    step = "Check its name against the starter's, and that it is not indented inside something else."
    return Cause("not-defined", f"The file does not define {name}.", step)
