"""Layouts, limits, tables and dates."""

import io
import os
import zipfile
from datetime import datetime

import pytest
from helpers import COURSE, REFERENCE, students_in, write_files, zipped
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.course import Course
from grader.course.dates import parse_time
from grader.intake.downloads import read_folder
from grader.intake.roster_file import read_roster
from grader.platforms.systems import read_download
from grader.source import files
from grader.source.choosing import read_work
from grader.source.handed_out import handed_out

FILE, MODULE, LESSON = "l5_3_qkv.py", "l5_3_qkv", "L5.3"
ANSWER = REFERENCE[MODULE]
RECEIPT = """Name: Mara Quill (m_quill)
Assignment: Lab_5
Date Submitted: Tuesday, March 4, 2031 9:07:55 PM EST
Files:
\tOriginal filename: l5_3_qkv.py
\tFilename: Lab_5_m_quill_attempt_2031-03-04-21-00-00_x9f.py
"""
METADATA = "submission_9:\n  :submitters:\n  - :name: Mara Quill\n    :sid: 0012\n  :created_at: 2031-03-04 21:07:55.123456000 Z\n...\n"
LAYOUTS = {
    "Canvas": ({f"quillmara_4821_90417_{FILE}": ANSWER, "quillmara_4821_text.html": ""}, "4821", None),
    "Canvas anonymous": ({f"LATE_anon_Xy7Qz_90417_{FILE}": ANSWER}, "Xy7Qz", None),
    "Moodle": ({f"Mara Quill_7731_assignsubmission_file/sub/{FILE}": ANSWER}, "7731", None),
    "Moodle newer": ({f"Mara Quill_7731_assignsubmission_file_/{FILE}": ANSWER}, "7731", None),
    "Moodle flat": ({f"Mara Quill_7731_assignsubmission_file_{FILE}": ANSWER}, "7731", None),
    "Blackboard": (
        {
            "Lab_5_m_quill_attempt_2031-03-04-21-00-00.txt": RECEIPT,
            "Lab_5_m_quill_attempt_2031-03-04-21-00-00_x9f.py": ANSWER,
        },
        "m_quill",
        "21:07",
    ),
    "Brightspace": (
        {f"51234-880417 - Mara Quill-Tarn - Mar 4, 2031 907 PM/{FILE}": ANSWER, "index.html": ""},
        "51234",
        "21:07",
    ),
    "Brightspace flat": ({f"51234-880417 - Mara Quill - Mar 4, 2031 1207 AM - {FILE}": ANSWER}, "51234", "00:07"),
    "Gradescope": (
        {"assignment_3_export/submission_metadata.yml": METADATA, f"assignment_3_export/submission_9/{FILE}": ANSWER},
        "0012",
        "21:07",
    ),
    "nbgrader": (
        {f"submitted/mq/lab5/{FILE}": ANSWER, "submitted/mq/lab5/timestamp.txt": "2031-03-04 21:07:55.123456 UTC"},
        "mq",
        "21:07",
    ),
    "folder of clones": ({f"lab-submissions/lab-mq/exercises/{FILE}": ANSWER}, "lab-mq", None),
    "folder of zips": ({"mq.zip": zipped({FILE: ANSWER})}, "mq", None),
}


@pytest.mark.parametrize("unpacked", [False, True])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_is_recognised_zipped_or_not(tmp_path, layout, unpacked):
    content, student, time = LAYOUTS[layout]
    path = (
        write_files(tmp_path / "download", content)
        if unpacked
        else write_files(tmp_path, {"d.zip": zipped(content)}) / "d.zip"
    )
    download = read_download(path, COURSE)
    (attempt,) = download.attempts
    (author,), submission = attempt.authors, read_work("", attempt.files, COURSE)
    assert layout.split()[0] in download.kind
    assert (author.shown_as or author.id, submission.sources) == (student, {MODULE: ANSWER})
    assert (submission.about(LESSON).flags, attempt.flags, download.passed_over) == ([], [], [])
    assert (attempt.stamp and f"{attempt.stamp.time:%H:%M}") == time


def test_an_empty_folder_is_a_student_and_the_results_are_not(tmp_path):
    write_files(tmp_path, {f"a/{FILE}": ANSWER, "out/run1/grades.csv": ""})
    (tmp_path / "b").mkdir()
    students = students_in(tmp_path, ignored=tmp_path / "out" / "run1")
    assert [(id, submission.about(LESSON).flags) for id, submission in students] == [("a", []), ("b", [])]


def test_links_and_pipes_are_not_read(tmp_path):
    (tmp_path / FILE).symlink_to(COURSE.reference(COURSE.lesson(LESSON)))
    (tmp_path / "linked").symlink_to(COURSE.solutions)
    os.mkfifo(tmp_path / "l5_1_context.py")
    link, data = zipfile.ZipInfo("l5_2_scores.py"), io.BytesIO()
    link.external_attr = 0o120777 << 16
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr(link, str(COURSE.solutions / "l5_2_scores.py"))
    submission = read_folder(write_files(tmp_path, {"a.zip": data.getvalue()}), COURSE)
    assert submission.sources == {}
    assert all("link" in submission.about(lesson).flags[0] for lesson in ("L5.1", "L5.2", "L5.3"))


