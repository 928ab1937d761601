"""The server over HTTP: who may reach what, the API, and an instructor's work."""

import base64
import csv
import io
import json
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from helpers import REFERENCE, attnlab, python, small_course, solve, write_files, zipped
from serving import Server, Tab, notices, parsed, secret_in, until
from terms import FILE, POLICY, RIGHT, WRONG
from two_weeks import ONE, TWO_WEEKS

CHECK, SUBMIT = "lessons/L5.3/check", "lessons/L5.3/submit"
QUESTION = 'questions = [{ id = "why", ask = "Why?", points = 3 }]\n'  # for the last lesson
MARKUP = "<img src=x onerror=alert(1)>"
ALL, STAFF = {"student", "marker", "instructor"}, {"marker", "instructor"}
TEACHER = {"instructor"}


def either_way(path, roles):
    return {f"GET {path}": roles, f"POST {path}": roles}


# Who gets in, when the student is a classmate of "owner", and L5.4 is not open.
OUTSIDE_A_CLASS = {
    "sign-in": {"GET /sign-in": {"stranger", *ALL}},
    "sign-in/<secret>": {"GET /sign-in/guess": ALL},
    "lti/keys": {"GET /lti/keys": {"stranger", *ALL}},
    "lti/login": {"GET /lti/login?iss=nobody": set()},
    "lti/launch": {"POST /lti/launch": set()},
    "lti/choose": {"POST /lti/choose": set()},
    "lti/enter": {"GET /lti/enter": set()},
    "account": {"GET /account": ALL},
    "classes": {"GET /classes": ALL},
    "c/<class_id>": {"GET /c/attention": ALL},
    "sign-out": {"POST /sign-out": ALL},  # It comes last, because it works.
}
IN_A_CLASS = {
    "": {"GET /": ALL},
    "lessons": {"GET /lessons": ALL},
    "marks": {"GET /marks": {"student"}},
    "my-files.zip": {"GET /my-files.zip": ALL},
    "attempts/<int:number>.zip": {"GET /attempts/{receipt}.zip": STAFF},
    **{
        f"{start}lessons/<name>{end}": {
            f"{method} /{start}lessons/L5.3{end}": roles,
            f"{method} /{start}lessons/L5.4{end}": roles - {"student"},
        }
        for start, end, method, roles in [
            ("", "", "GET", ALL),
            ("", "/figures.js", "GET", ALL),
            ("", "/starter.zip", "GET", ALL),
            ("", "/check", "POST", ALL),
            ("", "/run", "POST", ALL),
            ("", "/state", "GET", ALL),
            ("", "/preview", "POST", ALL),
            ("", "/quiz", "POST", ALL),
            ("", "/restart", "POST", ALL),
            ("", "/hand-in", "POST", {"student"}),
            ("", "/upload", "POST", {"student"}),
            ("api/", "/upload", "POST", {"student"}),
            ("api/", "/check", "POST", ALL),
            ("api/", "/submit", "POST", {"student"}),
        ]
    },
    "lessons/<name>/images/<image>": {"GET /lessons/L5.3/images/0.svg": ALL, "GET /lessons/L5.4/images/0.svg": STAFF},
    "lessons/<name>/given/<path:file>": {"GET /lessons/L5.3/given/..%2F..%2Fsolutions%2Fl5_3_qkv.py": set()},
    "lessons/<name>/notebook": {"POST /lessons/L5.4/notebook": STAFF},
    "lessons/<name>/runs/<id>": either_way("/lessons/L5.3/runs/{run}", set()),
    "lessons/<name>/receipts/<int:number>": {"GET /lessons/L5.3/receipts/{receipt}": set()},
    "api/lessons/<name>/receipts/<int:number>": {"GET /api/lessons/L5.3/receipts/{receipt}": set()},
    "drafts/keep": {"POST /drafts/keep": ALL},
    "drafts": {"POST /drafts": ALL},
    "drafts/history": {f"GET /drafts/history?name={FILE}": ALL},
    "api/students/<path:who>": {"GET /api/students/owner": STAFF},
    "marks/regrade": {"POST /marks/regrade": {"student"}},
    **{
        f"staff/{page}": {f"GET /staff/{page}": STAFF}
        for page in ("live", "report", "students", "history", "history/marks", "marking")
    },
    **{
        f"staff/{page}": either_way(f"/staff/{page}", TEACHER)
        for page in ("assignments", "dates", "people", "imports", "export", "lti", "settings", "course", "copy")
    },
    "staff/similar": either_way("/staff/similar", STAFF),
    "staff/students/<int:number>": {"GET /staff/students/{owner}": STAFF},
    "staff/students/<int:number>/feedback": {"GET /staff/students/{owner}/feedback": STAFF},
    "staff/students/<int:number>/lessons/<name>": either_way("/staff/students/{owner}/lessons/L5.3", STAFF),
    "staff/students/<int:number>/lessons/<name>/<kind>": {
        **either_way("/staff/students/{owner}/lessons/L5.3/override", STAFF),
        **either_way("/staff/students/{owner}/lessons/L5.3/extend", TEACHER),
    },
    "staff/assignments/<name>": either_way("/staff/assignments/L5.3", TEACHER),
    "staff/assignments/<name>/<kind>": either_way("/staff/assignments/L5.3/bonus", TEACHER),
    "staff/undo": {"POST /staff/undo": STAFF},
    "staff/marking/<name>/<question_id>": either_way("/staff/marking/L5.4/why", STAFF),
    "staff/marking/<name>/<question_id>/answers": {"GET /staff/marking/L5.4/why/answers": STAFF},
    "staff/mistakes/<name>": either_way("/staff/mistakes/L5.3", STAFF),
    "staff/regrades": either_way("/staff/regrades", STAFF),
    "staff/people/links.csv": {"POST /staff/people/links.csv": TEACHER},
    "staff/people/<int:number>": either_way("/staff/people/{owner}", TEACHER),
    "staff/imports/roster/<token>": either_way("/staff/imports/roster/guess", TEACHER),
    "staff/imports/download/<token>": either_way("/staff/imports/download/guess", TEACHER),
}
LIST_ROUTES = """
import json
from grader.server import settings
settings.configure()
from grader.server.urls import urlpatterns
inner = lambda route: [each.pattern for each in route.url_patterns] if hasattr(route, "url_patterns") else [""]
print(json.dumps([f"{route.pattern}{rest}" for route in urlpatterns for rest in inner(route)]))
"""


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    home = tmp_path_factory.mktemp("server")
    course = small_course(home / "course", "L5.3", "L5.4")
    (course / "course.toml").write_text(POLICY + (course / "course.toml").read_text() + QUESTION)
    (course / "lessons/drawing.svg").write_text("<svg/>")
    for text in course.glob("lessons/l5_[34]*.md"):
        text.write_text(f"{text.read_text()}\n![A drawing](drawing.svg)\n")
    server = Server(home, course)
    write_files(home / "weeks", TWO_WEEKS)
    assert attnlab("class", "new", "other", "--course", "weeks", cwd=home).returncode == 0
    link = attnlab("invite", "sample-neighbour", "--role", "instructor", "--class", "other", cwd=home).stdout
    server.neighbour = server.visitor().sign_in(link.strip())
    server.options += ["--class", "attention"]
    yield server
    assert server.stop() == 0


