"""Answers the calls that a student's function makes to its faulty helpers, with what the reference gives."""

import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from grader.checks.subject import Subject
from grader.checks.verdicts import Scorecard
from grader.course import Lesson
from grader.diagnosis.diagnose import BANNED, Diagnosis
from grader.protocol import steps
from grader.protocol.messages import HelperCall, Load, Outcome, Raised
from grader.protocol.runner import Runner
from grader.protocol.values import Array, Items, Other, Result, Supplied, Value
from grader.sandbox import SandboxRunner

if TYPE_CHECKING:
    from grader.judging.suite import Suite

_DEVICES = "cpu", "cuda", "cuda:0"


class SoundHelpers:
    def __init__(self, suite: "Suite", replaced: Sequence[Diagnosis], caller: Subject) -> None:
        self._suite = suite
        lessons = [suite.course.lesson(helper.lesson) for helper in replaced]
        self._lessons = {(lesson.module, each.name): lesson for lesson, each in zip(lessons, replaced, strict=True)}
        supplied = [each for each in caller.form_cases[0].given if isinstance(each, Supplied)]
        self._supplied = {Other(each.name): each for each in supplied}
        self._seconds_left = suite.course.manifest.limits.wall_seconds  # of the reference's time
        self._has_started = False
        self.functions = list(self._lessons)
        self.replaced = replaced
        self.fell_short = False  # a call could not be answered, so the caller's failures prove nothing

    @property
    def ran_out_of_time(self) -> bool:
        """Whether it fell short by the clock, which a busy machine can cause. No mark may silently rest on that."""
        return self.fell_short and self._seconds_left <= 0

    @classmethod
    def among(
        cls, helpers: Sequence[Diagnosis], suite: "Suite", lesson: Lesson, caller: Subject, runner: Runner
    ) -> Self | None:
        """Only other functions, from earlier in the course: no task may be left wholly to the reference."""
        is_apart = isinstance(runner, SandboxRunner) and runner is not suite.trusted
        is_measured = any(case.largest_tensor for case in caller.cases)  # What the reference makes would go unseen.
        if is_measured or not (helpers and suite.hidden and is_apart and suite.course.manifest.follow_through):
            return None
        lessons = [each.id for each in suite.course.lessons]

        def place(lesson_id: str, name: str) -> tuple[int, int]:
            return lessons.index(lesson_id), list(suite.subjects(lesson_id)).index(name)

        replaced = [
            helper
            for helper in helpers
            if place(helper.lesson, helper.name) < place(lesson.id, caller.name)
            if BANNED not in helper.cause_ids and helper.name != caller.name
            if not all(found and found[0].helper for found in helper.causes.values())  # It has a fault of its own.
            if _can_be_asked(suite.subjects(helper.lesson)[helper.name], helper.card)
        ]
        return cls(suite, replaced, caller) if replaced else None

    def leaves_faulty(self, helper: Diagnosis) -> bool:
        """A helper that fails only through its own helpers is mended along with them."""
        mended = helper.mended
        return helper not in self.replaced and not (mended and not mended.failed)

    def note(self, caller: str) -> str:
        names = " and ".join(helper.name for helper in self.replaced)
        return (
            f"{caller} was also tried with a right {names} in place of yours. "
            f"A check that passes only then earns {self._suite.course.manifest.follow_through:.0%} of its marks."
        )

    def answer(self, call: HelperCall) -> Outcome:
        """The call is the child's word, and must make the reference run nothing but one of these helpers."""
        lesson = self._lessons.get((call.module, call.name))
        both = call.arguments, call.constructor or steps.Arguments()
        given = [value for each in both for value in (*each.positional, *each.keywords.values())]
        given += [*call.weighting, *call.weights.values()]
        are_allowed = all(_is_argument(each) or self._as_supplied(each) is not each for each in given)
        if lesson and self._seconds_left > 0 and not self.fell_short and are_allowed:
            began = time.monotonic()
            (outcome,) = self._suite.on_reference(lesson, [self._script(lesson, call)])
            if self._has_started:  # The first call may have had to start the reference's process.
                self._seconds_left -= time.monotonic() - began
            self._has_started = True
            # An error outside the reference's lines is about an argument or a layer that only the student's has.
            if outcome.raised and outcome.raised.frames and not outcome.exhausted:
                return Outcome(raised=replace(outcome.raised, frames=[]))
            if not (outcome.stop or outcome.raised or outcome.changed) and _is_result(outcome.value):
                return Outcome(outcome.value, gradients=outcome.gradients)
        self.fell_short = True
        return Outcome(raised=Raised(["RuntimeError"], f"the grader cannot stand in for {call.name} here"))

    def _as_supplied(self, value: Value) -> Value:
        """The child only names a class that the check gave to the caller. Its code is taken from the check."""
        return self._supplied.get(value, value) if isinstance(value, Other) else value

    def _arguments(self, given: steps.Arguments) -> steps.Arguments:
        keywords = {name: self._as_supplied(each) for name, each in given.keywords.items()}
        return steps.Arguments(list(map(self._as_supplied, given.positional)), keywords)

    def _script(self, lesson: Lesson, call: HelperCall) -> steps.Script:
        taken: list[steps.Step] = [steps.Import(call.name)]
        if call.constructor:
            taken.append(steps.Construct(Result(0), self._arguments(call.constructor)))
            taken.append(steps.SetWeights(Result(1), call.weights, eval_mode=True))
        target, arguments = Result(1 if call.constructor else 0), self._arguments(call.arguments)
        taken.append(steps.Call(target, arguments, notes_changes=True, tracked=bool(call.weighting)))
        taken += [steps.Backward(len(taken) - 1, call.weighting)] if call.weighting else []
        library = self._suite.subjects(lesson.id)[call.name].runs_on
        script = steps.Script(taken, library, device="simulated", as_given=True)
        if weight := next((each for each in call.weights.values() if isinstance(each, Array)), None):
            return replace(script, dtype=weight.dtype, device="simulated" if weight.on_gpu else "cpu")
        return script


def load_with(sound: SoundHelpers | None, runner: Runner, request: Load) -> None:
    if sound:
        assert isinstance(runner, SandboxRunner)
        runner.load(replace(request, sound_helpers=sound.functions), sound.answer)
    else:
        runner.load(request)


def _can_be_asked(subject: Subject, card: Scorecard | None) -> bool:
    """A function, or a module that keeps no state and whose layers are the right ones."""
    if (case := subject.form_cases[0]).constructor is None:
        return True
    verdicts = card.verdicts.values() if card else ()
    has_other_layers = any(each.miss for each in verdicts if each.case.construct_only and not each.case.raises)
    return bool(card) and case.can_share_its_instance and not has_other_layers


def _is_argument(value: Value) -> bool:
    """Numbers alone: text could be a path or a program."""
    if isinstance(value, Array):
        return not value.sampled
    singles = value.items if isinstance(value, Items) else [value]
    return all(each is None or isinstance(each, int | float) or each in _DEVICES for each in singles)


def _is_result(value: Value) -> bool:
    return all(map(_is_argument, value.items if isinstance(value, Items) else [value]))
