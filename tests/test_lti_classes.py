"""Two instructors' classes on one server, each with its own course in one LMS."""

import copy
import re
from contextlib import closing

import pytest
from helpers import small_course
from launching import ASSISTANT, Lms
from serving import Server, Tab, notices, parsed, secret_in, until
from terms import FILE, RIGHT, WRONG

CUSTOM = "https://purl.imsglobal.org/spec/lti/claim/custom"
NO_IDS = {CUSTOM: {"login": "$Person.id"}}


class Side:
    """One class, with its instructor and its course in the LMS."""

    def __init__(self, lms, server, id):
        self.lms, self.server, self.teacher, self.id = lms, server, server.instructor, id

    def page(self):
        return self.teacher.get("/staff/lti").text

    def act(self, action, **fields):
        return self.teacher.send_form("/staff/lti", do=action, **fields)

    def numbers(self, action):
        return re.findall(rf'value="{action} (\d+)"', self.page())

    def launch(self, user, **asked):
        return self.lms.launch(user, **{"context": self.id} | asked)

    def code(self, context):
        return re.search(r"it is (\w{10})\.", self.launch("lecturer", role="staff", context=context)[1].text)[1]

    def hand_in(self, user, code=RIGHT, **asked):
        student, _ = self.launch(user, **asked)
        student.token = secret_in(student.send_form("/account", action="token"))
        student.api("lessons/L5.3/submit", {FILE: code}).raise_for_status()
        return self.server.graded(user)["score"]

    def mark(self, user):
        return self.lms.marks().get(f"sub-{user} L5.3 in {self.id}", [None])[0]

    def why_held(self, user):
        rows = self.teacher.open("/staff/lti").page.select("tbody tr")
        return next((each.select("td")[-1].text for each in rows if each.th.text.startswith(f"{user} ")), "")

    def ids(self):
        return [each.td.text for each in self.teacher.open("/staff/students").page.select("tbody tr")]

    def person(self, user):
        return self.teacher.open(f"/staff/people/{self.server.number(user)}")

    def decide(self, user, kind, **typed):
        page = self.server.decide(user, kind, **typed)
        assert page.is_success and page.history, notices(page)

    def import_roster(self, *users):
        text = "id,name\n" + "".join(f"{user},Sample {user}\n" for user in users)
        preview = self.teacher.open("/staff/imports").press("Preview the roster", files={"roster": ("a.csv", text)})
        assert "is applied" in notices(Tab(self.teacher, preview).press("Apply the roster"))

    def fetch_roster(self, *rows):
        self.lms.state(**{f"members of {self.id}": rows})
        return notices(self.act(f"roster {self.numbers('roster')[0]}"))


def row(user, **more):
    return {"user_id": f"sub-{user}", "name": f"Sample {user}", "roles": ["Learner"], **more}


@pytest.fixture(scope="module")
def sides(tmp_path_factory):
    home = tmp_path_factory.mktemp("lti-classes")
    server = Server(home, small_course(home / "course", "L5.3"))
    try:
        server.run("class", "new", "evening")
        other = copy.copy(server)
        link = server.run("invite", "sample-colleague", "--role=instructor", "--class=evening").strip()
        other.instructor = server.visitor().sign_in(link)
        with closing(Lms(server)) as lms:
            sides = Side(lms, server, "attention"), Side(lms, other, "evening")
            for side in sides:
                assert "is registered" in side.act("register", **lms.registration).text
            for side in sides:
                code = side.code(side.id)
                assert "is connected" in notices(side.teacher.open("/staff/lti").press("Approve", code=code))
            yield sides
    finally:
        assert server.stop() == 0


@pytest.fixture
def day(sides):
    return sides[0]


@pytest.fixture
def evening(sides):
    return sides[1]


def test_each_class_has_its_own_students_and_sends_its_own_marks(day, evening):
    day.hand_in("ann")
    day.hand_in("both")
    evening.hand_in("bo")
    partial = evening.hand_in("both", WRONG)
    assert (day.ids(), evening.ids()) == (["ann", "both"], ["bo", "both"])
    day.server.release()
    until(lambda: day.mark("ann") and day.mark("both"))
    assert (len(day.lms.marks()), "0 arrived, 0 on the way, 0 held" in evening.page()) == (2, True)
    evening.server.release()
    until(lambda: all("2 arrived, 0 on the way, 0 held" in each.page() for each in (day, evening)))
    assert day.lms.marks() == {
        "sub-ann L5.3 in attention": (5, 5),
        "sub-both L5.3 in attention": (5, 5),
        "sub-bo L5.3 in evening": (5, 5),
        "sub-both L5.3 in evening": (partial, 5),
    }