@pytest.fixture
def server(running):
    running.set_dates(["L5.3"], **{"due-L5.3": ""})
    running.instructor.send_form("/staff/assignments", withdraw="L5.3")
    return running


@pytest.fixture(scope="module")
def owner(running):
    """A student with private work, and the numbers by which addresses and forms name it."""
    owner, private = running.join("owner"), f"# the owner's own words\n{WRONG}"
    owner.ask("/drafts", name=FILE, text=private, base=0)
    owner.ask("/lessons/L5.3/check", files={FILE: private})
    receipt = owner.api(SUBMIT, {FILE: private}).json()["receipt"]
    assert zipfile.ZipFile(io.BytesIO(owner.get(f"/attempts/{receipt}.zip").content)).read(FILE).decode() == private
    hidden_call = running.graded("owner")["checks"][0]["evidence"]["call"]
    decision = parsed(running.decide("owner", "bonus", points="1")).select_one("[name=undo]")["value"]
    run = owner.ask("/lessons/L5.3/run", cell={"name": "lab 1", "text": "'x @ w_'"}).json()["id"]
    owner.numbers = {"run": run, "receipt": receipt, "owner": running.number("owner"), "decision": decision}
    owner.secrets = "owner's own", "owner&#39;s own", "x @ w_", hidden_call[:40], "cosine_scores"
    return owner


