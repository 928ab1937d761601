"""Who is in a class: rosters and downloads, their previews, and undoing them and each decision."""

import re
from pathlib import Path

import pytest
from helpers import REFERENCE, rows, zipped
from terms import FILE, PAST, RIGHT, WRONG, blackboard, decision_number, moodle

from grader.cli.gradebooks import open_class
from grader.cli.options import Place
from grader.gradebook.models import Person

EXPORT = "Username,Lab [Total Pts: 5] |1\na,\nb,\nc,\n"
WEEK_2 = "l5_4_similarity.py", REFERENCE["l5_4_similarity"]


def take_roster(term, text, *options, exits=0):
    Path("roster.csv").write_text(text)
    return term.cli("grade", "--course", "course", "--roster", "roster.csv", *options, exits=exits)


def uploaded(term, *options):
    marks = term.upload("blackboard", EXPORT, "--lesson", "5.3", *options)[1]
    return {id.strip('"'): mark.strip('"') for id, mark in marks.items()}


def class_size(term):
    return int(re.search(r"(\d+) students", term.cli("class", "list"))[1])


def test_tuesdays_roster_adds_to_mondays(term):
    take_roster(term, "Username,Name,Section\na,Al,Mon\n")
    assert "who stay until you use adjust --drop (1):\n  a Al" in take_roster(term, "Username,Name,Section\nb,Bo,Tue\n")
    term.grade({blackboard(login, 4): RIGHT for login in "abc"})
    assert (uploaded(term), "No roster lists them" in term.flags("c")) == ({"a": "5", "b": "5"}, True)
    said = term.adjust("c", "--accept")
    assert uploaded(term) == {"a": "5", "b": "5", "c": "5"}
    term.cli("undo", "decision", decision_number(said.partition("also confirmed")[2]))
    term.cli("undo", "import", "2")
    assert term.marks() == {"a": "5", "b": "5!", "c": "5!"}


def test_namesakes_stay_apart_and_a_row_with_no_id_stops_the_roster(term):
    roster = "Student No.,Forename,Surname\n101,Ann,Lee\n102,Bo,Lee\n"
    assert "Line 4" in take_roster(term, f"{roster},Cy,Ash\n", exits=2)
    assert class_size(term) == 0
    take_roster(term, roster)
    term.grade({f"101/{FILE}": RIGHT, f"102/{FILE}": WRONG})
    table = rows(Path("results"))
    assert {id: (row["name"], row["score"]) for id, row in table.items()} == {
        "101": ("Ann Lee", "5"),
        "102": ("Bo Lee", "0.6"),
    }


def test_a_wrong_zip_leaves_nothing_behind_once_it_is_undone(term):
    term.grade({blackboard("a", 4): RIGHT})
    before = Path("results/grades.csv").read_text()
    said = term.grade({"syllabus/week-1.pdf": "%PDF", "slides/plots.py": "x = 1"}, "--lesson", "5.4")
    assert "is import 2" in said and term.marks().keys() == {"a", "slides", "syllabus"}
    assert "The class had 3 students, and has 1" in term.cli("undo", "import", "2")
    assert Path("results/grades.csv").read_text() == before
    assert [path.stem for path in Path("results/feedback").iterdir()] == ["a"]
    assert "No student is called" in term.adjust("slides", "--accept", exits=2)
    assert "undone already" in term.cli("undo", "import", "2", exits=2)


@pytest.mark.parametrize(
    ("second", "left"),
    [
        ({blackboard("b", 4): WRONG}, {"b": "0.6"}),
        ({blackboard("b", 4): WRONG, blackboard("c", 4): RIGHT}, {"b": "0.6", "c": "5"}),
    ],
    ids=["part of the first", "overlapping the first"],
)
def test_undoing_a_download_keeps_what_another_brought_and_it_can_be_taken_in_again(term, second, left):
    first = {blackboard("a", 6): RIGHT, blackboard("b", 4): WRONG}
    term.grade(first)
    term.adjust("a", "--extend", "1")
    term.grade(second)
    term.cli("undo", "import", "1")
    assert term.marks() == left
    term.grade(first)
    assert term.marks() == left | {"a": "4.5"}
    assert "is import" not in term.grade(first)
    term.cli("undo", "import", "2")
    assert term.marks() == {"a": "4.5", "b": "0.6"}


