"""LTI over HTTP, against Open edX's platform code."""

import re
import signal
import time
from contextlib import closing
from datetime import datetime
from itertools import pairwise

import pytest
from helpers import small_course, zipped
from launching import ASSISTANT, MEMBERSHIP, ROLES, Lms
from serving import Server, Tab, notices, secret_in, until
from terms import FILE, RIGHT, WRONG

CUSTOM = "https://purl.imsglobal.org/spec/lti/claim/custom"


@pytest.fixture(scope="module")
def lms(tmp_path_factory):
    home = tmp_path_factory.mktemp("lti")
    server = Server(home, small_course(home / "course", "L5.3", "L5.4"))
    try:
        with closing(Lms(server)) as lms:
            assert "No LMS is registered" in server.visitor().get(lms.link("early")).text
            assert "is registered" in act(lms, "register", **lms.registration).text
            assert "approve it under LMS" in lms.launch("teacher", role="staff")[1].text
            assert "Sample &lt;b&gt;course is connected" in act(lms, "approve 1").text
            yield lms
    finally:
        assert server.stop() == 0


def act(lms, action, **fields):
    return lms.server.instructor.send_form("/staff/lti", do=action, **fields)


def waiting(lms):
    return lms.server.instructor.get("/staff/lti").text


def hand_in(lms, user, code, **asked):
    student, _ = lms.launch(user, **asked)
    student.get("/account")
    student.token = secret_in(student.send_form("/account", action="token"))
    student.api("lessons/L5.3/submit", {FILE: code}).raise_for_status()
    return lms.server.graded(user)["score"]


def release(lms):
    lms.server.release().raise_for_status()


def decide(lms, user, kind, points=None):
    page = lms.server.decide(user, kind, **({"points": points} if points else {}))
    assert page.is_success and page.history, notices(page)


def test_a_launch_signs_in_with_the_role_in_this_course(lms):
    lecturer_elsewhere = {
        ROLES: ["http://purl.imsglobal.org/vocab/lis/v2/institution/person#Instructor", f"{MEMBERSHIP}#Learner"]
    }
    pages = {"student": "/marks", "staff": "/staff/live", "instructor": "/staff/people"}
    for user, asked, expected in [
        ("a", {}, {"student"}),
        ("b", {"claims": lecturer_elsewhere}, {"student"}),
        ("c", {"role": "Community TA"}, {"student"}),
        ("d", {"claims": ASSISTANT}, {"staff"}),
        ("e", {"role": "instructor"}, {"staff", "instructor"}),
        ("e", {"claims": ASSISTANT}, {"staff"}),
        ("sample-teacher", {"claims": ASSISTANT}, {"staff"}),
        ("observer", {"claims": {ROLES: [f"{MEMBERSHIP}#Mentor"]}}, set()),
        ("rival", {"role": "staff", "context": "another"}, set()),
    ]:
        visitor, _ = lms.launch(user, **asked)
        reached = {kind for kind, page in pages.items() if visitor.get(page, follow_redirects=False).is_success}
        assert (user, reached) == (user, expected)
    assert lms.server.instructor.get("/staff/people").is_success


def test_a_link_opens_its_lesson_if_that_is_open(lms):
    lms.server.set_dates(["L5.3"])
    target = {"https://purl.imsglobal.org/spec/lti/claim/target_link_uri": "https://tool.example/?lesson=5.3"}
    assert lms.launch("a", claims=target)[1].url.path == "/c/attention/lessons/L5.3"
    assert "not open yet" in lms.launch("a", claims={CUSTOM: {"lesson": "L5.4"}})[1].text
    assert "not a lesson of this course" in lms.launch("a", claims={CUSTOM: {"lesson": "L9"}})[1].text
    assert "Only staff" in lms.launch("a", choose=1)[1].text


@pytest.mark.parametrize(
    "spoilt",
    [
        {"forged": 1},
        {"changed": {"exp": 1_000_000}},
        {"changed": {"aud": "another"}},
        {"changed": {"aud": ["client", "another"], "azp": "another"}},
        {"changed": {"iss": "https://another.example"}},
        {"changed": {"nonce": "another"}},
        {"changed": {"sub": ""}},
        {"changed": {"https://purl.imsglobal.org/spec/lti/claim/deployment_id": "2"}},
        {"changed": {"https://purl.imsglobal.org/spec/lti/claim/version": "1.1"}},
        {"changed": {"https://purl.imsglobal.org/spec/lti/claim/context": None}},
    ],
    ids=str,
)
def test_a_bad_launch_signs_nobody_in(lms, spoilt):
    visitor, page = lms.launch("a", **spoilt)
    assert (page.status_code in (401, 403), visitor.get("/marks").url.path) == (True, "/sign-in")