def answers_to(visitor, routes, owner, within=""):
    """Send each request of a table, and give it with the roles that may make it and with its answer."""
    headers = {"Authorization": f"Bearer {visitor.token}", "X-CSRFToken": visitor.cookies["csrftoken"]}
    for request, roles in (each for requests in routes.values() for each in requests.items()):
        method, path = request.format(**owner.numbers).split()
        sent = (
            {"student": owner.numbers["owner"], "undo": owner.numbers["decision"]}
            if "undo" in path
            else {"withdraw": "L5.3"}
        )
        data = sent if method == "POST" else None
        yield request, roles, visitor.request(method, within + path, headers=headers, data=data, follow_redirects=False)


def test_the_tables_have_every_route():
    listed = {*OUTSIDE_A_CLASS, *IN_A_CLASS, *(f"c/<class_id>/{route}" for route in IN_A_CLASS)}
    assert listed == set(json.loads(python("-c", LIST_ROUTES).stdout))


@pytest.mark.parametrize("role", ["stranger", *sorted(ALL)])
def test_every_route_as_a_stranger_a_classmate_a_marker_and_an_instructor(server, owner, role):
    visitor = server.join(f"sample-{role}", role) if role in ALL else server.visitor()
    visitor.get("/sign-in")
    for routes, within in ((IN_A_CLASS, ""), (IN_A_CLASS, "/c/attention"), (OUTSIDE_A_CLASS, "")):
        for request, roles, answer in answers_to(visitor, routes, owner, within):
            status = answer.status_code
            turned_away = status in (401, 403, 404, 410) or "/sign-in?" in answer.headers.get("Location", "")
            assert (within, request, not turned_away, status < 500) == (within, request, role in roles, True)
            if role not in STAFF:
                assert [words for words in owner.secrets if words in answer.text] == []


def test_the_instructor_of_another_class_finds_nothing_of_this_one(server, owner):
    neighbour = server.neighbour
    found = answers_to(neighbour, IN_A_CLASS, owner, "/c/attention")
    assert [(request, answer.status_code) for request, _, answer in found if answer.status_code != 404] == []
    assert neighbour.get("/c/attention").status_code == 404
    # Nor do this class's numbers and ids name anything under the addresses of their own.
    for request, _, answer in answers_to(neighbour, IN_A_CLASS, owner, "/c/other"):
        # Only students have receipts, so staff are turned away before one is looked for.
        refusals = (403,) if "/receipts/" in request else (404,)
        assert answer.status_code in (refusals if re.search("owner|receipt|undo", request) else range(500)), request
        assert [words for words in (*owner.secrets, ">owner<") if words in answer.text] == []
    assert neighbour.get(f"/staff/students/{owner.numbers['owner']}/lessons/one").status_code == 404


def test_two_classes_on_two_courses_are_checked_and_graded_at_once(server):
    added = server.neighbour.open("/staff/people").press("Add, and make a link", login="elsewhere")
    here, there = server.join("nearby"), server.visitor().sign_in(secret_in(added))
    work = [(here, "L5.3", {FILE: RIGHT}), (there, "one", {"one.py": ONE})]

    def check_and_hand_in(student, lesson, files):
        handed_in = student.api(f"lessons/{lesson}/submit", files)
        return handed_in.status_code, student.api(f"lessons/{lesson}/check", files).json()["score"]

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda each: check_and_hand_in(*each), work)) == [(201, 5), (201, 10)]
    assert server.graded("nearby")["score"] == 5
    until(lambda: server.neighbour.api("students/elsewhere").json()["lessons"]["one"]["score"] == 10)
    assert (there.api(CHECK, {FILE: RIGHT}).status_code, here.get("/lessons/one").status_code) == (404, 404)


def test_cookies_do_nothing_on_the_api_and_forms_need_their_token(server):
    student = server.join("careful")
    assert student.post(f"/api/{SUBMIT}", json={"files": {FILE: RIGHT}}).status_code == 401
    assert student.post("/lessons/L5.3/hand-in", json={"files": {FILE: RIGHT}}).status_code == 403
    assert (
        student.get("/drafts/history?name=a.py", headers={"X-Place": "0", "Accept": "application/json"}).status_code
        == 401
    )


