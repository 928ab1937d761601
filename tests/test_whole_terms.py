"""Plays whole terms through the command, against a plain model of the rules.

For a long run on fresh terms: TERMS=500 pytest tests/test_whole_terms.py
"""

import os
import re
import shutil
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from helpers import REFERENCE, STARTERS, rows
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test
from terms import PAST, RIGHT, STARTER, WRONG, decision_number

LONG_RUN = int(os.environ.get("TERMS", 0))
MODULES = {"L5.3": "l5_3_qkv", "L5.4": "l5_4_similarity"}
SECOND = REFERENCE["l5_4_similarity"]
HALF = STARTERS["l5_4_similarity"].replace('raise NotImplementedError("dot_scores")', "return q @ k.mT")
CODE = {
    "L5.3": [RIGHT, RIGHT + "\n", WRONG, STARTER],
    "L5.4": [SECOND, SECOND + "\n", HALF, STARTERS["l5_4_similarity"]],
}
students, lessons = st.sampled_from(["11", "22"]), st.sampled_from(list(MODULES))
SECTION = {"11": "Mon", "22": "Tue"}
anyone = st.sampled_from(["11", "22", "--all", "--section=Mon"])
hand_ins = st.tuples(
    students, st.fixed_dictionaries({}, optional={id: st.sampled_from(CODE[id]) for id in CODE}).filter(bool)
)


@dataclass(eq=False)
class HandIn:
    student: str
    files: dict
    day: int
    marked_late: bool


class Model:
    """The rules, with no storage, no digests and no LMS."""

    def __init__(self, system, wrong_share, is_overdue):
        self.system, self.wrong_share, self.is_overdue = system, wrong_share, is_overdue
        self.points, self.due, self.percent = 5, 4, 10
        self.imports = {}  # by number, the hand-ins and lessons of each download that is in force
        self.decisions = {}  # by student or section, and lesson; each with its number
        self.best, self.dropped = False, False
        self.present = set(SECTION)  # the students who have not been dropped

    @property
    def known(self):
        """The hand-ins that count, by student and lesson."""
        found = {}
        for inside, chosen in self.imports.values():
            for each, lesson in product(inside, chosen):
                found.setdefault((each.student, lesson), []).append(each)
        return found

    @property
    def graded(self):
        return {lesson for _, lesson in self.known}

    def columns(self):
        """A lesson is shown once it is due or graded, or somebody has been given a mark on it."""
        given = {lesson for id, lesson in product(self.present, MODULES) if self.was_given_a_mark(id, lesson)}
        shown = set(MODULES) if self.is_overdue else self.graded | given
        return shown - {"L5.4"} if self.dropped else shown

    def was_given_a_mark(self, student, lesson):
        is_overridden = any(each[1] == "override" for each in self.decisions.get((student, lesson), []))
        return is_overridden or self.mark(student, lesson)[0] not in ("no work", "EX")

    def out_of(self, lesson):
        return self.points if lesson == "L5.3" else 9

    def raw(self, hand_in, lesson):
        return round({WRONG: self.wrong_share, HALF: 4 / 9}.get(hand_in.files[lesson], 1) * self.out_of(lesson), 2)

    def with_work(self, student, lesson):
        found = [each for each in self.known.get((student, lesson), []) if each.files.get(lesson) in CODE[lesson][:3]]
        return sorted(found, key=lambda each: each.day)

    def latest_code(self, student, lesson):
        return [each.files[lesson] for each in self.with_work(student, lesson)][-1:]

    def mark(self, student, lesson):
        """Return the mark as a list of moves gives it, whether it is flagged, and whether it lacks work and a decision."""
        scopes = [self.decisions.get((who, lesson), []) for who in (student, "--all", f"--section={SECTION[student]}")]
        decisions = [each[1:] for each in sorted(each for own in scopes for each in own)]
        extension = max(([0] + [each[2] for each in own if each[1] == "extend"])[-1] for own in scopes)
        mark, flagged, best = 0, False, None
        for hand_in in self.with_work(student, lesson):
            days = max(0, hand_in.day - self.due - extension) if self.system == "Blackboard" else 0
            late = bool(days) or hand_in.marked_late
            raw = self.raw(hand_in, lesson)
            final = round(raw * (1 - min(100, days * self.percent) / 100), 2)
            if best is None or (
                (final, not hand_in.marked_late) >= (mark, not flagged) if self.best else not late or raw > best
            ):
                best, mark, flagged = raw, final, hand_in.marked_late
        bonuses, overridden = {}, False
        for kind, *details in decisions:
            if kind == "excuse":
                mark, flagged = "EX", False
            elif kind == "override":
                (share, code), bonuses, overridden = details, {}, True
                mark, flagged = round(share * self.out_of(lesson), 2), code != self.latest_code(student, lesson)
            elif kind == "bonus":
                bonuses[details[0]] = details[1:]
        for who, (points, above) in sorted(bonuses.items(), key=lambda each: each[1][1]):
            if (
                mark != "EX"
                and (who == student or overridden or best is not None)
                and (mark or overridden or not flagged)
            ):
                mark = round(mark + points if above else min(mark + points, self.out_of(lesson)), 2)
        is_blank = best is None and not overridden and mark != "EX"
        return "no work" if is_blank and not mark else str(mark).removesuffix(".0"), flagged, is_blank

    def cell(self, student, lesson):
        """Return the mark as grades.csv has it, and whether it is flagged."""
        mark, flagged, is_blank = self.mark(student, lesson)
        if is_blank and not self.is_overdue:
            return "not due", flagged
        return mark.replace("no work", "0"), flagged