def test_a_preview_says_who_would_be_added_and_changes_nothing(term):
    term.grade({blackboard("a", 4): RIGHT})
    before = term.cli("history"), Path("results/grades.csv").read_text()
    Path("roster.csv").write_text("Username,Name,Section\na,Al,Mon\nb,Bo,Mon\n")
    said = term.grade({blackboard(login, 3): WRONG for login in "bc"}, "--roster", "roster.csv", "--preview")
    of_roster, of_download = said.split("d.zip: 2 attempts, 2 of them new.")
    assert "Would be added (1):\n  b Bo" in of_roster and "a: name becomes Al; section becomes Mon" in of_roster
    assert "Would be added (1):\n  c" in of_download
    term.cli("grade")
    assert (term.cli("history"), Path("results/grades.csv").read_text(), class_size(term)) == (*before, 1)


def test_a_dropped_student_leaves_the_means_and_uploads_until_they_are_brought_back(term):
    term.make_overdue()
    take_roster(term, "Username,Name\na,Al\nb,Bo\nc,Cy\n")
    files = {f"a/{FILE}": RIGHT, f"b/{FILE}": WRONG}
    term.grade(files)
    term.adjust("b", "--drop")
    said = term.grade(files | {f"b/{FILE}": f"{WRONG}\n"}, "--roster", "roster.csv")
    assert re.search(r"mean +5 ", said) and term.marks() == {"a": "5"}
    assert (uploaded(term, "--zeros"), class_size(term)) == ({"a": "5", "c": "0"}, 2)
    term.adjust("b", "--bring-back")
    assert uploaded(term, "--zeros") == {"a": "5", "b": "0.6", "c": "0"}


def test_a_corrected_id_keeps_the_work_and_frees_the_old_one(term):
    take_roster(term, "Username,Name\na,Al Ash\nb,Bo Tarn\n")
    first = {blackboard("a", 3): RIGHT}
    term.grade(first)
    assert "is in use" in term.adjust("a", "--rename", "B", exits=2)
    rename = decision_number(term.adjust("a", "--rename", "c"))
    assert term.marks() == {"c": "5"} and not Path("results/feedback/a.html").exists()
    take_roster(term, "Username,Name,Section\na,Al Ash,Mon\nb,Bo Tarn,Mon\n")  # It has not been corrected yet.
    assert class_size(term) == 2
    take_roster(term, "Username,Name\na,Di Ash\n")
    term.grade({blackboard("a", 4): WRONG})
    term.grade(first)
    assert (term.marks(), uploaded(term)) == ({"a": "0.6", "c": "5"}, {"a": "0.6", "c": "5"})
    assert "somebody else's now" in term.cli("undo", "decision", rename, exits=2)


def test_each_kind_of_decision_is_in_the_history_and_can_be_undone_alone(term):
    files = {
        blackboard("a", 6): RIGHT,
        blackboard("b", 4): f"import ctypes\n{RIGHT}",
        blackboard("a", 4, WEEK_2[0]): WEEK_2[1],
    }
    term.grade(files, "--lesson", "5.3", "--lesson", "5.4")
    term.adjust("a", "--lesson", "5.3", "--bonus", "0.25")
    before = Path("results/grades.csv").read_text()
    decisions = {
        "a --extend 1": "extended by 1 day",
        "a --submitted 2031-03-04T12:00 --lesson 5.3": "handed in at 2031-03-04 12:00",
        "a --override 2 --lesson 5.3": "mark set to 2 of 5",
        "a --override 2": "total set to 2 of 14",
        "b --accept": "mark accepted",
        "a --excuse": "excused",
        "a --match ann": "known as ann",
        "b --same-as a": "the same person as a",
        "a --rename ann": "id corrected to ann",
        "a --drop": "dropped from the class",
        "--all --bonus 0.5 --lesson 5.3": "a bonus of 0.5",
        "--all --override 1 --lesson 5.3": "mark set to 1 of 5",
    }
    for arguments, words in decisions.items():
        number = decision_number(term.adjust(*arguments.split()))
        assert Path("results/grades.csv").read_text() != before, arguments
        term.cli("undo", "decision", number)
        assert Path("results/grades.csv").read_text() == before, arguments
        assert re.search(rf"decision {number} .*{words}.*\(undone\)", term.cli("history"))
    assert "undone already" in term.cli("undo", "decision", number, exits=2)
    term.adjust("a", "--drop")
    term.cli("undo", "decision", decision_number(term.adjust("a", "--bring-back")))
    assert term.marks().keys() == {"b"}


