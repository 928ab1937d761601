"""No released mark moves under a new version of the course, or of attnlab, before staff have seen that it would."""

from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

import pytest
from django.db import connection
from serving import until
from terms import FILE, RIGHT, blackboard

from grader.course import Course
from grader.gradebook import adjustments, adoption, assignments, grade_cache, models, regrades
from grader.gradebook.basis import Basis
from grader.gradebook.book import Gradebook
from grader.gradebook.course_versions import save_version, snapshot
from grader.gradebook.database import Location, connect
from grader.gradebook.evaluation import Plan, by_student
from grader.gradebook.grade_table import grades_of
from grader.gradebook.imports.undoing import undo_import
from grader.gradebook.packing import unpack
from grader.gradebook.reading import read_attempt
from grader.gradebook.rules.lateness import Lateness
from grader.gradebook.rules.records import Decision, SavedResult
from grader.server import backlog, course_watcher
from grader.storage import opening

RESULTS = Path("results")


@contextmanager
def opened():
    with connect(Location(RESULTS)):
        yield Gradebook(RESULTS, models.Class.objects.get())


def seen(book, login="ann"):
    return grades_of(book, book.enrolments().get(username=login).pk, released=True).score


def edited(book):
    return adoption.on_version(book, save_version(RESULTS, snapshot(Course.load(Path("course").resolve()))).digest)


def judges():
    return Mock(basis=lambda course: Basis(course, "cpu"), problem=lambda course: "")


def planned(book, submissions, **options):
    """Plan to grade a submission again, and return the step that saves its result."""
    result = unpack(submissions.get().evaluation.result.detail, SavedResult).result
    plan = Plan(book, Basis(book.written, "cpu"), again=True, **options)
    (items,) = by_student(book, submissions).values()
    readings = {x.attempt: read_attempt(x.files, book.course_as_set, x.lessons) for x in plan.to_read(items)}
    (job,) = plan.add(items, readings)
    return lambda: plan.save(job, {"L5.3": result}, None)


@pytest.fixture
def released(term):
    """Ann was a day late, and sees 4.5."""
    term.grade({blackboard("ann", 5): RIGHT, blackboard("bob", 3): RIGHT})
    with opened() as book:
        assignments.release(book, "L5.3", "head")
    return term


def test_each_upgrade_holds_the_released_marks_once_until_it_is_adopted(released, monkeypatch):
    with opened() as book:
        ann = book.students().get(username="ann").pk
        for times in (2, 3):
            monkeypatch.setattr(grade_cache, "engine_digest", lambda times=times: f"engine {times}")
            monkeypatch.setattr(Lateness, "applied_to", lambda late, x, n=times: x * (100 - n * late.percent) / 100)
            request = regrades.request_regrade(book, ann, book.lessons["L5.3"], "project_qkv", "Why?")
            regrades.answer_request(book, request.pk, "It was late.", "ta")
            assert seen(book) == 4.5
        with monkeypatch.context() as patch, book.writing():
            patch.setattr(grade_cache, "Facts", None)
            grade_cache.hold_for_new_engine(book)  # It has nothing left to load.
        assert [each.what for each in adoption.preview(book, book) if each.released] == ["L5.3 4.5 → 3.5"]
        adoption.adopt(book, book.row.version_id, Basis(book.written, "cpu"))
        assert grade_cache.stale_grades(book) == []
        assert not models.Release.objects.exclude(held_score=None).exists()


def test_making_a_released_lesson_optional_or_required_needs_agreement(released):
    released.edit('id = "L5.3"', 'id = "L5.3"\noptional = true')
    assert "ann: L5.3 becomes optional" in released.cli("grade")
    released.cli("grade", "--adopt")
    released.edit("optional = true", "")
    assert "ann: L5.3 becomes required" in released.cli("grade")


def test_a_dropped_students_released_mark_is_listed(released):
    with opened() as book:
        adjustments.record_about_person(book, book.enrolments().get(username="ann"), Decision("drop", "", "head"))
    released.edit("percent_per_day = 10", "percent_per_day = 50")
    assert "ann: L5.3 4.5 → 2.5" in released.cli("grade")


def test_undoing_a_download_regrades_what_it_had_replaced(term):
    for other in ("12,Bob Ray", "13,Cy Do"):
        roster = "ID,Name,Group\n12,Bob Ray,B\n13,Cy Do,B\n11,Ann Lee,Team A\n"
        Path("groups.csv").write_text(roster.replace(f"{other},B", f"{other},Team A"))
        term.grade({f"teama_11_900_{FILE}": RIGHT}, "--roster", "groups.csv")
    with opened() as book:
        undo_import(book, models.Import.objects.filter(kind="download").latest("id").pk, "head")
        assert book.submissions().get(enrolment__name="Bob Ray").to_do == models.Submission.GRADE


