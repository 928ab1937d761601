"""For each LMS: from its download, with its own export, to the file that it imports."""

from pathlib import Path

import pytest
from helpers import REFERENCE, edited, zipped

FILE, ANSWER = "l5_3_qkv.py", REFERENCE["l5_3_qkv"]
(WRONG,) = edited("L5.3", "w_q\n    k = x @ w_k", "w_k\n    k = x @ w_q").values()  # Earns 0.6 of 5.
CANVAS = ["quillmara_4821_90417_", "tarnzoë_4822_90418_"]
MOODLE = ["Mara Quill_7731_assignsubmission_file/", "Zoë Tarn_7732_assignsubmission_file/"]


@pytest.fixture
def upload(cli):
    def make(prefixes, lms, export=None, *options, encoding="utf-8", exits=0):
        Path("download.zip").write_bytes(
            zipped({f"{p}{FILE}": source for p, source in zip(prefixes, [ANSWER, WRONG], strict=True)})
        )
        cli("grade", "download.zip", "--lesson", "L5.3")
        if export:
            Path("export.csv").write_text(export, encoding=encoding)
        shown = cli("export", lms, *(["--from", "export.csv"] if export else []), *options, exits=exits)
        return shown, None if exits else Path(f"results/{lms}-upload.csv").read_text(encoding=encoding).splitlines()

    return make


def test_canvas_needs_nothing_but_its_download(upload):
    assert upload(CANVAS, "canvas")[1] == [
        'Student,ID,Section,"L5.3 Queries, Keys, and Values"',
        "    Points Possible,,,5",
        "quillmara,4821,,5",
        "tarnzoë,4822,,0.6",
    ]


CANVAS_EXPORT = """Student;ID;SIS User ID;SIS Login ID;Section;Quiz (5511);Attention lab (5512);Current Score
;;;;;;Manual Posting;
    Points Possible;;;;;10,00;20,00;(read only)
Quill, Mara;4821;S0012345;mquill;A;7,50;;75,00
Tarn, Zoë;4822;S0012346;ztarn;A;N/A;3,00;15,00
Student, Test;4999;;ab12;A;;18,00;90,00
"""