def test_a_launch_works_once_and_only_where_it_began(lms):
    own, other = lms.server.visitor(), lms.server.visitor()
    first, second, third = (lms.signed_launch(own, "a") for _ in range(3))
    for form in (first | {"state": "x"}, first | {"state": second["state"]}, first | {"id_token": "W10.W10.x"}, {}):
        assert own.post("/lti/launch", data=form).status_code == 401
    assert "another browser" in other.post("/lti/launch", data=third).text
    cookies = dict(own.cookies)
    page = own.post("/lti/launch", data=first)
    assert page.url.path == "/c/attention/"
    other.cookies.update({name: value for name, value in cookies.items() if name.startswith("lti-")})
    assert "has been used" in other.post("/lti/launch", data=first).text
    assert "has been used" in other.get(page.history[1].url).text
    assert other.get("/marks").url.path == "/sign-in"
    assert own.post("/lti/launch", data=second).url.path == "/c/attention/"


def test_only_a_key_that_the_lms_vouches_for_joins_a_student_to_other_work(lms):
    invited = lms.server.join("victim@example.edu")
    invited.api("lessons/L5.3/submit", {FILE: RIGHT})
    lms.server.join("known").api("lessons/L5.3/submit", {FILE: RIGHT})
    download = zipped({f"samplecanvas_4711_1_{FILE}": RIGHT})
    teacher = lms.server.instructor
    preview = teacher.open("/staff/imports").press("Preview the download", files={"download": ("canvas.zip", download)})
    assert "is taken in" in notices(Tab(teacher, preview).press("Take it in", lesson="L5.3"))
    for user, asked, has_work in [
        ("thief", {"email": "victim@example.edu"}, False),
        ("known", {}, True),
        ("number", {"claims": {CUSTOM: {"student_number": "4711", "login": "$Person.id"}}}, False),
        ("canvas", {"claims": {CUSTOM: {"canvas_user_id": 4711, "login": "$Person.id"}}}, True),
    ]:
        visitor, _ = lms.launch(user, **asked)
        assert (user, "/attempts/" in visitor.get("/lessons/L5.3").text) == (user, has_work)


def test_only_released_and_settled_marks_go_and_the_rest_are_listed(lms):
    partial = hand_in(lms, "wrong", WRONG)
    hand_in(lms, "right", RIGHT)
    hand_in(lms, "excused", RIGHT)
    hand_in(lms, "flagged", "import a_missing_library\ndef project_qkv(*x):\n    return a_missing_library.f(*x)\n")
    lms.launch("idle")
    decide(lms, "excused", "excuse")
    assert "sub-right L5.3" not in lms.marks()
    release(lms)
    page = until(lambda: {"sub-right L5.3", "sub-wrong L5.3"} <= lms.marks().keys() and waiting(lms))
    own = {user: lms.marks().get(f"sub-{user} L5.3") for user in ("right", "wrong", "excused", "flagged", "idle")}
    assert own == {"right": (5, 5), "wrong": (partial, 5), "excused": None, "flagged": None, "idle": None}
    for user, reason in [("excused", "They are excused"), ("flagged", "It is flagged"), ("idle", "handed in nothing")]:
        assert reason in re.search(rf"Sample {user}</a>.*?</tr>", page, re.DOTALL)[0]
    score = lms.state()["scores"]["sub-right L5.3"]
    assert datetime.fromisoformat(score["submission"]["submittedAt"]) < datetime.fromisoformat(score["timestamp"])
    assert [each["tag"] for each in lms.state()["columns"]] == ["L5.3"]

    hand_in(lms, "wrong", RIGHT)
    decide(lms, "idle", "override", "0")
    decide(lms, "right", "excuse")
    until(lambda: lms.marks().get("sub-idle L5.3") == (0, 5) and "The LMS still has 5 / 5" in waiting(lms))
    assert lms.marks()["sub-wrong L5.3"] == (partial, 5)
    release(lms)
    until(lambda: lms.marks()["sub-wrong L5.3"] == (5, 5))


def test_a_mark_set_on_work_from_after_the_release_goes(lms):
    release(lms)
    hand_in(lms, "tardy", WRONG)
    lms.server.join("outsider").api("lessons/L5.3/submit", {FILE: RIGHT})
    student, _ = lms.launch("tardy")
    assert "came after the release" in student.get("/marks").text
    decide(lms, "tardy", "override", "3")
    until(lambda: lms.marks().get("sub-tardy L5.3") == (3, 5))
    assert "came after the release" not in student.get("/marks").text
    assert re.search("cannot go until they open a link in the LMS: [^<]*outsider", waiting(lms))


def test_a_link_changed_to_another_lesson_takes_its_column_along(lms):
    hand_in(lms, "steady", RIGHT)
    release(lms)
    until(lambda: "sub-steady L5.3" in lms.marks() and " 0 on the way" in waiting(lms))
    (old,) = lms.state()["columns"]
    lms.state(links=[{"column": old["id"], "custom": {"lesson": "L5.4"}}], scores={})
    lms.launch("teacher", role="staff", link=0)
    until(lambda: "sub-steady L5.3" in lms.marks() and " 0 on the way" in waiting(lms))
    assert (len(lms.state()["columns"]), "more than one column" in waiting(lms)) == (2, False)


