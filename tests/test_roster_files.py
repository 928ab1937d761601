"""Rosters as registrars and LMSs write them. Everyone in them is a sample."""

import pytest
from helpers import zipped

from grader.errors import UserError
from grader.intake.records import ROSTER, Account, Key
from grader.intake.roster_file import read_roster
from grader.intake.tables import read_sheet

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Lab (5512)
,,,,,Manual Posting
    Points Possible,,,,,20
"Ann, Sample",4821,4822,ann,Mon and Tue,17.5
"Bo, Sample",4822,4823,bo,Tue,
"Student, Test",4999,,ab12,Mon and Tue,
"""


@pytest.fixture
def read(tmp_path):
    def read(content, meanings=None):
        (tmp_path / "class.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_roster(tmp_path / "class.csv", meanings)

    return read


def ids(roster):
    return [person.id for person in roster.people]


def keys(roster):
    return [[key.value for key in person.keys] for person in roster.people]


@pytest.mark.parametrize(
    "heading",
    [
        *("Student No.", "Student Number", "Student #", "STUDENT_NO", "Matric", "Matriculation number", "Reg No"),
        *("Roll No", "UID", "PID", "Candidate number", "E-mail"),
    ],
)
def test_namesakes_are_kept_apart_by_a_registrars_id(read, heading):
    roster = read(f"No.,{heading},Forename(s),Surname,Tutorial group\n1,007,Sample,Ash,T1\n2,07,Sample,Ash,T2\n")
    assert roster.meanings == ["ignored", "id", "first_name", "last_name", "section"]
    assert roster.people == [
        Account(ROSTER, "007", "Sample Ash", [Key("campus", "007")], sections=["T1"]),
        Account(ROSTER, "07", "Sample Ash", [Key("campus", "07")], sections=["T2"]),
    ]
    assert (roster.name, roster.bad_rows, roster.problem) == ("class.csv", [], "")


@pytest.mark.parametrize("counter", ["No.", "#"])
def test_neither_a_name_nor_a_row_count_becomes_an_id(read, counter):
    text = f"{counter},Given name(s),Family name\n1,Sample,Ash\n"
    assert (read(text).people, "no id column" in read(text).problem) == ([], True)
    assert "'Family name' of class.csv cannot be the id" in read(text, ["ignored", "first_name", "id"]).problem


def test_a_name_column_beside_a_surname_gives_the_whole_name_once(read):
    roster = read("ID,Name,Surname\n1,Sample,Ash\n2,Sample Elm,Elm\n")
    assert [person.name for person in roster.people] == ["Sample Ash", "Sample Elm"]


def test_a_canvas_export_gives_the_people_of_its_sheet_but_for_the_test_student(read, tmp_path):
    roster = read(CANVAS)
    assert roster.people == [person for person, _ in read_sheet(tmp_path / "class.csv").people()][:2]
    assert roster.people[0].keys == [Key("canvas", "4821"), Key("campus", "4822"), Key("campus", "ann")]
    assert (roster.bad_rows, [row[1] for row in roster.sample]) == ([], ["4821", "4822"])
    assert read(CANVAS, roster.meanings) == roster


def test_chosen_columns_keep_the_kind_that_their_headings_imply(read):
    ann = read(CANVAS, ["name", "other_id", "ignored", "id", "group", "ignored"]).people[0]
    assert ann == Account(ROSTER, "ann", "Ann, Sample", [Key("campus", "ann"), Key("canvas", "4821")], ["Mon and Tue"])
    worksheet = read("Identifier,Full name\nParticipant 7731,Sample Ann\n", ["id", "name"])
    assert worksheet.people[0].keys == [Key("moodle", "7731")]


def test_unknown_headings_are_offered_for_the_instructor_to_choose(read):
    text = "Liste, Sommer;;;\n\nKennung;Wer;Konto;Rolle\n" + "".join(f"{n};Sample {n};s{n};Student\n" for n in "1234")
    roster = read(text)
    assert (roster.header, roster.meanings) == (["Kennung", "Wer", "Konto", "Rolle"], ["ignored"] * 4)
    assert ([row[0] for row in roster.sample], "no id column" in roster.problem) == (["1", "2", "3"], True)
    chosen = read(text, ["id", "name", "other_id", "ignored"])
    assert (ids(chosen), chosen.people[0].keys) == (list("1234"), [Key("id", "1"), Key("campus", "s1")])
    assert "'Kennung' and 'Konto'" in read(text, ["id", "name", "id", "ignored"]).problem
    with pytest.raises(UserError, match="4 columns"):
        read(text, ["id"])
    with pytest.raises(UserError, match="cannot mean 'role'"):
        read(text, ["id", "name", "other_id", "role"])


def test_the_first_student_of_a_file_with_no_headings_is_not_lost_in_silence(read):
    roster = read("101,Sample Ann\n102,Sample Bo\n", ["id", "name"])
    (said,) = roster.bad_rows
    assert (ids(roster), said.startswith("Line 1 was read as the headings")) == (["102"], True)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (",Sample Bo,", "(Sample Bo) has no id"),
        (",Sample Bo,none", "has no id"),
        ("N/A,Sample Bo,bo@example.org", "placeholder"),
        ("0000,Sample Bo,", "placeholder"),
        ("1.23E+11,Sample Bo,bo@example.org", "rounded"),
        ('"1,23E+11",Sample Bo,', "rounded"),
        ("#REF!,Sample Bo,", "#REF!"),
        ("7" * 201 + ",Sample Bo,", "201 characters"),
        ("7\x077,Sample Bo,", "control character"),
        ("7,Bo, Sample,bo@example.org", "more cells"),
        ("Total,2,", "a total"),
        ("Printed on 4 March", "a note"),
    ],
)
def test_a_bad_row_is_reported_with_its_line_and_the_rest_are_read(read, row, cause):
    roster = read(f'Class list\nID,Name,Email\n1,"Sample\nAnn",\n\n{row}\n3,Sample Cy,\n')
    (said,) = roster.bad_rows
    assert (ids(roster), roster.problem) == (["1", "3"], "")
    assert said.startswith("Line 6 ") and cause in said


def test_the_rows_that_an_unclosed_quote_swallows_are_reported(read):
    roster = read('ID,Name\n1,"Ann, Sample\n2,Sample Bo\n3,"Cy, Sample"\n4,Sample Di\n')
    (said,) = roster.bad_rows
    assert ids(roster) == ["4"]
    assert said.startswith("Line 2 has a quote") and "line 4" in said


def test_an_id_with_two_names_is_given_to_neither(read):
    roster = read("Username,Name\nsa,Sample Ann\nSA,Sample Al\nsb,Sample Bo\n")
    assert ids(roster) == ["sb"]
    assert roster.bad_rows == [
        "Line 2 (Sample Ann) has the id 'sa', which line 3 gives to 'Sample Al'.",
        "Line 3 (Sample Al) has the id 'SA', which line 2 gives to 'Sample Ann'.",
    ]


def test_rows_that_repeat_a_person_are_merged(read):
    roster = read(
        "Username,Name,Email,Group,Lab\nsa,Sample Ann,a@example.org,Owls,Mon\nSA,SAMPLE ANN,,Larks,Mon\n"
        ",Sample Ann,a@example.org,,Tue\n,Sample Bo,b@example.org,,\n"
    )
    assert (keys(roster), roster.bad_rows) == ([["sa", "a@example.org"], ["b@example.org"]], [])
    assert (ids(roster), roster.people[0].groups) == (["sa", "b@example.org"], ["Owls", "Larks"])
    assert roster.people[0].sections == ["Mon", "Tue"]


def test_a_shared_or_mangled_key_belongs_to_nobody(read):
    roster = read(
        "ID,Name,SID,Email\n1,Sample Ann,55,home@example.org\n2,Sample Ann,56,HOME@example.org\n"
        "3,Sample Cy,1.2E+11,office@example.org\n,Sample Di,,office@example.org\n"
        "5,Sample Ed,,desk@example.org\nTBD,Sample Flo,,desk@example.org\n"
    )
    assert keys(roster) == [["1", "55"], ["2", "56"], ["3"], ["5"]]
    assert roster.bad_rows[0] == "Line 5 (Sample Di) has no id, and shares 'office@example.org' with someone else."


def test_a_roster_may_have_20000_people_and_must_have_one(read):
    text = "ID\n" + "".join(f"{number}\n" for number in range(1, 20_001))
    assert len(read(text).people) == 20_000
    too_many = read(text + "20001\n")
    assert (too_many.people, "at most 20,000" in too_many.problem) == ([], True)
    assert "lists nobody" in read("ID,Name\n").problem


@pytest.mark.parametrize(("content", "cause"), [(b"", "empty"), (b",,\n\n", "empty"), (zipped({"a": ""}), "as CSV")])
def test_a_file_that_is_no_table_is_refused(read, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content)
