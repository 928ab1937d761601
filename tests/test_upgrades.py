"""Gradebooks that earlier releases wrote. format_1/make.py and format_2/story.py say what is in them."""

import csv
import json
import lzma
import shutil
import sqlite3
import stat
import subprocess
import sys
import zlib
from contextlib import closing
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

import psycopg
import pytest
from django.apps import apps
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.utils import timezone
from format_2.loading import BOOK, OldTerm, results
from helpers import ROOT, attnlab, rows, write_files, zipped
from serving import Server
from terms import FILE, RIGHT

from grader.gradebook import adjustments, attempt_files, grade_cache, models
from grader.gradebook.imports.downloads import apply_download, plan_download
from grader.gradebook.packing import pack
from grader.gradebook.people import add_person
from grader.platforms.systems import read_download
from grader.server.lti import models as lti
from grader.server.lti.owed import bring_up_to_date
from grader.server.models import Draft, Link, Progress, Token

FORMAT_1, KEPT = ROOT / "tests/format_1", Path("results/gradebook-format-2.sqlite")
# The marks on which the old rules and the new disagree.
MOVED = {("lee", "L5.4"): (3.6, 5.34), ("max", "L5.4"): (7.2, 9), ("nia", "L5.3"): (3.25, 4.25)}
MADE = "2100-01-01T00:00:00Z"  # for a decision that comes after all the others


@pytest.fixture(params=["sqlite", "postgres"])
def old(request, cli):
    return OldTerm(request.getfixturevalue("postgres") if request.param == "postgres" else None)


@pytest.fixture
def old_file(cli):
    return OldTerm()


def marks(entries):
    """Return the required lessons' marks in some answers of the API, by student and lesson."""
    return {
        (id, lesson): (entry["lessons"][lesson]["score"], entry["lessons"][lesson]["excused"])
        for id, entry in entries.items()
        for lesson in ("L5.3", "L5.4")
    }


def old_answers(old, view):
    return {each["id"]: each[view] for each in old.expected["students"].values() if each[view]}


def released_moves(old, book):
    before, now = marks(old_answers(old, "own")), marks(results(book, released=True))
    return {place: (before[place][0], now[place][0]) for place in before if now[place] != before[place]}


def unpacked(old, table, condition):
    return json.loads(zlib.decompress(old.sql(f"SELECT record FROM gradebook_{table} WHERE {condition}")[0][0]))


def decide(old, student, kind, **fields):
    """Add a decision as format 2 stored it."""
    account = unpacked(old, "student", f"id = '{student}'")["accounts"][0]
    record = pack({"kind": kind, "reason": "A sample.", "made": MADE, **fields})
    old.sql("INSERT INTO gradebook_decision (account_id, record) VALUES (?, ?)", account, record)


def test_format_2_opens_with_everything_in_it(old, monkeypatch):
    monkeypatch.setattr(DatabaseWrapper.features_class, "can_return_columns_from_insert", False)  # as in SQLite 3.34
    with old.opened() as book:
        assert (book.id, grade_cache.stale_grades(book)) == ("attention", [])
        assert not book.submissions().exclude(to_do=models.Submission.DONE).exists()
        check_marks(old, book)
        check_attempts(old, book)
        check_decisions(old, book)
        check_members(old, book)
        check_lti(old, book)
        assert add_person(book, "newcomer", "student").pk > len(old.ids)  # PostgreSQL's sequences have been reset.
    with closing(sqlite3.connect(KEPT)) as kept:
        counts = {name: n for name, n in old.expected["counts"].items() if not name.startswith(("auth", "django"))}
        assert {name: kept.execute(f"SELECT count(*) FROM {name}").fetchone()[0] for name in counts} == counts


def check_marks(old, book):
    assert released_moves(old, book) == {}
    staff, before = results(book, released=False), old_answers(old, "staff")
    assert marks(staff) == marks(before) | {place: (new, False) for place, (_, new) in MOVED.items()}
    assert {id: each["score"] for id, each in staff.items() if id not in ("lee", "max", "nia")} == {
        id: each["score"] for id, each in before.items() if id not in ("lee", "max", "nia")
    }

    def state(entry):
        lessons = [(len(each["flags"]), each["awaiting"], each["overridden"]) for each in entry["lessons"].values()]
        return entry["name"], len(entry["flags"]), lessons[:2]

    assert {id: state(each) for id, each in staff.items()} == {id: state(each) for id, each in before.items()}
    assert staff[old.ids["tam"]]["lessons"]["capstone"]["score"] == 3
    assert [id for id, each in book.assignments.items() if each.released] == ["L5.3", "L5.4"]
    assert (book.is_open("capstone"), str(book.policy("L5.4").opens)) == (False, "2025-10-21 09:00:00-04:00")
    unlisted = models.Change.objects.filter(id__gt=book.row.changes_listed)
    assert sorted(f"{each.enrolment.username} {each.what}" for each in unlisted) == [
        f"{id} {lesson} {was} → {now}" for (id, lesson), (was, now) in MOVED.items()
    ]
    assert models.Change.objects.count() == old.expected["counts"]["gradebook_move"] + len(MOVED)


