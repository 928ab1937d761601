"""Decisions for many, bonuses and dropped lessons. tests/test_whole_terms.py plays them in combination."""

import itertools
import os
from pathlib import Path

import pytest
from helpers import REFERENCE, write_files
from terms import FILE, RIGHT, WRONG, blackboard, moodle

ROSTER = "Username,Name,Section\na,Al,Mon\nb,Bo,Tue and Mon\nc,Cy,Tue\nd,Di,Tue\n"
EXPORT = "Username,Lab [Total Pts: 5] |1\na,\nb,\nc,\nd,\n"


@pytest.fixture
def sections(term):
    Path("roster.csv").write_text(ROSTER)
    term.grade({blackboard(login, 6): RIGHT for login in "abc"}, "--roster", "roster.csv")
    return term


def test_a_sections_extension_holds_for_later_work_and_shortens_nobodys_own(sections):
    sections.adjust("c", "--extend", "2")
    assert "Tue (3 students): extended by 1 day" in sections.adjust("--section", "TUE", "--extend", "1")
    sections.grade({blackboard("d", 5): RIGHT})
    assert sections.marks() == {"a": "4", "b": "4.5", "c": "5", "d": "5"}
    assert "Still in force: L5.3: extended by 1 day" in sections.adjust("b", "--clear")
    sections.adjust("--section", "Tue", "--clear")
    assert sections.marks() == {"a": "4", "b": "4", "c": "5", "d": "4.5"}
    assert "It has: Mon; Tue" in sections.adjust("--section", "Wed", "--excuse", exits=2)


def test_an_excused_section_gets_no_zeros(sections):
    sections.adjust("--section", "Tue", "--excuse")
    assert sections.marks() == {"a": "4", "b": "EX", "c": "EX", "d": "EX"}
    assert sections.upload("blackboard", EXPORT, "--zeros")[1] == {'"a"': '"4"'}


def test_an_override_for_the_class_is_withdrawn_as_one(sections):
    sections.adjust("a", "--override", "1")
    sections.adjust("--all", "--override", "5")
    assert sections.marks() == dict.fromkeys("abcd", "5")
    sections.adjust("--all", "--clear")
    assert sections.marks().items() >= {"a": "1", "b": "4"}.items()


def test_a_bonus_for_a_section_is_not_lost_unseen_under_an_overridden_total(sections):
    sections.grade({blackboard("a", 4, "l5_4_similarity.py"): REFERENCE["l5_4_similarity"]}, "--lesson", "5.4")
    for student in "ac":
        sections.adjust(student, "--override", "10")
    sections.adjust("--section", "Tue", "--lesson", "5.3", "--bonus", "1")
    assert (sections.flags("a"), "adjusted after their total was overridden" in sections.flags("c")) == ("", True)


def test_a_time_for_the_class_is_only_for_work_that_has_none(term):
    term.grade({f"a_1_10_{FILE}": RIGHT, f"b_LATE_2_11_{FILE}": RIGHT})
    term.adjust("--all", "--submitted", "2031-03-05 09:00")
    assert term.marks() == {"1": "5", "2": "4.5"}


def test_a_bonus_passes_the_maximum_only_if_it_says_so_and_is_given_once(sections):
    for _ in range(2):
        sections.adjust("--all", "--bonus", "0.75", reason="another sample")
    sections.adjust("a", "--bonus", "+2")
    sections.adjust("b", "--bonus", "2", "--above-maximum")
    assert sections.marks() == {"a": "5", "b": "6.75", "c": "4.75"}
    said, marks = sections.upload("blackboard", EXPORT)
    assert marks['"b"'] == '"6.75"' and "b Bo has 6.75 with a bonus" in said
    assert "a bonus of 2, which may pass the maximum" in Path("results/feedback/b.html").read_text()
    assert "only adds" in sections.adjust("a", "--bonus", "-1", exits=2)


def test_an_export_names_a_student_who_has_neither_work_nor_a_row(term):
    Path("roster.csv").write_text("ID,Name\na,Al Sample\nlee,Lee Sample\n")
    term.grade({"a/" + FILE: RIGHT}, "--roster", "roster.csv")
    said, _ = term.upload("blackboard", "Username,Lab [Total Pts: 5] |1\na,\n")
    assert "lee Lee Sample: no submission, and no row in export.csv" in said