def test_a_launch_opens_one_class_of_a_sign_in_that_has_two(day, evening):
    def reached(visitor):
        return [each.id for each in (day, evening) if visitor.get(f"/c/{each.id}/marks").is_success]

    day.server.run("invite", "twice", "--class=attention")
    whole = day.server.visitor().sign_in(day.server.run("invite", "twice", "--class=evening").strip())
    assert reached(whole) == ["attention", "evening"]
    student, page = evening.launch("twice")
    assert (page.url.path, reached(student)) == ("/c/evening/", ["evening"])
    assert "/c/attention" not in student.get("/classes").text
    for answer in (student.get("/account"), student.send_form("/account", action="token")):
        assert (answer.status_code, "only this one of your classes" in answer.text) == (403, True)
    student.post("/lti/launch", data=day.lms.signed_launch(student, "twice", context=day.id))
    assert (reached(student), student.get("/account").status_code) == (["attention", "evening"], 200)
    whole.post("/lti/launch", data=day.lms.signed_launch(whole, "twice", context=day.id))
    assert reached(whole) == ["attention", "evening"]
    lecturer, _ = day.launch("lecturer", role="staff")
    assert [lecturer.get(f"/c/{each.id}/staff/people").status_code for each in (day, evening)] == [200, 404]


@pytest.mark.parametrize("change", [{"keys_url": "http://localhost/keys"}, {"trusts_emails": "on"}, {"audience": "a"}])
def test_the_details_of_a_shared_lms_cannot_be_changed(day, evening, change):
    for side in (day, evening):
        page = side.act("register", **day.lms.registration | change)
        assert (page.status_code, "cannot be changed from here" in page.text) == (400, True)
    assert day.launch("ann")[1].is_success


def test_a_course_on_a_shared_lms_is_approved_only_with_its_code(day, evening):
    code = evening.code("waiting")
    assert code not in evening.launch("ann", context="waiting")[1].text
    for side in (day, evening):
        assert "Sample &lt;b&gt;waiting" not in side.page()
        assert {side.act(f"approve {number}").status_code for number in range(6)} <= {400, 404}
    for wrong in ("", "0" * 10, "é"):
        assert "No course is waiting" in notices(evening.act("code", code=wrong))
    assert "is connected" in notices(evening.act("code", code=f" {code.upper()} "))
    assert "No course is waiting" in notices(day.act("code", code=code))
    assert evening.launch("mover", context="waiting")[1].url.path == "/c/evening/"

    # Once it is disconnected it can go to another class, with a new code and none of its people.
    number = evening.numbers("disconnect")[-1]
    evening.act(f"disconnect {number}")
    assert "No course is waiting" in notices(day.act("code", code=code))
    assert "is connected" in notices(day.act("code", code=day.code("waiting")))
    assert ("mover" in day.ids(), evening.act(f"approve {number}").status_code) == (False, 404)
    assert day.launch("mover", context="waiting")[1].url.path == "/c/attention/"
    day.act(f"disconnect {number}")


def test_no_action_reaches_another_class(day, evening):
    marker, _ = evening.launch("tutor", claims=ASSISTANT)
    evening.hand_in("cy")
    evening.server.release()
    until(lambda: evening.mark("cy") and " 0 on the way" in evening.page())
    day.lms.state(**{"members of evening": [row("unfetched")]})
    (course,), (column,) = evening.numbers("roster"), evening.numbers("forget")
    for action in (f"approve {course}", f"disconnect {course}", f"roster {course}", f"forget {column}"):
        assert (action, day.act(action).status_code) == (action, 404)
        assert day.teacher.send_form("/c/evening/staff/lti", do=action).status_code == 404
    assert (evening.numbers("roster"), evening.numbers("forget")) == ([course], [column])
    assert (marker.get("/staff/live").url.path, "sub-unfetched" in day.page()) == ("/staff/live", False)
    assert not [id for id in (*day.ids(), *evening.ids()) if id.startswith("lti-")]

    # The LMS asks for ten minutes' peace, which only that class's instructor can cut short.
    day.lms.state(faults=[429], retry_after=600)
    evening.decide("cy", "override", points="4")
    until(lambda: "answered 429" in evening.why_held("cy"))
    assert "answered 429" not in day.page()
    day.act("retry")
    for points in (2, 1):  # By the second of these, every class has had a turn.
        day.launch("clock")
        day.server.release()
        day.decide("clock", "override", points=str(points))
        until(lambda points=points: day.mark("clock") == points)
    assert evening.mark("cy") == 5
    evening.teacher.open("/staff/lti").press("Try again now")
    until(lambda: evening.mark("cy") == 4)