def test_canvas_keeps_its_exports_form_and_scales_to_its_column(upload):
    shown, lines = upload(CANVAS, "canvas", CANVAS_EXPORT, "--column", "attention LAB", encoding="utf-8-sig")
    assert lines == [
        "Student;ID;SIS User ID;SIS Login ID;Section;Attention lab (5512)",
        "    Points Possible;;;;;20",
        "Quill, Mara;4821;S0012345;mquill;A;20",
        "Tarn, Zoë;4822;S0012346;ztarn;A;2,4",
    ]
    assert Path("results/canvas-upload.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    assert "4999 Student, Test: no submission" in shown


def test_a_column_is_never_guessed_nor_one_that_canvas_drops(upload):
    assert "Attention lab (5512)" in upload(CANVAS, "canvas", CANVAS_EXPORT, exits=2)[0]
    assert "silently drops" in upload(CANVAS, "canvas", None, "--column", "Final Score", exits=2)[0]


def test_unreadable_points_are_asked_for(upload):
    assert (
        "--points"
        in upload(CANVAS, "canvas", CANVAS_EXPORT.replace("20,00", "n/a"), "--column", "Attention lab", exits=2)[0]
    )


def test_moodle_worksheet(upload):
    export = (
        "Identifier,Full name,Status,Grade,Maximum Grade,Last modified (grade),Feedback comments\n"
        "Participant 7731,Mara Quill,Submitted,,100.00,-,Well done\n"
        "Participant 7732,Someone Else,Submitted,,100.00,-,\n"
    )
    shown, lines = upload(MOODLE, "moodle-worksheet", export, encoding="utf-8-sig")
    assert lines == ["Identifier,Full name,Last modified (grade),Grade", "Participant 7731,Mara Quill,-,100"]
    assert "someone of another name" in shown


def test_moodle_gradebook_matches_by_name_only_when_it_is_sure(upload, cli):
    export = (
        "First name,Last name,ID number,Email address,Assignment: Lab (Real)\n"
        "Mara,Quill,7732,mq@example.org,-\nZoë,Tarn,1,zt1@example.org,-\nZoë,Tarn,2,zt2@example.org,-\n"
    )
    shown, lines = upload(MOODLE, "moodle", export, "--column", "Lab")
    assert lines == ["First name,Last name,ID number,Email address,Lab", "Mara,Quill,7732,mq@example.org,5"]
    assert "7732 Zoë Tarn: several rows fit them" in shown
    assert "a 0 could go to one of them" in upload(MOODLE, "moodle", export, "--zeros", exits=2)[0]
    cli("adjust", "7732", "--match", "ZT2@example.org", "--reason", "asked her")
    assert upload(MOODLE, "moodle", export)[1][2:] == ["Zoë,Tarn,2,zt2@example.org,0.6"]


def test_blackboard(upload):
    header = '"Last Name"\t"First Name"\t"Username"\t"Attention lab [Total Pts: 20 Score] |604211"'
    export = f'{header}\t"Total [Total Pts: up to 20 Score] |1"\n"Quill"\t"Mara"\t"mquill"\t""\t""\n"Tarn"\t"Zoë"\t"ztarn"\t""\t""\n'
    prefixes = [f"Lab 5_{login}_attempt_2031-03-04-21-07-55_" for login in ("mquill", "ztarn")]
    lines = upload(prefixes, "blackboard", export, encoding="utf-16")[1]
    assert lines == [header, '"Quill"\t"Mara"\t"mquill"\t"20"', '"Tarn"\t"Zoë"\t"ztarn"\t"2.4"']


def test_brightspace(upload):
    item = "Attention lab Points Grade <Numeric MaxPoints:20>"
    export = f"OrgDefinedId,Username,Last Name,First Name,{item},End-of-Line Indicator\n#51235,#mquill,Quill,Mara,,#\n#S2,#ztarn,Tarn,Zoë,,#\n"
    prefixes = ["51234-880417 - Mara Quill - Mar 4, 2031 907 PM/", "51235-880417 - Zoë Tarn - Mar 4, 2031 908 PM/"]
    assert upload(prefixes, "brightspace", export)[1] == [
        f"OrgDefinedId,Username,{item},End-of-Line Indicator",
        "#51235,#mquill,20,#",
        "#S2,#ztarn,2.4,#",
    ]


@pytest.mark.parametrize("lms", ["canvas", "moodle", "moodle-worksheet", "blackboard", "brightspace"])
def test_without_the_needed_export_it_says_where_to_get_one(upload, lms):
    assert "Get it from" in upload(MOODLE, lms, exits=2)[0]


def test_an_excusal_is_ex_and_formulas_stay_text(upload, cli):
    upload(CANVAS, "canvas")
    cli("adjust", "4822", "--excuse", "--reason", "=cmd()")
    export = "Student,ID,Section\n=HYPERLINK(1),4821,@A\nTarn,4822,A\n"
    assert upload(CANVAS, "canvas", export)[1][2:] == ["'=HYPERLINK(1),4821,'@A,5", "Tarn,4822,A,EX"]
    cli("export", "csv")
    assert Path("results/export.csv").read_text() == Path("results/grades.csv").read_text()


def test_an_export_that_pandas_has_saved_and_a_column_that_is_not_in_it(upload):
    export = "Student,ID,Section,Lab (5512)\nPoints Possible,,,20.0\nQuill,4821.0,A,\nTarn,4822.0,A,\n"
    shown, lines = upload(CANVAS, "canvas", export, "--column", "Lab 1")
    assert lines[2:] == ["Quill,4821,A,5", "Tarn,4822,A,0.6"] and "has no such column" in shown
