"""The right person, at the right time."""

from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from helpers import COURSE, write_files, zipped
from terms import FILE, RIGHT, WRONG, blackboard, moodle

from grader.intake.stamps import read_stamp
from grader.platforms.systems import read_download

WORKSHEET = "Identifier,Full name,Grade,Maximum grade,Last modified (grade)\n"


def worksheet(people):
    return WORKSHEET + "".join(f"Participant {number},{name},,5,-\n" for number, name in people.items())


def gradescope(*submitters):
    metadata = "".join(
        f"submission_{n}:\n  :submitters:\n  - :name: {name}\n    :sid: '{sid}'\n    :email: {name}@example.org\n"
        f"  :created_at: 2031-03-01 12:00:00.000000000 Z\n"
        for n, (name, sid, _) in enumerate(submitters)
    )
    files = {f"submission_{n}/{FILE}": source for n, (_, _, source) in enumerate(submitters)}
    return files | {"submission_metadata.yml": metadata}


@pytest.mark.parametrize(
    ("name", "student", "late", "file"),
    [
        ("quillmara_4821_900001_qkv_late_03_05_final.py", "4821", False, "qkv_late_03_05_final.py"),
        ("quillmara_4821_900001_x_LATE_12345_67890_a.py", "4821", False, "x_LATE_12345_67890_a.py"),
        ("quillmara_42_900001_2031_03_qkv.py", "42", False, "2031_03_qkv.py"),
        ("team_2_LATE_7_8_a.py", "7", True, "a.py"),
        ("quillmara_late_4821_900001_a.py", "4821", True, "a.py"),
        ("_4821_900001_Makefile", "4821", False, "Makefile"),
        ("anon_Xy7Qz_text.html", "Xy7Qz", False, "text.html"),
        ("51234-880417 - N0123456 - Mara Quill- 4 March, 2031 907 PM - a - 2031 1.py", "51234", False, "a - 2031 1.py"),
        ("51234-880417 - Mara Quill - N2031456 - 2031-03-04 2107 - a.py", "51234", False, "a.py"),
        (
            "Lab_5_a_lee_attempt_2031-03-04-21-00-00_x_2031-03-04-21-00-00_a.py",
            "a_lee",
            False,
            "x_2031-03-04-21-00-00_a.py",
        ),
        ("bob.py.txt", "bob", False, "bob.py.txt"),
    ],
)
def test_a_name_is_read_from_its_start(tmp_path, name, student, late, file):
    (attempt,) = read_download(write_files(tmp_path, {name: RIGHT}), COURSE).attempts
    assert (attempt.authors[0].id, attempt.marked_late, str(attempt.files[0].path)) == (student, late, file)


def test_a_year_in_peoples_own_names_is_no_canvas_id(term):
    term.grade({"ann_2031_3_hw.py": RIGHT, "bo_2031_3_hw.py": WRONG})
    assert term.marks() == {"ann_2031_3_hw": "5", "bo_2031_3_hw": "0.6"}


def test_no_file_is_dropped_without_a_word(term):
    said = term.grade({f"ann/{FILE}": RIGHT, "bob.py.txt": RIGHT, "cy.txt": RIGHT, "di.html": "", "list.csv": ""})
    assert (term.marks(), "not graded (2)\n  di.html\n  list.csv" in said) == (
        dict.fromkeys(["ann", "bob", "cy"], "5"),
        True,
    )


def test_a_stray_file_waits_for_its_owner(term):
    canvas = {f"a_4821_9001_{FILE}": WRONG, f"b_4822_9002_{FILE}": WRONG}
    term.grade(canvas)
    term.grade(canvas | {"by email.py": RIGHT})
    assert "whose it is" in term.flags("by email")
    assert "4821 a: L5.3 0.6 → 5" in term.adjust("by email", "--same-as", "4821")
    term.grade(canvas | {"by email.py": WRONG})
    assert term.marks() == {"4821": "5", "4822": "0.6", "by email-stray": "0.6!"}