def check_attempts(old, book):
    stored = attempt_files.files_of(list(models.Attempt.objects.values_list("id", flat=True)))
    assert {
        str(number): {str(file.path): sha256(file.read()).hexdigest() for file in files.handed_in}
        for number, files in stored.items()
    } == old.expected["attempts"]
    for receipt in old.expected["handed_in"]:
        own = book.submissions().get(attempt=receipt["receipt"])
        assert (own.enrolment.username, own.assignment.lesson) == (receipt["student"], receipt["lesson"])
    assert book.row.revision > max(models.Attempt.objects.values_list("arrival", flat=True))


def check_decisions(old, book):
    stored = [each["record"] for name in ("decision", "entry") for each in old.expected["rows"][f"gradebook_{name}"]]
    made = {(each["made"], each["kind"]) for each in stored if each.get("kind") not in (None, "mark", "clear")}
    kinds = models.Adjustment.objects.exclude(author="").order_by("id").values_list("kind", flat=True)
    assert [kind.replace("total", "override") for kind in kinds] == [kind for _, kind in sorted(made)]
    cleared = models.AdjustmentTarget.objects.exclude(withdrawn=None).order_by("id")
    assert list(cleared.values_list("enrolment__username", "adjustment__kind", "withdrawn_by")) == [
        (old.ids["tam"], "override", "sample-teacher"),
        (None, "bonus", "sample-teacher"),
    ]
    comments = models.LineComment.objects.order_by("id")
    assert [(each.text, bool(each.withdrawn)) for each in comments] == [
        ("This comment is withdrawn.", True),
        ("This comment stays.", False),
    ]
    answered, waiting = models.RegradeRequest.objects.order_by("id")
    assert (answered.reply, waiting.reply) == ("So they are. One more point.", None)
    assert [waiting.attempt_id] == old.expected["students"]["vic"]["receipts"]["L5.3"]


def check_members(old, book):
    for who, member in old.expected["members"].items():
        place = book.enrolments().get(username=member["login"])
        token = Token.objects.filter(digest=sha256(member["token"].encode()).hexdigest()).first()
        assert (place.role, token and token.person_id) == (
            member["role"],
            place.person_id if member["active"] else None,
        )
        assert place.status == ("dropped" if who == "sample-leaver" else "active")
        assert (place.person_id is None) == (who == "fay")
        drafts = {
            each.name: (each.text, each.revision, [x.text for x in each.snapshot_set.order_by("-id")])
            for each in Draft.objects.filter(enrolment=place)
        }
        assert drafts == {
            name: (each["text"], each["revision"], [x["text"] for x in each["versions"]])
            for name, each in member["drafts"].items()
        }
    assert [each.enrolment.username for each in Link.objects.all()] == [old.ids["gil"]]
    sessions = {each["cookies"].get("sessionid") for each in old.expected["members"].values() if each["active"]}
    assert sessions - set(apps.get_model("sessions.Session").objects.values_list("pk", flat=True)) == {
        None
    }  # Gil has never signed in.
    stuck = Progress.objects.get(lesson="L5.4")
    assert (stuck.enrolment.username, [function for function, _ in stuck.mistakes]) == ("4821", ["cosine_scores"])


def check_lti(old, book):
    before = old.expected["rows"]
    assert list(lti.Platform.objects.values_list("issuer", "classes")) == [(old.expected["lms"]["url"], book.id)]
    assert list(lti.LmsCourse.objects.order_by("id").values_list("approved", "klass")) == [
        (True, book.id),
        (False, None),
    ]
    students = lti.LmsUser.objects.filter(is_staff=False).values_list("subject", "enrolment__username")
    assert dict(students) == {f"sub-{who}": who for who in ("kit", "dot", "eli")}
    assert list(lti.Delivery.objects.order_by("id").values_list("user", "column__url", "wanted", "sent")) == [
        (each["enrolment_id"], before["lti_column"][each["column_id"] - 1]["url"], each["wanted"], each["sent"])
        for each in before["lti_delivery"]
    ]
    bring_up_to_date(book)
    assert sorted(lti.Delivery.objects.values_list("id", "wanted")) == [
        (each["id"], each["sent"]) for each in before["lti_delivery"]
    ]
    assert lti.Launch.objects.count() == old.expected["counts"]["lti_launch"]