def test_a_decision_releases_the_work_that_staff_saw(released):
    released.grade({blackboard("ann", 6): f"{RIGHT}# again\n", blackboard("bob", 6): f"{RIGHT}# again\n"})
    with opened() as book:
        ann = book.students().get(username="ann").pk
        adjustments.record(book, ann, Decision("override", "seen", "head", points=3), ["L5.3"])
        shown = adoption.released_among(book.submissions()).values_list("enrolment__username", flat=True)
        assert sorted(shown) == ["ann", "ann", "bob"]


@pytest.mark.parametrize("is_undone", [False, True])
def test_work_that_was_being_graded_is_reviewed_if_what_it_imports_is_undone(term, is_undone):
    term.grade({blackboard("ann", 2, "l5_4.py"): "x = 1\n"}, "--lesson", "5.4")
    term.grade({blackboard("ann", 3): f"{RIGHT}\ndef unused():\n    import elsewhere\n"})
    with opened() as book:
        borrower = book.submissions().filter(assignment__lesson="L5.3")
        borrower.update(to_do=models.Submission.GRADE)
        save = planned(book, borrower)
        if is_undone:
            undo_import(book, models.Import.objects.earliest("id").pk, "head")
        save()
        assert borrower.get().to_do == (models.Submission.REVIEW if is_undone else models.Submission.DONE)


def test_the_trials_of_an_abandoned_version_are_not_kept_and_do_not_stop_the_next(term):
    term.grade({blackboard("ann", 3): RIGHT})
    with opened() as book:
        queue = backlog.Backlog(RESULTS, judges())
        queue._tasks[backlog._Turn(book.id, 1, True)] = Mock()
        assert queue._start_trials(book) is False
        planned(book, book.submissions(), trial=True, for_proposal=True)()
        assert book.submissions().get().trial is None


def restarted(monkeypatch):
    """Return a watcher that has made its first round, in which every version verifies."""
    monkeypatch.setattr(course_watcher.CourseWatcher, "_verification", lambda *_: Mock(problems=list))
    watcher = course_watcher.CourseWatcher(RESULTS, judges(), Mock())
    watcher.step()
    return watcher


def test_the_proposal_for_an_upgraded_library_outlasts_a_touch(released, monkeypatch):
    with opened():
        models.Evaluation.objects.update(basis="an older library")
        watcher = restarted(monkeypatch)
        released.manifest.touch()
        watcher.step()
        assert models.Proposal.objects.exists()


def test_a_restart_adopts_an_edit_and_says_so_unless_a_lesson_with_work_is_gone(term, monkeypatch, caplog):
    term.grade({blackboard("ann", 3): RIGHT})
    monkeypatch.setattr(adoption, "untried", lambda *_: models.Submission.objects.none())
    with opened():
        term.edit("percent_per_day = 10", "percent_per_day = 50")
        restarted(monkeypatch)
        assert (models.Proposal.objects.exists(), caplog.text.count("adopted a new version")) == (False, 1)
        head, *lessons = term.manifest.read_text().split("[[lessons]]")
        term.manifest.write_text("[[lessons]]".join([head, *(x for x in lessons if 'id = "L5.3"' not in x)]))
        restarted(monkeypatch)
        assert models.Proposal.objects.get().state == models.Proposal.READY


def test_the_confirmation_counts_what_the_preview_listed_and_no_excusal(released):
    released.grade({blackboard("ann", 6): f"{RIGHT}# again\n"})
    with opened() as book:
        adjustments.record(book, book.students().get(username="bob").pk, Decision("excuse", "ill", "head"), ["L5.3"])
        released.edit("project_qkv = 5", "project_qkv = 10")
        proposed = edited(book)
        moves = adoption.preview(book, proposed)
        assert moves and not any("EX" in each.what for each in moves)
        models.Proposal.objects.create(klass_id=book.id, version_id=proposed.written.root.name, state="ready")
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(adoption, "untried", lambda *_: models.Submission.objects.none())
            assert course_watcher.adopt_as_previewed(book, judges(), adoption.released_state(moves), "") == len(moves)


def test_the_servers_lock_is_taken_again_after_its_connection_ends(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "_LOCK_CHECK_SECONDS", 0.05)
    holders = (
        "FROM pg_locks JOIN pg_database ON oid = database WHERE locktype = 'advisory' AND datname = current_database()"
    )
    with (
        connect(location := Location(tmp_path, postgres)),
        opening.only_server(location),
        connection.cursor() as cursor,
    ):
        cursor.execute(f"SELECT pid, pg_terminate_backend(pid) {holders}")
        first = cursor.fetchone()[0]
        until(lambda: cursor.execute(f"SELECT pid {holders} AND pid <> {first}").fetchone(), 10)