def test_marks_outlast_a_failing_lms_and_a_restart_and_never_go_back(lms):
    def mark():
        return lms.marks().get("sub-patient L5.3", [None])[0]

    hand_in(lms, "patient", RIGHT)
    release(lms)
    until(lambda: mark() == 5 and " 0 on the way" in waiting(lms))
    lms.state(faults=[429, 500], requests=[])
    decide(lms, "patient", "override", "4")
    until(lambda: "The LMS answered 429: Not &lt;i&gt;now" in waiting(lms))
    until(lambda: mark() == 4)
    limited, following, *_ = lms.state()["requests"]
    assert following["at"] - limited["at"] >= 4

    # The mark returns to what the LMS last confirmed, while an unanswered request is still on its way.
    lms.state(faults=["late"])
    decide(lms, "patient", "override", "1")
    until(lambda: lms.state()["late"])
    decide(lms, "patient", "override", "4")
    until(lambda: lms.state()["requests"][-1]["scoreGiven"] == 4)
    lms.state("catch-up")
    assert mark() == 4

    lms.process.send_signal(signal.SIGSTOP)
    try:
        decide(lms, "patient", "override", "2")
        until(lambda: " 1 on the way" in waiting(lms))
        time.sleep(0.5)
        decide(lms, "patient", "override", "3")
        lms.server.stop(kill=True)
    finally:
        lms.process.send_signal(signal.SIGCONT)
    lms.server.start()
    until(lambda: mark() == 3)
    stamps = [each["timestamp"] for each in lms.state()["requests"] if each["userId"] == "sub-patient"]
    assert all(earlier < later for earlier, later in pairwise(stamps))


def test_the_roster_adds_students_and_signs_out_staff_who_left(lms):
    leaver, _ = lms.launch("leaver", claims=ASSISTANT)
    assert "nobody in it" in act(lms, "roster 1").text
    assert leaver.get("/staff/live").url.path == "/staff/live"
    rows = [
        {"user_id": f"sub-r{n}", "name": f"Sample r{n}", "roles": ["Learner"], "ext_user_username": f"r{n}"}
        for n in range(5)
    ]
    rows[4]["status"] = "Inactive"
    lms.state(members=rows)
    assert re.search("Students on the roster: 4. These have left.*Sample leaver", act(lms, "roster 1").text)
    lms.launch("r3")
    assert "These have left" not in act(lms, "roster 1").text
    students = [each.text for each in lms.server.instructor.open("/staff/students").page.select("tr th a")]
    assert [students.count(f"Sample r{n}") for n in range(5)] == [1, 1, 1, 1, 0]
    assert leaver.get("/staff/live").url.path == "/sign-in"


def test_canvas_knows_a_student_who_was_invited_and_counts_no_regrade_as_an_attempt(lms):
    canvas = {"https://purl.imsglobal.org/spec/lti/claim/tool_platform": {"product_family_code": "canvas"}}
    for login in ("s123", "by-login"):
        invited = lms.server.join(login)
        invited.ask("/drafts", name=FILE, text=f"# the draft of {login}", base=0)
        invited.api("lessons/L5.3/submit", {FILE: RIGHT})
    marker, _ = lms.launch("tutor", claims=ASSISTANT | canvas)
    rows = [{"user_id": f"sub-{user}", "roles": ["Learner"]} for user in ("by-number", "by-login", "tutor")]
    lms.state(members=[rows[0] | {"lis_person_sourcedid": "s123"}, *rows[1:]])
    assert "Students on the roster: 2." in act(lms, "roster 1").text
    assert marker.get("/staff/live").url.path == "/staff/live"
    student, _ = lms.launch("by-login", claims=canvas)
    assert "the draft of by-login" in student.get("/drafts/history", params={"name": FILE}).text
    release(lms)
    until(lambda: {"sub-by-number L5.3", "sub-by-login L5.3"} <= lms.marks().keys())
    decide(lms, "s123", "override", "4")
    until(lambda: lms.marks()["sub-by-number L5.3"] == (4, 5))
    sent = [each for each in lms.state()["requests"] if each["userId"] == "sub-by-number"]
    assert [each["https://canvas.instructure.com/lti/submission"]["new_submission"] for each in sent] == [True, False]


def test_the_staff_of_a_course_approved_by_mistake_lose_their_places(lms):
    lms.launch("stranger", role="staff", context="mistaken")
    number = re.findall(r'value="approve (\d+)"', waiting(lms))[-1]
    act(lms, f"approve {number}")
    stranger, page = lms.launch("stranger", role="staff", context="mistaken")
    assert stranger.get("/staff/live").url.path == "/staff/live"
    act(lms, f"disconnect {number}")
    assert (page.url.path, stranger.get("/staff/live").url.path) == ("/c/attention/", "/sign-in")


def test_keys_are_fetched_over_tls_only(lms):
    page = act(lms, "register", **lms.registration | {"keys_url": "http://lms.example/keys"}, trusts_emails="on")
    assert 'name="trusts_emails" checked' in page.text
    assert (page.status_code, "with https://" in page.text, "http://lms.example/keys" in page.text) == (400, True, True)
