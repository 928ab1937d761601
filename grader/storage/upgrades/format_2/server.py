"""Carries over the server's tables: sign-ins, sessions, drafts, progress, and all that it knew of an LMS."""

from collections import defaultdict

from django.contrib.sessions.models import Session

from grader.gradebook import models
from grader.server.lti import models as lti
from grader.server.models import Draft, Link, Progress, Snapshot, Token
from grader.storage.upgrades.format_2.new_rows import NewRows
from grader.storage.upgrades.format_2.old_tables import SESSIONS, OldTables
from grader.storage.upgrades.format_2.people import People


def carry_server(old: OldTables, new: NewRows, people: People) -> None:
    """Add the server's rows. Most keep their numbers, and the names of their columns."""
    if address := old.setting("address", str):
        new.add(models.Setting("address", address))
    _carry_sign_ins(old, new, people)
    for row in old.server_rows("server_draft"):
        new.add(Draft(enrolment_id=people.by_member[row.pop("member_id")], **row), len(row["text"]))
    for row in old.server_rows("server_snapshot"):
        new.add(Snapshot(**row), len(row["text"]))
    for row in old.server_rows("server_progress"):
        enrolment, message = people.by_member[row.pop("member_id")], row.pop("message")
        mistakes = [(row["function"], message)] if row.pop("mistake") else []
        new.add(Progress(enrolment_id=enrolment, mistakes=mistakes, **row))
    _carry_lti(old, new, people)


def _carry_sign_ins(old: OldTables, new: NewRows, people: People) -> None:
    """A session names its person by number and holds a hash of their password, so both must stay as they were."""
    active = set()
    for row in old.server_rows("server_member"):
        person = models.Person(**{name: row[name] for name in ("id", "login", "name", "password", "last_login")})
        if row["is_active"]:
            active.add(person.pk)
        else:
            person.set_unusable_password()
        new.add(person)
    for row in old.server_rows("server_secret"):
        if (member := row["member_id"]) not in active:
            continue
        if row["kind"] == "link":
            new.add(Link(digest=row["digest"], enrolment_id=people.by_member[member], made=row["made"]))
        else:
            new.add(Token(digest=row["digest"], person_id=member, made=row["made"]))
    # In PostgreSQL they are there already, since their table is not dropped.
    sessions = [Session(**row) for row in old.server_rows(SESSIONS)]
    Session.objects.bulk_create(sessions, batch_size=1000, ignore_conflicts=True)


def _carry_lti(old: OldTables, new: NewRows, people: People) -> None:
    issuers = {}
    for row in old.server_rows("lti_platform"):
        issuers[row["id"]] = row["issuer"]
        new.add(lti.Platform(**row))
        new.add(lti.Platform.classes.through(platform_id=row["id"], class_id=new.book.id))
    places = {row["id"]: row for row in old.server_rows("lti_enrolment")}
    in_use, courses = {row["course_id"] for row in places.values()}, defaultdict(list)
    for row in old.server_rows("lti_lmscourse"):
        was_approved = row["approved"] or row["id"] in in_use
        new.add(lti.LmsCourse(klass_id=new.book.id if was_approved else None, **row))
        if was_approved:
            courses[issuers[row["platform_id"]]].append(row["id"])

    users = {row["id"]: row for row in old.server_rows("lti_lmsuser")}

    def add_user(number: int, user: int, course: int, has_left: bool) -> None:
        about = {name: users[user][name] for name in ("subject", "is_staff")}
        enrolment = people.by_member[users[user]["member_id"]]
        new.add(lti.LmsUser(id=number, course_id=course, enrolment_id=enrolment, has_left=has_left, **about))

    for number, row in places.items():
        add_user(number, row["user_id"], row["course_id"], has_left=False)
    # Format 2 forgot which course somebody had left, and knew them again in any course of their LMS.
    gone = sorted(users.keys() - {row["user_id"] for row in places.values()})
    former = ((user, course) for user in gone for course in courses[users[user]["issuer"]])
    for number, (user, course) in enumerate(former, max(places, default=0) + 1):
        add_user(number, user, course, has_left=True)

    for row in old.server_rows("lti_launch"):
        new.add(lti.Launch(**row))
    for row in old.server_rows("lti_column"):
        new.add(lti.Column(**row))
    for row in old.server_rows("lti_delivery"):
        new.add(lti.Delivery(user_id=row.pop("enrolment_id"), **row))