def test_a_link_works_once_and_a_password_afterwards(server):
    link = server.link("linked")
    server.visitor().get(link)  # as a mail program does
    first, second = server.visitor().sign_in(link), server.visitor()
    assert second.get(link).status_code == 410
    first.send_form("/account", action="password", new_password1="a sample phrase", new_password2="a sample phrase")
    second.get("/sign-in")
    assert second.send_form("/sign-in", login="linked", password="a guess").status_code == 401
    assert (
        second.send_form("/sign-in?next=//elsewhere.invalid", login="linked", password="a sample phrase").url.path
        == "/"
    )
    server.instructor.open("/staff/people").press("Drop linked")
    assert (second.get("/").url.path, first.api("students/linked").status_code) == ("/sign-in", 401)


def test_a_check_names_the_mistake_and_staff_see_who_is_stuck_on_it(server):
    students = [server.join(f"stuck{n}", name=f"{MARKUP} {n}") for n in range(2)]
    for student in (*students, students[0]):
        verdict = student.api(CHECK, {FILE: WRONG}).json()
    assert (verdict["status"], verdict["max_score"], verdict["mistakes"][0]["function"]) == ("graded", 5, "project_qkv")
    live = server.instructor.get("/staff/live").text
    assert (MARKUP in live, bool(re.search(r"alert\(1\)&gt; 0</a>.*>2</td><td>L5.3", live))) == (False, True)
    assert verdict["mistakes"][0]["message"][:20] in live.partition("Worth telling everyone")[2].partition("<h2>")[0]
    assert students[0].api(CHECK, {FILE: RIGHT}).json()["score"] == 5
    assert "alert(1)&gt; 0" not in server.instructor.get("/staff/live").text


def test_three_different_errors_are_three_mistakes_in_live_and_in_the_report(server):
    lines = {"ada": "return x @ first_unknown", "bea": "return x @ second_unknown", "cal": "return [][1]"}
    lines["dov"], told = lines["ada"], {}
    for login, line in lines.items():
        student, files = server.join(login), {FILE: f"def project_qkv(x, w_q, w_k, w_v):\n    {line}\n"}
        student.api(SUBMIT, files)
        (told[login],) = (each["message"] for each in student.api(CHECK, files).json()["mistakes"])
    assert len(set(told.values())) == 3
    graded = {login: server.graded(login)["mistakes"][0]["message"] for login in lines}
    assert (stuck(server, lines), shared(server, lines)) == (told, {told["ada"]: {"ada", "dov"}})

    server.release()
    report = server.instructor.open("/staff/report").page
    groups = [(names_in(each, lines), each.text) for each in report.select("details:not(:has(details))")]
    for group in ({"ada", "dov"}, {"bea"}, {"cal"}):
        assert [names for names, text in groups if graded[min(group)] in text] == [group]


def names_in(element, logins):
    return {link.text for link in element.select("a")} & set(logins)


def stuck(server, logins):
    """Say what Live shows as the mistakes of each of these students who is stuck."""
    rows = server.instructor.open("/staff/live").page.select("#stuck tr:has(td)")
    return {row.th.text: row.select("td")[-1].text for row in rows if row.th.text in logins}


def shared(server, logins):
    cards = server.instructor.open("/staff/live").page.select(".card")
    return {card.select("p")[1].text: names_in(card, logins) for card in cards if names_in(card, logins)}


def test_a_right_hand_in_after_a_failed_check_is_not_stuck(server):
    def passing():
        return int(re.search(r"(\d+) pass,", server.instructor.get("/staff/live").text)[1])

    student = server.join("mended")
    student.api(CHECK, {FILE: WRONG})
    student.api(SUBMIT, {FILE: WRONG})
    server.graded("mended")
    before = passing()
    assert list(stuck(server, ["mended"])) == ["mended"]
    student.api(SUBMIT, {FILE: RIGHT})
    assert (server.graded("mended")["score"], stuck(server, ["mended"]), passing()) == (5, {}, before + 1)
    student.api(CHECK, {FILE: WRONG})
    assert list(stuck(server, ["mended"])) == ["mended"]


def test_live_counts_every_mistake_and_not_only_a_students_first(server):
    server.set_dates(["L5.3", "L5.4"])
    logins = "eli", "fay"
    for login in logins:
        code = f"def dot_scores(q, k):\n    return {login}\n\ndef cosine_scores(q, k):\n    return common_unknown\n"
        server.join(login).api("lessons/L5.4/check", {"l5_4_similarity.py": code})
    ((message, students),) = shared(server, logins).items()
    assert ("common_unknown" in message, students) == (True, set(logins))


