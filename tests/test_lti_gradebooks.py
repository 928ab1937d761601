"""LTI on a large class, and on a gradebook that an earlier release wrote."""

from contextlib import closing, contextmanager
from pathlib import Path

from django.db import connection
from django.test.utils import CaptureQueriesContext
from format_2.loading import OldTerm
from launching import ASSISTANT, Lms
from serving import Server, secret_in, until

from grader.cli.gradebooks import open_class
from grader.cli.options import Place
from grader.gradebook.models import Account
from grader.intake.records import Key
from grader.server.lti.claims import Someone
from grader.server.lti.enrolling import enrol, place_for
from grader.server.lti.models import LmsCourse, Platform


@contextmanager
def counting_steps():
    """Count the instructions that SQLite runs, which grow with the rows that it reads."""
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(None), 1)
    try:
        yield steps
    finally:
        connection.connection.set_progress_handler(None, 1)


def test_a_large_roster_takes_few_queries_and_a_known_launch_reads_few_rows(cli):
    cli("class", "new", "large")
    people = [Someone(f"sub-{n}", f"Sample {n}", "student", [Key("campus", f"s{n}")]) for n in range(2000)]
    with open_class(Place(Path("results"), None), lambda _: None) as book:
        platform = Platform.objects.create(issuer="sample")
        course = LmsCourse.objects.create(platform=platform, klass_id=book.id, approved=True)
        costs = []
        for size in (10, len(people)):
            enrol(book, course, people[:size])
            with counting_steps() as steps:
                assert place_for(book, course, people[5]).username == "s5"
            costs.append(len(steps))
        with CaptureQueriesContext(connection) as queries:
            enrol(book, course, people)
        assert (book.students().count(), Account.objects.count()) == (len(people), len(people))
        assert len(queries) < 40
        assert costs[1] < 2 * costs[0]


def test_an_upgraded_gradebook_knows_its_people_and_sends_only_what_changes(cli, tmp_path):
    old = OldTerm()
    was = old.expected["lms"]
    old.sql("UPDATE lti_lmscourse SET approved = 0")  # Nothing may be sent until the addresses are the new LMS's.
    server = Server(tmp_path, tmp_path / "course")
    try:
        with closing(Lms(server, issuer=was["url"])) as lms:
            links = [each | {"column": each["column"].replace(was["url"], lms.url)} for each in was["links"]]
            lms.state(links=links, columns=was["columns"], scores=was["scores"])
            for table, names in {
                "platform": ["login_url", "token_url", "keys_url"],
                "lmscourse": ["members_url", "columns_url"],
                "column": ["url"],
            }.items():
                for name in names:
                    old.sql(f"UPDATE lti_{table} SET {name} = replace({name}, ?, ?)", was["url"], lms.url)
            old.sql("UPDATE lti_lmscourse SET approved = 1 WHERE id = 1")
            check_upgraded(old, server, lms)
    finally:
        server.stop()


def check_upgraded(old, server, lms):
    def places():
        return old.sql("SELECT id, username, role, status, person_id FROM gradebook_enrolment ORDER BY id")

    before = places()
    for who in ("kit", "dot", "eli"):
        student, page = lms.launch(who, link=0)
        assert page.url.path == "/c/attention/lessons/L5.3"
        student.token = secret_in(student.send_form("/account", action="token"))
        own = student.api(f"students/{old.ids[who]}").json()
        assert own["score"] == old.expected["students"][who]["own"]["score"]
    assert lms.launch("sample-assistant", claims=ASSISTANT)[1].is_success
    assert lms.launch("sample-lecturer", role="staff", link=0)[1].is_success
    assert places() == before

    assert server.decide("dot", "override", lesson="L5.4", points="6").is_success
    until(lambda: lms.marks()["sub-dot L5.4"] == (6, 9))
    until(lambda: "4 arrived, 0 on the way" in server.instructor.get("/staff/lti").text)
    assert [(each["userId"], each["lesson"]) for each in lms.state()["requests"]] == [("sub-dot", "L5.4")]
    assert len(lms.state()["columns"]) == 2