def machine(term, wrong_share):
    manifest = term.manifest.read_text()

    class Terms(RuleBasedStateMachine):
        @initialize(
            system=st.sampled_from(["Canvas", "Blackboard"]),
            story=st.lists(hand_ins, min_size=2, max_size=8),
            year=st.sampled_from([PAST, 2031]),
        )
        def begin(self, system, story, year):
            shutil.rmtree("results", ignore_errors=True)
            self.year, self.manifest = year, manifest.replace("due = 2031", f"due = {year}")
            term.manifest.write_text(self.manifest)
            self.model, self.shown = Model(system, wrong_share, is_overdue=year == PAST), {}
            self.drops = {id: [] for id in SECTION}  # the number of each drop or return, and whether it was a drop
            self.story = [
                HandIn(student, files, day, system == "Canvas" and day > 4)
                for day, (student, files) in enumerate(story, 1)
            ]
            self.grade(0, ["L5.3"])

        @rule(moment=st.integers(0, 7), chosen=st.sampled_from([["L5.3"], ["L5.4"], list(MODULES)]))
        def grade(self, moment, chosen):
            """The download of any moment, in any order, any number of times. Canvas's has only the latest of each."""
            so_far = self.story[: moment % len(self.story) + 1]
            inside = list({each.student: each for each in so_far}.values()) if self.model.system == "Canvas" else so_far
            files = {self.name(each, id): text for each in inside for id, text in each.files.items()}
            said = term.grade(files, "--roster", "roster.csv", *(word for id in chosen for word in ("--lesson", id)))
            download, number = (set(inside), chosen), re.search(r"d.zip is import (\d+)", said)
            assert bool(number) == (download not in self.model.imports.values())
            if number:
                self.model.imports[number[1]] = download
            self.agree(said)

        @rule(choice=st.integers(0, 5))
        def undo_an_import(self, choice):
            imports = self.model.imports
            number = list(imports)[choice % len(imports)]
            if any("L5.3" in chosen for other, (_, chosen) in imports.items() if other != number):  # Something is left.
                del imports[number]
                self.agree(term.cli("undo", "import", number))

        @rule(choice=st.integers(0, 9))
        def undo_a_decision(self, choice):
            made = [(own, each) for own in (*self.model.decisions.values(), *self.drops.values()) for each in own]
            if made:
                own, decision = made[choice % len(made)]
                own.remove(decision)
                self.agree(term.cli("undo", "decision", decision[0]))

        @rule(student=students)
        def drop_or_bring_back(self, student):
            is_drop = student in self.model.present
            said = term.adjust(student, "--drop" if is_drop else "--bring-back")
            self.drops[student].append((decision_number(said), is_drop))
            self.agree(said)

        def name(self, each, lesson):
            if self.model.system == "Canvas":
                return f"s{'_LATE' * each.marked_late}_{each.student}_{each.day}{lesson[-1]}_{MODULES[lesson]}.py"
            return f"Lab_{each.student}_attempt_{self.year}-03-{each.day:02}-21-00-00_{MODULES[lesson]}.py"

        def decide(self, student, lesson, option, decision):
            if student.startswith("--section") and "11" not in self.model.present:
                return  # The section has nobody in it.
            said = term.adjust(student, "--lesson", lesson, *option)
            earlier = self.model.decisions.get((student, lesson), [])
            self.model.decisions[student, lesson] = [*earlier, (decision_number(said), *decision)] if decision else []
            self.agree(said)

        @rule(student=students, lesson=lessons, share=st.sampled_from([0, 0.5, 1]))
        def override(self, student, lesson, share):
            option = "--override", share * self.model.out_of(lesson)
            self.decide(student, lesson, option, ("override", share, self.model.latest_code(student, lesson)))

        @rule(student=anyone, lesson=lessons, points=st.sampled_from([0.5, 2]), above=st.booleans())
        def bonus(self, student, lesson, points, above):
            option = ["--bonus", points, *["--above-maximum"] * above]
            self.decide(student, lesson, option, ("bonus", student, points, above))

        @rule(student=anyone, lesson=lessons, excuse=st.booleans())
        def excuse_or_clear(self, student, lesson, excuse):
            self.decide(student, lesson, ["--excuse" if excuse else "--clear"], ("excuse",) if excuse else None)

        @precondition(lambda self: self.model.system == "Blackboard")
        @rule(student=anyone, lesson=lessons, days=st.integers(1, 3))
        def extend(self, student, lesson, days):
            self.decide(student, lesson, ["--extend", days], ("extend", days))

        @rule(
            points=st.sampled_from([3, 5, 8]),
            due=st.integers(1, 7),
            percent=st.sampled_from([10, 40]),
            best=st.booleans(),
            dropped=st.booleans(),
            then=st.sampled_from([["grade"], ["export", "csv"]]),
        )
        def change_the_course(self, points, due, percent, best, dropped, then):
            self.model.best, self.model.dropped = best, dropped
            self.model.points, self.model.due, self.model.percent = points, due, percent
            changed = self.manifest.replace("project_qkv = 5", f"project_qkv = {points}").replace("03-04", f"03-0{due}")
            changed = changed.replace('"L5.4"', f'"L5.4"\ndropped = {str(dropped).lower()}')
            changed = f'count = "{"best" if best else "latest"}"\n{changed}'
            term.manifest.write_text(changed.replace("per_day = 10", f"per_day = {percent}"))
            self.agree(term.cli(*then))

        def agree(self, said):
            model = self.model
            model.present = {id for id, own in self.drops.items() if not (own and own[-1][1])}
            term.cli("export", "csv")
            table = rows(Path("results"))
            assert Path("results/export.csv").read_text() == Path("results/grades.csv").read_text()
            decided = {id for id, lesson in product(SECTION, MODULES) if model.mark(id, lesson)[0] != "no work"}
            assert set(table) == ({student for student, _ in model.known} | decided) & model.present
            self.shown = {key: mark for key, mark in self.shown.items() if key[0] in table and key[1] in model.graded}
            for student, row in table.items():
                assert row.keys() & MODULES.keys() == model.columns()
                for lesson in model.columns():
                    about = [flag for flag in row["flags"].split(" | ") if flag.startswith((lesson, "All lessons"))]
                    assert (row[lesson], bool(about)) == model.cell(student, lesson)
                for lesson in model.graded:
                    self.require_listed(said, student, lesson)
                if row["score"] and "may pass the maximum" not in row["adjustments"]:
                    assert float(row["score"]) <= float(row["max_score"])

        def require_listed(self, said, student, lesson):
            now = "removed" if self.model.dropped and lesson == "L5.4" else self.model.mark(student, lesson)[0]
            before, self.shown[student, lesson] = self.shown.get((student, lesson), now), now
            if before != now and {before, now} != {"removed", "no work"}:
                moves = said.partition("Marks that moved")[2].splitlines()
                assert any(line.startswith(f"  {student}") and f"{lesson} {before} → {now}" in line for line in moves)

    return Terms


def test_the_marks_always_agree_with_the_model(term):
    term.grade({"sample/l5_3_qkv.py": WRONG})
    checks = term.students()["sample"]["lessons"]["L5.3"]["checks"]
    Path("roster.csv").write_text("\n".join(["ID,Section", *map(",".join, SECTION.items())]))
    run_state_machine_as_test(
        machine(term, sum(check["score"] for check in checks) / 5),
        settings=settings(
            max_examples=LONG_RUN or 10,
            stateful_step_count=16,
            derandomize=not LONG_RUN,
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