def test_marks_wait_for_their_release_and_so_do_later_hand_ins(server):
    student, before = server.join("patient"), datetime.now(UTC)
    answer = student.api(SUBMIT, {FILE: f"import ctypes\n{WRONG}"})
    assert (answer.status_code, before < datetime.fromisoformat(answer.json()["received_at"]) < datetime.now(UTC)) == (
        201,
        True,
    )
    for_staff = server.graded("patient")
    assert (student.api("students/patient").json()["lessons"], "/ 5" in student.get("/marks").text) == ({}, False)
    server.release()
    own = student.api("students/patient")
    assert own.json()["lessons"]["L5.3"]["score"] == for_staff["score"] < 1
    assert ("evidence" in own.text, "tampering" in own.text + student.get("/marks").text, bool(for_staff["flags"])) == (
        False,
        False,
        True,
    )
    student.api(SUBMIT, {FILE: RIGHT})
    assert (server.graded("patient")["score"], student.api("students/patient").json()["score"]) == (
        5,
        for_staff["score"],
    )
    assert "came after the release" in student.get("/marks").text
    server.release()
    assert student.api("students/patient").json()["score"] == 5


def test_a_hand_in_takes_the_saved_files_that_it_imports(server):
    student = server.join("importer")
    for name, text in {"utils.py": RIGHT, "unused.py": "1 / 0"}.items():
        student.ask("/drafts", name=name, text=text, base=0)
    files = {FILE: "from utils import project_qkv"}
    assert (student.api(CHECK, files).json()["score"], student.api(SUBMIT, files).json()["files"]) == (
        5,
        [FILE, "utils.py"],
    )
    assert server.graded("importer")["score"] == 5


def test_code_in_the_sandbox_reaches_neither_the_database_nor_the_key(server):
    student = server.join("curious")
    for path in ("results/gradebook.sqlite", "results/server-key", "course/solutions/l5_3_qkv.py"):
        assert (server.home / path).stat().st_size
        shown = student.run("L5.3", f"print({MARKUP!r}); open({str(server.home / path)!r})")
        assert ("PermissionError" in shown, MARKUP in shown) == (True, True)  # It would be gone, had it become a tag.


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b'{"files": {}}', 400),
        (b'{"files": {"../a.py": ""}}', 400),
        (b'{"files": {"a.py": "\\u0000"}}', 400),
        (b" " * 3 * 2**20, 413),
    ],
    ids=range(5),
)
def test_a_bad_request_gets_its_cause(server, body, status):
    answer = server.instructor.post(
        f"/api/{CHECK}", content=body, headers={"Authorization": f"Bearer {server.instructor.token}"}
    )
    assert (answer.status_code, bool(answer.json()["error"])) == (status, True)


def test_too_many_hand_ins_are_refused(server):
    student = server.join("hasty")
    assert [student.api(SUBMIT, {FILE: RIGHT}).status_code for _ in range(31)] == [201] * 30 + [429]


def test_one_class_mixes_the_server_downloads_and_the_command(server):
    staff, roster = (
        server.instructor,
        b"ID,Name,Email\n4821,Sample Ann,ann@example.org\n4822,Sample Bo,=1+1@example.org\n",
    )
    preview = staff.open("/staff/imports").press("Preview the roster", files={"roster": ("class.csv", roster)})
    Tab(staff, preview).press("Apply the roster").raise_for_status()
    sheet = staff.send_form("/staff/people/links.csv", links="all").content.decode("utf-8-sig")
    links = {row["id"]: row for row in csv.DictReader(io.StringIO(sheet))}
    assert links["4822"]["email"] == "'=1+1@example.org"
    ann = server.visitor().sign_in(links["4821"]["link"])
    ann.send_form("/lessons/L5.3/upload", files={"files": ("Copy of l5_3_qkv.py", RIGHT.encode("utf-16"))})
    download = {"download": ("d.zip", zipped({f"bo_4822_9001_{FILE}": WRONG}))}
    preview = staff.open("/staff/imports").press("Preview the download", files=download)
    Tab(staff, preview).press("Take it in", lesson="L5.3").raise_for_status()
    assert (server.graded("4821")["score"], 0 < server.graded("4822")["score"] < 1) == (5, True)
    staff.get("/staff/report")
    server.set_dates(["L5.3"], **{"due-L5.3": "2020-01-01T12:00"})
    moved = staff.open("/staff/history/marks?q=4821").page.select("tr")
    assert [row for row in moved if "Sample Ann" in row.text and "L5.3 5 → 0" in row.text]
    assert "Now 0 / 5 (raw 5)" in server.run("adjust", "4821", "--accept", "--reason", "sample")
    assert "Now: 4" in notices(server.decide("4821", "override", points="4"))
    page = staff.open("/staff/export").press("Make the file", format="canvas", lesson="L5.3").text
    assert "Sample Ann,4821,,4" in base64.b64decode(re.search(r'base64,([^"]+)', page)[1]).decode()
    assert "by sample-teacher" in staff.get(f"/staff/students/{server.number('4821')}").text
    refused = staff.open("/staff/imports").press("Preview the download", files={"download": ("d.csv", roster)})
    assert "d.csv is not a zip" in refused.text