@pytest.mark.parametrize("title", ["Lab", "Lab_5", "My_Lab 5"])
def test_blackboard_logins_that_end_alike(term, title):
    files = {blackboard("a_lee", 4): RIGHT, blackboard("b_lee", 4): WRONG}
    term.grade({name.replace("Lab", title): source for name, source in files.items()})
    assert term.marks() == {"a_lee": "5", "b_lee": "0.6"}


@pytest.mark.parametrize("sid", ["0", "N/A", "", "12345"])
def test_gradescope_students_with_one_number(term, sid):
    term.grade(gradescope(("ann", sid, RIGHT), ("bo", sid, WRONG), ("cy", "007", RIGHT)))
    assert term.marks() == {"007": "5", "ann@example.org": "5", "bo@example.org": "0.6"}


def test_they_stay_apart_in_separate_downloads(term):
    for submitter in (("ann", "12345", RIGHT), ("bo", "12345", WRONG)):
        term.grade(gradescope(submitter))
    assert term.marks() == {"12345": "5", "12345-gradescope": "0.6"}


def test_one_number_in_several_systems_is_several_people(term):
    term.grade({f"a_4821_9001_{FILE}": RIGHT})
    term.grade({moodle("Bo Tarn", 4821): WRONG})
    term.grade({f"4821-8 - Cy Ash - Mar 1, 2031 907 PM/{FILE}": WRONG})
    term.grade(gradescope(("di", "4821", WRONG)))
    others = dict.fromkeys(["4821-brightspace", "4821-gradescope", "4821-moodle"], "0.6")
    assert (term.marks(), term.upload()[1]) == ({"4821": "5"} | others, {"4821": "5"})
    term.grade({f"4821/{FILE}": WRONG, f"4821-moodle/{FILE}": RIGHT})
    assert term.marks() == {"4821": "5"} | others | {"4821-folders": "0.6!", "4821-moodle": "5"}


def test_a_key_that_means_the_same_joins_two_accounts_and_says_so(term):
    term.grade({blackboard("mq", 1): WRONG, blackboard("bt", 1): WRONG})
    assert "mq mara: also has the work of mq mara (Gradescope)" in term.grade(gradescope(("mara", "mq", RIGHT)))
    assert "bt: also has the work of bt (folders)" in term.grade({f"bt/{FILE}": RIGHT})
    assert set(term.marks()) == {"bt", "mq"}


def test_a_roster_joins_them_by_its_row_and_never_by_a_look_alike(term):
    Path("roster.csv").write_text(
        "Student,ID,SIS User ID,SIS Login ID,Section\nAnn A,4821,4822,ann,\nBo B,4822,4823,bo,\n"
    )
    term.grade({f"aann_4821_9001_{FILE}": WRONG, f"stranger_4823_9002_{FILE}": WRONG}, "--roster", "roster.csv")
    term.grade(gradescope(("ann", "4822", WRONG)))
    assert term.marks() == {"4821": "0.6", "4823": "0.6!"}


def test_moodle_names(term):
    people = {7731: "Mara OBrien", 7732: "Anne-Marie Quill", 7733: "Bo Tarn"}
    term.grade({moodle(name, number): RIGHT for number, name in people.items()})
    term.grade({moodle(name, number): RIGHT for number, name in (people | {7733: "Bo Larch"}).items()})
    export = worksheet(people | {7731: "Mara O'Brien"})
    assert list(term.upload("moodle-worksheet", export)[1].values()) == ["5"] * 3
    export = "Email address,First name,Last name\nmo@example.org,Mara,O\u2019Brien\nmq@example.org,Marie,Quill\n"
    assert term.upload("moodle", export)[1] == {"mo@example.org": "5"}