def test_two_moodle_assignments_each_go_to_their_own_worksheet(term):
    def upload(lesson, people):
        header = "Identifier,Full name,Grade,Maximum grade,Last modified (grade)\n"
        worksheet = header + "".join(f"Participant {number},{name},,10,-\n" for number, name in people.items())
        marks = term.upload("moodle-worksheet", worksheet, "--lesson", lesson)[1]
        return {people[int(id.split()[1])]: mark for id, mark in marks.items()}

    first, second = {1: "Al Ash", 2: "Bo Tarn", 3: "Cy Elm"}, {3: "Al Ash", 1: "Bo Tarn", 2: "Cy Elm"}
    term.grade({moodle(name, number): RIGHT if number == 1 else WRONG for number, name in first.items()})
    half = "def dot_scores(q, k):\n    return q @ k.mT\n"
    term.grade({moodle("Al Ash", 3, WEEK_2[0]): half, moodle("Bo Tarn", 1, WEEK_2[0]): WEEK_2[1]}, "--lesson", "5.4")
    term.adjust("Cy Elm", "--lesson", "5.4", "--override", "4.5")
    assert class_size(term) == 3
    assert upload("5.3", first) == {"Al Ash": "10", "Bo Tarn": "1.2", "Cy Elm": "1.2"}
    assert upload("5.4", second) == {"Al Ash": "4.44", "Bo Tarn": "10", "Cy Elm": "5"}


def test_work_is_not_joined_by_a_name_to_a_student_who_can_sign_in(term):
    take_roster(term, "Username,Name\na,Al Ash\nb,Bo Tarn\n")
    with open_class(Place(Path("results"))) as book:
        book.students().filter(username="a").update(person=Person.objects.create(login="a"))
    term.grade({moodle("Al Ash", 1): RIGHT, moodle("Bo Tarn", 2): RIGHT})
    assert (term.marks(), "who can sign in" in term.flags("1")) == ({"1": "5!", "b": "5"}, True)


def test_a_decision_for_the_class_holds_for_a_student_who_first_appears_in_a_later_week(term):
    term.grade({blackboard("a", 4): RIGHT})
    term.adjust("--all", "--excuse")
    term.grade({"new.zip": zipped(dict([WEEK_2]))}, "--lesson", "5.4")
    assert term.marks() == {"a": "EX", "new": "EX"}


def test_confirming_a_late_joiner_makes_no_zero_of_a_lesson_that_they_missed(term):
    term.make_overdue()
    Path("roster.csv").write_text("Username,Name\nann,Sample Ann\n")
    term.grade({blackboard("ann", 3, year=PAST): RIGHT}, "--roster", "roster.csv")
    later = {blackboard("fay", 3, "l5_4_similarity.py", PAST): REFERENCE["l5_4_similarity"]}
    term.grade(later, "--lesson", "5.4")
    assert "It covers L5.4." in term.adjust("fay", "--accept")
    export = "Last Name,First Name,Username,Lab [Total Pts: 5 Score] |1\nAnn,Sample,ann,\nFay,Sample,fay,\n"
    assert term.upload("blackboard", export, "--lesson", "5.3")[1] == {'"Ann"': '"5"'}


CANVAS_ROSTER = (
    'Student,ID,SIS User ID,SIS Login ID,Section\n"Ash, Al",101,00501,aash,Mon\n"Fox, Fay",106,00506,ffox,Mon\n'
)


@pytest.mark.parametrize("roster", [CANVAS_ROSTER, "ID,Name\n101,Al Ash\n106,Fay Fox\n"], ids=["Canvas", "plain"])
def test_work_under_a_corrected_id_is_still_theirs_and_an_undone_roster_finds_them_again(term, roster):
    take_roster(term, roster)
    term.adjust("106", "--rename", "ffox")
    term.grade({f"foxfay_106_5001_{FILE}": RIGHT})
    assert (term.marks()["ffox"], class_size(term)) == ("5", 2)
    term.cli("undo", "import", "1")
    take_roster(term, roster)
    assert (term.marks()["ffox"], class_size(term)) == ("5", 2)


def test_a_decision_about_a_student_with_no_work_is_listed_and_hides_nothing(term):
    term.grade({blackboard("a", 4): RIGHT, blackboard("b", 4, WEEK_2[0]): WEEK_2[1]})
    assert "L5.3 no work → no work but a bonus of 1" in term.adjust("b", "--lesson", "5.3", "--bonus", "1")
    term.make_overdue()
    term.cli("export", "csv")
    assert (rows(Path("results"))["b"]["L5.3"], rows(Path("results"))["b"]["missing"]) == ("1", "L5.3 L5.4")