def test_submit_hands_in_from_a_students_own_copy(server, tmp_path):
    course = small_course(tmp_path / "own", "L5.1", "L5.3", "L5.4")
    solve(
        course,
        {"l5_3_qkv": "from mine import project_qkv", "mine": RIGHT, "l5_4_similarity": REFERENCE["l5_4_similarity"]},
    )
    token = server.run("invite", "remote", "--token").strip()
    run = attnlab("submit", "--server", server.url, cwd=course, input=token, start_new_session=True)
    assert re.search(r"L5.3: handed in at .* Receipt \d+.\n    It holds your l5_3_qkv.py, mine.py.", run.stdout), (
        run.stderr
    )
    assert "L5.4: NOT handed in" in run.stdout
    assert (server.graded("remote")["score"], "L5.1" in run.stdout, Path(course, "submission.zip").exists()) == (
        5,
        False,
        False,
    )
    assert "valid token" in attnlab("submit", "--server", server.url, "--token", "guess", cwd=course).stderr


def test_behind_tls_djangos_deployment_check_is_clean(server, monkeypatch):
    monkeypatch.delenv("DJANGO_ALLOW_ASYNC_UNSAFE")
    assert "no issues" in server.run("serve", "--check", "--url", "https://course.example.edu")
    assert "--url" in attnlab("serve", "--host", "0.0.0.0", *server.options, cwd=server.home).stderr


def test_staff_comment_on_a_line_and_rule_on_a_mistake_once(server):
    students, marker = [server.join(f"alike{n}") for n in range(2)], server.join("ruler", "marker")
    for student in students:
        student.api(SUBMIT, {FILE: WRONG})
    before = server.graded("alike1")
    (mistake,) = before["mistakes"]
    rule_on(marker, mistake, comment="Nearly.", credit="1,5")
    record = marker.open(f"/staff/students/{server.number('alike0')}/lessons/L5.3")
    assert "ruler, on" in record.press("Comment", text=MARKUP).text
    assert "been released" in students[0].send_form("/marks/regrade", item="L5.3/project_qkv", text="Please").text
    server.release()
    first, second = (student.get("/marks").text for student in students)
    assert ("Nearly." in second, "&lt;img" in first, "&lt;img" in second, MARKUP in first) == (True, True, False, False)
    assert server.graded("alike1")["score"] == round(before["score"] + 1.5, 2)
    students[0].open("/marks").press("Ask", item="L5.3/project_qkv", text="Please")
    marker.open("/staff/regrades").press("Send the answer", text="One more.", points="1")
    assert ("One more." in students[0].get("/marks").text, server.graded("alike0")["score"]) == (
        True,
        round(before["score"] + 2.5, 2),
    )
    rule_on(marker, mistake, comment="", credit="")
    bonus = server.instructor.open("/staff/assignments/L5.3/bonus")
    bonus.press("Add bonus", section="*", points="0.25", reason="sample")
    assert server.graded("alike1")["score"] == round(before["score"] + 0.25, 2)
    server.instructor.open("/staff/assignments/L5.3/bonus").press("Undo for the class")
    assert server.graded("alike1")["score"] == before["score"]


def rule_on(marker, mistake, **typed):
    tab = marker.open("/staff/mistakes/L5.3")
    (tab.page,) = (form for form in tab.page.select("form.card") if form.strong.text == mistake["message"])
    assert "now holds" in notices(tab.press("Save", **typed))