def test_moodle_numbered_anew_is_matched_by_name_and_one_odd_name_is_flagged(term):
    people = {7731: "Mara Quill", 7732: "Bo Tarn", 7733: "Cy Ash"}
    term.grade({moodle(name, number): RIGHT for number, name in people.items()})
    said = term.grade({moodle(name, number + 100): RIGHT for number, name in people.items()})
    assert (said.count("going by the name"), term.marks()) == (3, dict.fromkeys(["7731", "7732", "7733"], "5"))
    term.grade({moodle(name, number): WRONG for number, name in (people | {7733: "Di Elm"}).items()})
    assert term.marks() == {"7731": "0.6", "7732": "0.6", "7733": "5", "7733-moodle": "0.6!"}
    assert "was Cy Ash before" in term.flags("7733-moodle")


def test_moodle_under_blind_marking_and_after_it(term):
    term.grade({moodle("Participant", 7731): RIGHT})
    assert term.upload("moodle-worksheet", worksheet({7731: "Mara Quill"}))[1] == {"Participant 7731": "5"}
    term.grade({moodle("Mara Quill", 7731): RIGHT})
    assert term.students()["7731"]["name"] == "Mara Quill"


@pytest.mark.parametrize("group", ["Group 3", "Red-eyed Owls"])
def test_moodles_older_group_folders(term, group):
    people = {7731: "Anne-Marie Quill", 7732: "Bo Tarn"}
    term.grade({moodle(f"{group}-{name}", number): RIGHT for number, name in people.items()})
    assert list(term.upload("moodle-worksheet", worksheet(people))[1].values()) == ["5", "5"]
    assert term.upload("moodle", "Username,Name\naq,Anne-Marie Quill\nbt,Bo Tarn\n")[1] == {"aq": "5", "bt": "5"}


def test_moodles_groups_column_and_groups_that_change(term):
    def roster(*groups):
        rows = [
            f'{name},X,{name}@example.org,"{group}"\n' for name, group in zip(["Ann", "Bo", "Cy"], groups, strict=True)
        ]
        Path("roster.csv").write_text("First name,Last name,Email address,Groups\n" + "".join(rows))
        return "--roster", "roster.csv"

    first = {moodle("Owls", 12): RIGHT}
    term.make_overdue()
    term.grade(first)
    term.grade(first, *roster("Lab A, Owls", "Owls", "Lab A"))
    export = worksheet({1: "Ann X", 2: "Bo X", 12: "Cy X"})
    assert term.upload("moodle-worksheet", export, "--lesson", "5.3")[1] == {"Participant 1": "5", "Participant 2": "5"}
    term.grade({moodle("Owls", 12): WRONG}, "--lesson", "5.4", *roster("Lab A", "Owls", "Owls"))
    term.grade(first)
    assert term.marks() == {"Ann@example.org": "5", "Bo@example.org": "5", "Cy@example.org": "0"}


def test_canvas_group_csv_gives_canvas_ids(term):
    Path("groups.csv").write_text(
        "name,canvas_user_id,user_id,login_id,sections,group_name,canvas_group_id,group_id\n"
        "Ann A,4821,900001,ann,A,Owls,7,\nBo B,4822,900002,bo,A,Owls,7,\n"
    )
    term.grade({f"owls_4821_9001_{FILE}": RIGHT}, "--roster", "groups.csv")
    assert term.upload()[1] == {"4821": "5", "4822": "5"}


def test_an_anonymous_download_says_why_it_has_no_upload(term):
    term.grade({f"anon_Xy7Qz_9001_{FILE}": RIGHT, "anon_Ab3Cd_text.html": "my answer"})
    said, marks = term.upload()
    assert (term.marks(), marks, said.count("was anonymous")) == ({"Ab3Cd": "!", "Xy7Qz": "5"}, {}, 2)
    term.adjust("Xy7Qz", "--match", "4821")
    assert term.upload()[1] == {"4821": "5"}


def test_brightspaces_flat_files_are_one_attempt(term):
    start = "51234-880417 - N0123456 - Mara Quill- 5 March, 2031 907 PM - "
    term.grade({start + FILE: "from utils import project_qkv", start + "utils.py": RIGHT})
    assert (term.marks(), term.students()["51234"]["name"]) == ({"51234": "4.5"}, "Mara Quill")