def test_grading_moves_no_released_mark_until_staff_adopt(old, cli):
    said = cli("grade", "--device=cpu", *old.options)
    moves = MOVED | {(old.ids["yas"], "L5.4"): (4.56, 9)}  # Yas's L5.4 had followed a later L5.3.
    listed = said.partition("Released marks that would move (4):\n")[2].splitlines()[:4]
    assert {(line.split()[0], line.partition(": ")[2]) for line in listed} == {
        (id, f"{lesson} {was} → {now}") for (id, lesson), (was, now) in moves.items()
    }
    with old.opened() as book:
        assert released_moves(old, book) == {}
    cli("grade", "--device=cpu", "--adopt", *old.options)
    with old.opened() as book:
        assert (released_moves(old, book), grade_cache.stale_grades(book)) == (moves, [])
        flagged = {id for id, each in results(book, released=False).items() if each["flags"]}
        assert flagged == {old.ids["cy"], old.ids["ida"]}


def test_sign_ins_and_released_marks_work_on_the_server(old_file, tmp_path):
    old = old_file
    old.sql("UPDATE lti_lmscourse SET approved = 0")  # The sample's LMS is gone, so nothing may be sent to it.
    server = Server(tmp_path, tmp_path / "course", *old.options)
    members, expected = old.expected["members"], old_answers(old, "own")

    try:
        for who, id in old.ids.items():
            if id in expected:
                with server.visitor() as student:
                    student.token = members[who]["token"]
                    assert marks({id: student.api(f"students/{id}").json()}) == marks({id: expected[id]})
        for who in ("ann", "sample-colleague", "sample-lecturer", "fay", "sample-leaver"):
            with server.visitor() as browser:
                browser.cookies.update(members[who]["cookies"])
                assert (browser.get("/account").url.path == "/account") == members[who]["active"]
                browser.cookies.clear()
                browser.token = members[who]["token"]
                assert (
                    browser.api(f"students/{old.ids['fay' if who == 'fay' else 'ann']}").is_success
                    == members[who]["active"]
                )
        with server.visitor() as gil:
            assert gil.sign_in(members["gil"]["unused_link"]).api(f"students/{old.ids['gil']}").is_success
        with server.visitor() as uma:
            uma.get("/sign-in")
            uma.send_form("/sign-in", login=members["uma"]["login"], password=members["uma"]["password"])
            assert uma.get("/account").url.path == "/account"
    finally:
        server.stop()


def test_old_downloads_add_nothing_and_old_decisions_can_be_undone(old_file):
    def sizes():
        return [model.objects.count() for model in (models.Attempt, models.Submission, models.Enrolment, models.Change)]

    with old_file.opened() as book:
        before = sizes()
        canvas = attempt_files.files_of([2])[2].handed_in[0].read()
        moodle = models.Attempt.objects.get(submission__enrolment__username="71")
        in_moodle = attempt_files.files_of([moodle.pk])[moodle.pk].handed_in[0].read()
        for name, data in {
            f"samplebo_LATE_4802_9010_{FILE}": canvas,
            f"Lab_nia_attempt_2025-11-02-21-30-00_{FILE}": canvas,
            f"Sample Quin_71_assignsubmission_file/{FILE}": in_moodle,
        }.items():
            Path("again.zip").write_bytes(zipped({name: data}))
            with book.writing():
                plan = plan_download(book, read_download(Path("again.zip"), book.course), ["L5.3"])
                apply_download(book, plan, "a test")
            assert (len(plan.attempts), sizes()) == (1, before), name
        hal = old_file.ids["hal"]
        assert results(book, released=False)[hal]["lessons"]["L5.3"]["score"] == 5.25
        adjustments.withdraw(book, models.Adjustment.objects.get(kind="same").pk, "a test")
        now = results(book, released=False)
        assert [now[id]["lessons"]["L5.3"]["score"] for id in (hal, "by email")] == [0, 5.25]