def test_moodle_gets_no_mark_that_it_would_skip(term):
    term.grade({moodle("Mara Quill", 7731): RIGHT})
    term.adjust("7731", "--bonus", "1", "--above-maximum")
    export = "Identifier,Grade,Maximum grade,Last modified (grade)\nParticipant 7731,,10.00,-\n"
    said, marks = term.upload("moodle-worksheet", export)
    assert marks == {"Participant 7731": "10"} and "has 12 with a bonus" in said


def test_a_dropped_lesson_counts_for_nobody_and_can_come_back(term):
    files = {f"a/{FILE}": WRONG, "a/l5_4_similarity.py": REFERENCE["l5_4_similarity"]}
    term.grade(files, "--lesson", "5.3", "--lesson", "5.4")
    term.edit('id = "L5.3"', 'id = "L5.3"\ndropped = true')
    assert "a: L5.3 0.6 → removed" in term.cli("export", "csv")
    assert [term.students()["a"][key] for key in ("score", "max_score")] == [9, 9]
    assert "L5.3 is dropped" in term.cli("export", "csv", "--lesson", "5.3", exits=2)
    term.edit("dropped = true", "")
    assert "a: L5.3 removed → 0.6" in term.cli("export", "csv")


def test_an_override_in_the_first_week_still_holds_in_the_second(term):
    term.grade({f"quillmara_1_10_{FILE}": WRONG})
    term.adjust("Mara Quill", "--override", "4")
    term.grade({"quillmara_1_20_l5_4_similarity.py": REFERENCE["l5_4_similarity"]}, "--lesson", "5.4")
    assert [term.students()["1"][key] for key in ("score", "flags")] == [13, []]


def test_under_best_an_attempt_that_could_not_be_read_may_be_the_best(term):
    term.edit('id = "L5.3"', 'id = "L5.3"\ncount = "best"')
    term.grade({blackboard("a", 1, "l5_3_qkv.pdf"): "%PDF", blackboard("a", 2): WRONG})
    assert term.marks() == {"a": "0.6!"}
    term.grade({blackboard("a", 3): RIGHT, blackboard("a", 4): WRONG})
    assert term.marks() == {"a": "5"}


def test_accepting_for_the_class_turns_no_unread_work_into_a_zero(term):
    term.grade({f"a_LATE_1_10_{FILE}": RIGHT, "b_2_11_l5_3_qkv.pdf": "%PDF"})
    term.adjust("--all", "--accept")
    assert term.marks() == {"1": "5", "2": "!"}


def test_bonuses_that_share_a_reason_count_once_and_a_replaced_one_is_not_listed(sections):
    for whom, points in [("--section=Mon", "0.25"), ("--section=Tue", "0.5"), ("a", "0.1"), ("a", "0.75")]:
        sections.adjust(whom, "--bonus", points)
    assert sections.marks() == {"a": "4.75", "b": "4.5", "c": "4.5"}
    assert "a bonus of 0.1" not in Path("results/grades.csv").read_text()


def test_a_folder_whose_work_is_reverted_counts_as_it_is_now(term):
    def graded(code, folder="clones", age=0):
        path = write_files(Path(folder), {f"ann/{FILE}": code, f"bob/{FILE}": RIGHT}) / "ann" / FILE
        for each in Path(folder).glob("*/*"):
            os.utime(each, (moment := next(moments) - age, moment))
        term.cli("grade", path.parents[1], "--course", "course", "--lesson", "5.3")
        return term.marks()["ann"].rstrip("!"), "not known which attempt" in term.flags("ann")

    moments = itertools.count(1_700_000_000)
    term.edit("due = ", "# due = ")
    right, wrong = ("5", False), ("0.6", False)
    assert [graded(each) for each in (RIGHT, WRONG, RIGHT, RIGHT, WRONG)] == [right, wrong, right, right, wrong]
    assert graded(RIGHT, "old/clones", age=100) == wrong  # An older copy changes nothing.
    assert graded(RIGHT, "renamed") == ("0.6", True)