def test_a_dropped_student_cannot_launch_and_their_mark_is_held(day, evening):
    day.hand_in("di")
    earlier, _ = day.launch("di")
    day.person("di").press("Drop")
    day.server.link("unseen")
    day.person("unseen").press("Drop")
    for user in ("di", "unseen"):
        visitor, page = day.launch(user)
        assert (page.status_code, "You were dropped" in page.text) == (403, True)
        assert visitor.get("/marks").url.path == earlier.get("/marks").url.path == "/sign-in"
    assert evening.launch("di")[1].url.path == "/c/evening/"
    day.server.release()
    until(lambda: "dropped from the class" in day.why_held("di"))
    assert (day.mark("di"), {"di", "unseen"} & set(day.ids())) == (None, set())
    day.person("di").press("Bring back")
    day.server.release()
    until(lambda: day.mark("di") == 5)
    assert day.launch("di")[1].is_success


def test_a_student_with_an_extension_and_no_work_is_never_sent_a_0(day):
    assert day.teacher.open("/staff/settings").press("Save", time_zone="UTC").is_success
    day.launch("eli")
    assert day.hand_in("fay", "def project_qkv(x, w_q, w_k, w_v):\n    raise NotImplementedError\n") == 0
    for time, reason in [("2099-01-01T00:00", "not due for them yet"), ("2020-01-01T00:00", "handed in nothing")]:
        for user in ("eli", "fay"):
            day.decide(user, "extend", time=time)
        day.server.release()
        until(lambda reason=reason: all(reason in day.why_held(user) for user in ("eli", "fay")), 30)
    assert not [each for each in day.lms.state()["requests"] if each["userId"] in ("sub-eli", "sub-fay")]
    day.decide("fay", "override", points="0")
    until(lambda: day.mark("fay") == 0)


def test_a_renamed_student_gets_their_mark_and_not_the_place_of_whoever_has_their_old_id(day):
    day.hand_in("gil")
    assert "are saved" in notices(day.person("gil").press("Save", username="s1001"))
    day.server.link("gil", name="Sample Newcomer")
    student, _ = day.launch("gil", claims={"name": "Sample Married"})
    assert "/attempts/" in student.get("/lessons/L5.3").text
    assert {"gil", "s1001"} <= set(day.ids())
    day.server.release()
    until(lambda: day.mark("gil") == 5)


def test_a_joined_student_gets_the_mark_of_both_until_that_is_undone(day):
    day.server.join("hal").api("lessons/L5.3/submit", {FILE: RIGHT})
    day.server.graded("hal")
    before = set(day.ids())
    day.launch("hal", claims=NO_IDS)
    (unknown,) = set(day.ids()) - before
    page = day.person(unknown).press("Join", **{"same-other": "hal"})
    day.server.release()
    until(lambda: day.mark("hal") == 5)
    student, _ = day.launch("hal", claims=NO_IDS)
    assert ("/attempts/" in student.get("/lessons/L5.3").text, set(day.ids())) == (True, before)
    undo = next(each for each in parsed(page).select("button") if each.text == "Undo")
    Tab(day.teacher, page).press(undo.get("aria-label", "Undo"))
    until(lambda: "The LMS still has 5 / 5" in day.why_held(unknown), 30)


def test_a_roster_before_or_after_the_lms_gives_one_student(evening):
    before = evening.ids()
    evening.import_roster("r-launch", "r-fetch", "r-bare")
    evening.launch("r-launch")
    evening.launch("launch-r")
    fetched = [row(user, ext_user_username=user) for user in ("r-launch", "launch-r", "r-fetch", "fetch-r")]
    assert "Students on the roster: 5." in evening.fetch_roster(*fetched, row("r-bare"))
    evening.launch("r-bare")  # The LMS's roster gave no id for them, and their launch does.
    users = ["r-launch", "r-fetch", "r-bare", "launch-r", "fetch-r"]
    evening.import_roster(*users)
    assert sorted(evening.ids()) == sorted([*before, *users])
    evening.server.release()
    for user in users:
        evening.decide(user, "override", points="3")
    until(lambda: [evening.mark(user) for user in users] == [3] * 5)