def nested(depth):
    return {"a.zip": zipped(nested(depth - 1))} if depth else {FILE: ANSWER}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: nested(4), "more than 3 deep"),
        (lambda: {"a.zip": zipped({f"{n}.png": "" for n in range(5001)})}, "more than 5000 files"),
        (lambda: {"a.zip": zipped({FILE: bytes(3 * 2**20)})}, "larger than 2 MB"),
        (lambda: {"a.zip": zipped({f"{n}.py": bytes(2**20) for n in range(9)})}, "more than 8 MB"),
        (lambda: {FILE: "#" * (2**20 + 1)}, "larger than 1024 kB"),
    ],
)
def test_past_a_limit_that_student_alone_is_refused(tmp_path, monkeypatch, content, words):
    monkeypatch.setattr(files, "MAX_FILE_MB", 2)
    monkeypatch.setattr(files, "MAX_STUDENT_MB", 8)
    write_files(tmp_path, {f"a/{name}": data for name, data in content().items()} | {f"b/{FILE}": ANSWER})
    (_, refused), (_, other) = students_in(tmp_path)
    assert (refused.sources, words in refused.about(LESSON).flags[0], other.sources) == ({}, True, {MODULE: ANSWER})


PIECES = [
    '{"cells": [',
    '{"source": ',
    '"%%writefile"',
    "null",
    "]}",
    "}",
    "\n",
    "def project_qkv(",
    "):",
    '"""',
    "%",
    "!",
    "    ",
    "\\",
    "@",
    "\xff",
    "class ",
]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12), st.sampled_from([FILE, "l5_3_qkv.ipynb", "l5_3_qkv.zip"]))
def test_a_file_named_for_a_lesson_is_taken_or_flagged_whatever_it_holds(tmp_path_factory, pieces, name):
    folder = write_files(tmp_path_factory.mktemp("any"), {name: "".join(pieces), "other.py": "".join(pieces[::-1])})
    submission = read_folder(folder, COURSE)
    assert MODULE in submission.sources or submission.about(LESSON).flags


CLEAN = 'ID,Name,Email\n007,"Quill, Zoë",zq@example.org\n'


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        "ID\tName\tEmail\r\n007\tQuill, Zoë\tzq@example.org\r\n".encode("utf-16"),
        "sep=;\nClass list, spring;;\n;;\n id ;NAME;E-mail\n\n007;Quill, Zoë;zq@example.org\n;;\n".encode(),
    ],
)
def test_a_roster_reads_the_same_however_it_was_saved(tmp_path, saved):
    write_files(tmp_path, {"clean.csv": CLEAN, "saved.csv": saved})
    assert read_roster(tmp_path / "saved.csv").people == read_roster(tmp_path / "clean.csv").people
    assert read_roster(tmp_path / "saved.csv").people[0].name == "Quill, Zoë"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("007,Zoë\n", "no header row"),
        (zipped({"a": ""}), "save it as CSV"),
        ("ID,Name\n6,Bo\n7,Quill, Zoë\n", "more cells"),
        ("ID,Name\n7,A\n7,B\n", "which line 3 gives to 'B'"),
    ],
)
def test_a_bad_roster_gets_its_cause(cli, tmp_path, content, words):
    write_files(tmp_path, {"roster.csv": content})
    assert words in cli("grade", "--roster", "roster.csv", exits=2)


@pytest.mark.parametrize(
    "text",
    ["2031-03-14 17:00", "2031/03/14T17:00:00", "14 March 2031, 5pm", "Mar 14, 2031 5:00 PM", "14.03.2031 17:00"],
)
def test_a_time_reads_the_same_however_it_is_spelt(text):
    assert parse_time(text) == datetime(2031, 3, 14, 17)


@pytest.mark.parametrize("text", ["03/04/2031", "Friday", "March 4", "2031-03-04 17:00 IST", "soon"])
def test_an_ambiguous_time_is_refused(text):
    with pytest.raises(ValueError, match="write it like"):
        parse_time(text)


def test_a_day_means_its_end():
    assert parse_time("2031-03-04") == datetime(2031, 3, 4, 23, 59, 59)


def test_nbgraders_other_assignments_are_no_attempts(tmp_path):
    files = {
        f"mq/attention/{FILE}": ANSWER,
        "mq/attention/timestamp.txt": "2031-03-04 17:00:00 UTC",
        "mq/ps4/problem1.py": "def embed(sentence):\n    return sentence",
        "mq/ps4/timestamp.txt": "2031-04-04 17:00:00 UTC",
    }
    download = read_download(write_files(tmp_path / "submitted", files), COURSE)
    assert ([each.label for each in download.attempts], "but not ps4" in download.kind) == (["attention"], True)


def test_the_servers_copies_of_a_course_share_what_was_handed_out():
    with_dates = Course(COURSE.root, COURSE.manifest.model_copy(update={"due": datetime(2031, 3, 4, 17)}))
    assert handed_out(COURSE) is handed_out(with_dates)
    assert handed_out(COURSE) is not handed_out(Course.load(COURSE.root))