def test_rarer_states_of_format_2(old_file):
    old, ids = old_file, old_file.ids
    # Cy's flag is accepted under its old wording, and Rae's new work is waiting for the grader.
    (flag,) = old.expected["students"]["cy"]["staff"]["lessons"]["L5.3"]["flags"]
    decide(old, ids["cy"], "accept", lesson="L5.3", saw=unpacked(old, "decision", "id = 3")["saw"], flags=[flag])
    old.sql(
        "UPDATE gradebook_version SET result = '' WHERE authorship_id IN (SELECT id FROM gradebook_authorship WHERE account_id = 53)"
    )
    # Nobody has said whose the stray file is, Oz is not on the roster, and Kit has a second sign-in.
    old.sql("DELETE FROM gradebook_decision WHERE id = 1")
    hal, oz, kit = (unpacked(old, "student", f"id = '{ids[who]}'") for who in ("hal", "oz", "kit"))
    old.sql(
        "UPDATE gradebook_student SET record = ? WHERE id = 'oz'",
        pack(oz | {"accounts": oz["accounts"][:1], "doubt": "no row fits them"}),
    )
    old.sql("UPDATE gradebook_account SET listed = 0 WHERE id = ?", oz["accounts"][1])
    member = (
        "INSERT INTO server_member (password, login, name, role, is_active, account_id) VALUES ('!', ?, '', ?, 1, ?)"
    )
    old.sql(member, "kit-again", "student", kit["accounts"][-1])
    old.sql(member, ids["hob"], "marker", None)  # Hob is no member, so a marker could take that id.
    old.sql("UPDATE gradebook_version SET lesson = 'deleted' WHERE lesson = 'capstone'")
    with old.opened() as book:
        flags = {id: " ".join(each["flags"]) for id, each in results(book, released=False).items() if each["flags"]}
        assert flags.keys() == {ids[who] for who in ("hal", "oz", "rae", "ida")}
        assert "whose it is must be checked" in flags[hal["id"]]
        assert ("No roster lists them" in flags["oz"], "not been graded" in flags[ids["rae"]]) == (True, True)
        assert book.submissions().get(to_do=models.Submission.GRADE).enrolment.username == ids["rae"]
        again = book.enrolments().get(person__login="kit-again")
        assert (again.joined_to.username, again.joined_to.person.login, again.joined_to.sections) == (
            "kit",
            "kit",
            ["Monday"],
        )
        assert book.enrolments().get(person__login=ids["hob"]).role == "marker"
        assert (book.students().count(), grade_cache.stale_grades(book)) == (len(ids), [])
        assert models.Submission.objects.filter(assignment__lesson="deleted").count() == 2


def test_an_extension_on_an_undated_lesson_keeps_its_released_penalty(old_file):
    manifest = Path("course/course.toml")
    due = "due = 2025-11-01 22:00:00\n"
    manifest.write_text(manifest.read_text().replace(due, "").replace('id = "L5.4"\n', f'id = "L5.4"\n{due}'))
    decide(old_file, "nia", "extend", lesson="L5.3", time="2025-11-02T12:00:00-05:00")
    with old_file.opened() as book:
        assert [results(book, released)["nia"]["lessons"]["L5.3"]["score"] for released in (True, False)] == [
            4.25,
            5.25,
        ]


def test_a_gradebook_that_was_never_served_opens(old, cli):
    tables = [name for name in old.expected["counts"] if name.startswith(("server", "lti", "django_session"))]
    for table in tables:
        old.sql(f"DROP TABLE {table} CASCADE" if old.url else f"DROP TABLE {table}")
    old.sql("DELETE FROM django_migrations WHERE app <> 'gradebook'")
    assert "now in format 3" in cli("export", "csv", *old.options)
    assert rows(Path("results"))[old.ids["ann"]]["score"] == "11.97"


def contents(old):
    if not old.url:
        return BOOK.read_bytes()
    tables = old.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1")
    return {name: old.sql(f"SELECT * FROM {name} ORDER BY 1") for (name,) in tables}


def assert_refused(old, cli, message, *options):
    before = contents(old)
    assert message in cli("export", "csv", *old.options, *options, exits=2)
    assert (contents(old) == before, KEPT.exists(), list(Path("results").glob(".new-*"))) == (True, False, [])


def test_the_wrong_course_and_damage_leave_it_as_it_was(old, cli):
    other = Path(shutil.copytree("course", "other"), "course.toml")
    other.write_text(other.read_text().replace('id = "attention"', 'id = "another"'))
    assert_refused(old, cli, "is for the course 'attention', not 'another'", "--course=other")
    Path("course").rename("moved")
    assert_refused(old, cli, "/srv/sample/course, which is gone")
    old.sql("UPDATE gradebook_move SET record = substr(record, 1, 20) WHERE id = 60")  # The last table to be read.
    assert_refused(old, cli, "It is damaged", "--course=moved")


def test_it_is_not_upgraded_under_a_running_server(old, cli):
    with closing(old.connect()) as server:
        if not old.url:
            server.execute("PRAGMA journal_mode = WAL")
        server.execute('SELECT "lti_lmscourse"."id" FROM "lti_lmscourse"').fetchall()
        said = attnlab("export", "csv", *old.options, cwd=Path.cwd()).stderr  # A file's locks belong to a process.
    assert ("older attnlab's server" in said, KEPT.exists()) == (True, False)