@pytest.mark.parametrize(
    "who", ["4821", "Mara O'Quill", "o'quill, mara", "MQ", "mq@example.org", "oquillmara", "4821 Mara O'Quill"]
)
def test_adjust_takes_whatever_the_reports_show(term, who):
    Path("roster.csv").write_text("ID,Name,Login,Email\n4821,Mara O'Quill,mq,mq@example.org\n")
    term.grade({f"oquillmara_4821_9001_{FILE}": WRONG}, "--roster", "roster.csv")
    assert "4821 Mara O'Quill: excused" in term.adjust(who, "--excuse")


@pytest.mark.parametrize(
    ("written", "zone", "moment"),
    [
        ("2031-03-04 21:07:55.123456 America/Los_Angeles", "Europe/Dublin", "2031-03-05 05:07Z"),
        ("2031-03-04 21:07:55.123456 CET", "America/New_York", "2031-03-04 20:07Z"),
        ("2031-07-04 21:07:55 CEST", "America/New_York", "2031-07-04 19:07Z"),
        ("2031-03-04 21:07:55 -0500", "Europe/Dublin", "2031-03-05 02:07Z"),
        ("2031-03-04 21:07:55 +08", "Europe/Dublin", "2031-03-04 13:07Z"),
        ("Tuesday, 4 March 2031 21:07:55 o'clock GMT+08:00", "Europe/Dublin", "2031-03-04 13:07Z"),
        ("Tuesday, March 4, 2031 9:07:55 PM EST", "Europe/Dublin", "2031-03-05 02:07Z"),
        ("Tuesday, March 4, 2031 9:07:55 PM CST", "America/Chicago", "2031-03-05 03:07Z"),
        ("Tuesday, March 4, 2031 9:07:55 PM SGT", "Asia/Singapore", "2031-03-04 13:07Z"),
        ("Sunday, November 2, 2031 1:30:00 AM CST", "America/Chicago", "2031-11-02 07:30Z"),
        ("Tuesday, March 4, 2031 9:07:55 PM CST", "Europe/Dublin", None),
        ("2031-03-04 21:07:55 Mars/Olympus", "Europe/Dublin", None),
        ("03/04/2031 21:07", "Europe/Dublin", None),
        ("", "Europe/Dublin", None),
    ],
)
def test_a_time_is_read_in_its_own_zone_or_not_at_all(written, zone, moment):
    found = read_stamp(written).moment(ZoneInfo(zone))
    assert (found and found.timestamp() // 60) == (moment and datetime.fromisoformat(moment).timestamp() // 60)


def test_nbgraders_times_under_a_policy(term):
    stamps = {"utc": "2031-03-05 02:00:00.000000", "west": "2031-03-04 20:00:00.0 America/Los_Angeles", "odd": "soon"}
    files = {f"submitted/{id}/lab/timestamp.txt": text for id, text in stamps.items()}
    term.grade(files | {f"submitted/{id}/lab/{FILE}": RIGHT for id in stamps})
    assert (term.marks(), "'soon', cannot be read" in term.flags("odd")) == (
        {"odd": "5!", "utc": "5", "west": "4.5"},
        True,
    )


@pytest.mark.parametrize(
    ("time", "mark"),
    [
        ("03-08 22:15", "5"),
        ("03-09 03:00Z", "5"),
        ("03-09 03:16Z", "4.5"),
        ("03-09 22:00", "4.5"),
        ("03-09 22:30", "4"),  # A day ends at the same clock time, although this one had 23 hours.
        ("04-01 12:00", "3.75"),
    ],
)
def test_grace_a_cap_and_a_change_of_the_clocks(term, time, mark):
    term.edit("2031-03-04", "2031-03-08")
    term.edit("per_day = 10", "per_day = 10, max_percent = 25, grace_minutes = 15")
    term.grade({"a.zip": zipped({FILE: RIGHT})})
    term.adjust("a", "--submitted", f"2031-{time}")
    assert term.marks() == {"a": mark}