def test_what_a_killed_server_left_in_its_journal_is_kept(old_file):
    code = f"""import os, sqlite3
database = sqlite3.connect({str(BOOK)!r}, isolation_level=None)
database.execute("PRAGMA journal_mode = WAL")
database.execute("UPDATE server_draft SET text = 'The last save.'")
os._exit(0)"""
    BOOK.chmod(0o640)
    subprocess.run([sys.executable, "-c", code], check=True)
    assert Path(f"{BOOK}-wal").stat().st_size
    with old_file.opened():
        assert set(Draft.objects.values_list("text", flat=True)) == {"The last save."}
    files = {path.name: stat.S_IMODE(path.stat().st_mode) for path in Path("results").glob("gradebook*")}
    assert files == {BOOK.name: 0o640, KEPT.name: 0o640}
    with closing(sqlite3.connect(KEPT)) as kept:
        assert kept.execute("SELECT DISTINCT text FROM server_draft").fetchall() == [("The last save.",)]


def test_two_runs_at_once_upgrade_it_once_and_touch_no_other_table(old):
    old.sql("CREATE TABLE server_notes AS SELECT 'Not ours.' AS note")
    command = [sys.executable, "-m", "grader", "class", "list", *old.options]
    runs = [subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) for _ in range(2)]
    said = [run.communicate()[0] for run in runs]
    assert ([run.returncode for run in runs], "".join(said).count("now in format 3")) == ([0, 0], 1), said
    assert list(Path("results").glob("gradebook-*")) == [KEPT]
    with closing(psycopg.connect(old.url) if old.url else sqlite3.connect(KEPT)) as database:
        assert database.execute("SELECT note FROM server_notes").fetchall() == [("Not ours.",)]


@pytest.fixture
def first_release(term):
    data = lzma.decompress((FORMAT_1 / "gradebook.sqlite.xz").read_bytes())
    write_files(Path(), {BOOK: data})
    return data


def test_format_1_opens_with_every_attempt_decision_and_mark(term, first_release, monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2031, 4, 1, tzinfo=UTC))  # By then, absent work is missing.
    said = term.cli("export", "csv", "--course", "course")
    assert Path("results/gradebook-format-1.sqlite").read_bytes() == first_release
    with closing(sqlite3.connect("results/gradebook-format-1.sqlite")) as kept, closing(sqlite3.connect(BOOK)) as now:
        assert (
            kept.execute("SELECT number FROM work ORDER BY 1").fetchall()
            == now.execute("SELECT id FROM gradebook_attempt ORDER BY 1").fetchall()
        )
    before = {row["id"]: row for row in csv.DictReader((FORMAT_1 / "grades.csv").read_text().splitlines())}
    assert len(before) == 10
    # The one mark that moves is the one that a starter had wiped.
    assert "Marks that moved (1):\n  4822 Sample Bo: L5.3 0 → 5 (the upgrade changed the rules)\n" in said
    before["4822"] |= {"score": "14", "raw_score": "14", "L5.3": "5"}

    def facts(table):
        return {id: row | {"adjustments": row["adjustments"].count("a sample")} for id, row in table.items()}

    assert facts(rows(Path("results"))) == facts(before)
    assert "Marks that moved" not in term.cli("grade", "--course", "course")
    assert facts(rows(Path("results"))) == facts(before)


def test_the_term_goes_on_after_format_1(term, first_release):
    near_miss = RIGHT.replace("x @ w_k", "x @ w_q")  # As the old gradebook has it. A regrade raises it from 0.6.
    term.grade({f"ann_4821_9001_{FILE}": near_miss, f"cy_LATE_4823_9003_{FILE}": RIGHT, f"hal_4828_9200_{FILE}": RIGHT})
    marks = term.marks()
    assert (marks["4821"], marks["4823"], marks["4828"]) == ("1.68!", "4.5", "2.5!")
    term.grade({f"ann_4821_9101_{FILE}": RIGHT})
    assert (term.marks()["4821"], len(marks)) == ("5", 10)


def test_damage_in_format_1_leaves_it_as_it_was(term, first_release):
    with closing(sqlite3.connect(BOOK)) as database, database:
        database.execute("UPDATE work SET work = '{' WHERE number = 3")
    damaged = BOOK.read_bytes()
    assert "It is damaged" in term.cli("export", "csv", "--course", "course", exits=2)
    assert BOOK.read_bytes() == damaged
