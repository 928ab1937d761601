"""Gives the people of an LMS's course their places in its class."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from hashlib import sha256

import msgspec
from django.db.models import Q, QuerySet
from pylti1p3.names_roles import NamesRolesProvisioningService

from grader.errors import UserError
from grader.gradebook import models
from grader.gradebook.adjustments import record_about_person
from grader.gradebook.book import Gradebook
from grader.gradebook.class_list import ClassList
from grader.gradebook.database import batches
from grader.gradebook.enrolments import update_enrolments
from grader.gradebook.imports import enrolling
from grader.gradebook.imports.matching import Match, match_authors, other_holder
from grader.gradebook.models import Enrolment
from grader.gradebook.rules.records import Decision
from grader.intake.records import LTI, Account, Key
from grader.server import sign_ins
from grader.server.lti.claims import Membership, Someone
from grader.server.lti.connection import FAILURES, Connector, explain
from grader.server.lti.models import Delivery, LmsCourse, LmsUser
from grader.server.models import Draft


def _users_of(book: Gradebook, course: LmsCourse) -> QuerySet[LmsUser]:
    """Select everyone whom this course's LMS has sent to the class, from any of its courses."""
    courses = LmsCourse.objects.filter(klass=book.id, platform__issuer=course.platform.issuer)
    return LmsUser.objects.filter(course__in=list(courses.values_list("id", flat=True)))


def enrol(book: Gradebook, course: LmsCourse, people: Sequence[Someone]) -> list[LmsUser]:
    """Return the course's user for each person, in order. All must have a role."""
    issuer = course.platform.issuer
    with book.writing():
        known = [
            user
            for batch in batches([each.subject for each in people], 500)
            for user in _users_of(book, course).filter(subject__in=batch)
        ]
        places = {(user.subject, user.is_staff): user.enrolment_id for user in known}
        students = [each for each in people if not each.is_staff]
        places |= _place_students(book, issuer, students, places)
        for someone in (each for each in people if each.is_staff):
            places[someone.subject, True] = _place_staff(book, issuer, someone, places.get((someone.subject, True)))
        users = [
            LmsUser(course=course, subject=x.subject, is_staff=x.is_staff, enrolment_id=places[x.subject, x.is_staff])
            for x in people
        ]
        LmsUser.objects.bulk_create(
            users,
            update_conflicts=True,
            update_fields=["enrolment", "has_left"],
            unique_fields=["course", "subject", "is_staff"],
        )
    return users


def place_for(book: Gradebook, course: LmsCourse, someone: Someone) -> Enrolment:
    """Return the place that a launch opens. Of two that are joined, it is the one with their drafts."""
    (user,) = enrol(book, course, [someone])
    own = Enrolment.objects.get(id=user.enrolment_id)
    # With the class in this query, SQLite would read all of its enrolments.
    family = Enrolment.objects.filter(Q(id=own.student_number) | Q(joined_to=own.student_number)).order_by("id")
    with_drafts = [each for each in family if Draft.objects.filter(enrolment=each).exists()]
    return own if own in with_drafts or not with_drafts else with_drafts[0]


def _account(issuer: str, someone: Someone) -> Account:
    id = f"{issuer} {someone.subject}"
    known_as = next((key.value for key in someone.keys), f"lti-{sha256(id.encode()).hexdigest()[:8]}")
    return Account(LTI, id, someone.name, someone.keys, shown_as=known_as)


@dataclass
class _Heard:
    """What an LMS has said of someone so far."""

    name: str = ""
    keys: set[Key] = field(default_factory=set)

    def new_keys(self, account: Account) -> list[Key]:
        return [key for key in account.keys if key not in self.keys]


def _heard_of(places: Sequence[int]) -> dict[int, _Heard]:
    heard = defaultdict[int, _Heard](_Heard)
    for batch in batches(places, 900):
        accounts = models.Account.objects.filter(enrolment__in=batch, system=LTI).order_by("id")
        for place, name, keys in accounts.values_list("enrolment", "name", "keys"):
            heard[place].name = name or heard[place].name
            heard[place].keys.update(Key(*pair) for pair in keys)
    return dict(heard)


def _has_news(account: Account, heard: _Heard | None) -> bool:
    """A roster may say less of someone than their launch did, which is no news."""
    return heard is None or account.name not in ("", heard.name) or bool(heard.new_keys(account))


def _place_students(
    book: Gradebook, issuer: str, students: Sequence[Someone], places: dict[tuple[str, bool], int]
) -> dict[tuple[str, bool], int]:
    known = {subject: place for (subject, is_staff), place in places.items() if not is_staff}
    by_place = _heard_of(list(known.values()))
    heard = {subject: by_place.get(place) for subject, place in known.items()}
    accounts = {each.subject: _account(issuer, each) for each in students}
    news = {subject: account for subject, account in accounts.items() if _has_news(account, heard.get(subject))}
    if not news:  # It is so for most launches, which then need not read the whole class.
        return {}
    everyone = ClassList(book)
    matches = match_authors(everyone, list(news.values()), ())
    numbers = enrolling.enrol(book, everyone, matches, None)
    update_enrolments(book, numbers, "the LMS listed them")
    for subject, match in zip(news, matches, strict=True):
        if match.enrolment:
            _join_by_new_ids(book, everyone, match, heard.get(subject) or _Heard())
    return {(subject, False): number for subject, number in zip(news, numbers, strict=True)}


def _join_by_new_ids(book: Gradebook, everyone: ClassList, match: Match, heard: _Heard) -> None:
    """A launch may show that someone from the LMS's roster was here already under another id.

    An id that the LMS gave before joins nobody, since staff may have corrected it, or undone the joining.
    """
    account = msgspec.structs.replace(match.account, keys=heard.new_keys(match.account))
    if match.student and (other := other_holder(everyone, replace(match, account=account))):
        own, holder = (Enrolment.objects.get(id=each.number) for each in (match.student, other))
        decision = Decision("same", "The LMS gave them this student's id.", author="the LMS")
        record_about_person(book, own, decision, holder)


def _place_staff(book: Gradebook, issuer: str, someone: Someone, number: int | None) -> int:
    """Staff never take over a place that is already here."""
    account = _account(issuer, someone)
    if number is None:
        id = account.shown_as
        while book.enrolments().filter(username__iexact=id).exists():
            id += "-lti"
        number = Enrolment.objects.create(klass_id=book.id, role=str(someone.role), username=id, first_username=id).pk
    Enrolment.objects.filter(id=number).update(role=str(someone.role))
    if _has_news(account := msgspec.structs.replace(account, keys=[]), _heard_of([number]).get(number)):
        models.Account.objects.create(enrolment_id=number, system=LTI, key=account.id, name=account.name)
        update_enrolments(book, [number])
    return number


def fetch_roster(book: Gradebook, course: LmsCourse) -> tuple[int, list[Enrolment]]:
    """Return how many students it has, and who has left. Their work is kept; staff who have left are signed out."""
    if not course.members_url:
        raise UserError("The LMS has not offered its roster. Allow that in the tool's settings, then open a link once.")
    try:
        with closing(Connector(course.platform, book.folder)) as connector:
            service = NamesRolesProvisioningService(connector, {"context_memberships_url": course.members_url})
            rows = msgspec.convert(service.get_members(), list[Membership])
    except (*FAILURES, msgspec.ValidationError) as failure:
        raise UserError(f"The roster could not be fetched. {explain(failure)}") from failure
    people = (row.someone(course.platform.trusts_emails, course.is_canvas) for row in rows)
    listed = {each.subject: each for each in people if each.role}
    users = LmsUser.objects.filter(course=course, has_left=False).select_related("enrolment")
    # Moodle launches a non-editing teacher as an Instructor, and lists them as a Learner.
    for user in users.filter(is_staff=True):
        if user.subject in listed and not listed[user.subject].is_staff:
            listed[user.subject] = msgspec.structs.replace(listed[user.subject], role=user.enrolment.role)
    if not listed:
        raise UserError("The LMS's roster has nobody in it, so nothing was changed.")
    with book.writing():
        present = {(user.subject, user.is_staff) for user in enrol(book, course, list(listed.values()))}
        gone = [user for user in users.all() if (user.subject, user.is_staff) not in present]
        _end(book, gone)
    return sum(not each.is_staff for each in listed.values()), [user.enrolment for user in gone]


def connect(book: Gradebook, course: LmsCourse) -> None:
    """Approve an LMS's course for this class. It forgets the people of any other class that it was approved for."""
    with book.writing():
        if not LmsCourse.objects.filter(id=course.pk, approved=False).update(approved=True, klass=book.id):
            raise UserError(f"{course.title} is connected already.")
        LmsUser.objects.filter(course=course).exclude(enrolment__klass=book.id).delete()


def disconnect(book: Gradebook, course: LmsCourse) -> None:
    """It may have been approved by mistake, so its staff are signed out."""
    with book.writing():
        LmsCourse.objects.filter(id=course.pk).update(approved=False)
        _end(book, list(LmsUser.objects.filter(course=course, is_staff=True, has_left=False)))


def _end(book: Gradebook, users: Sequence[LmsUser]) -> None:
    for batch in batches([user.pk for user in users], 900):
        LmsUser.objects.filter(id__in=batch).update(has_left=True)
        Delivery.objects.filter(user__in=batch).delete()
    for user in users:
        if user.is_staff and not LmsUser.objects.filter(enrolment=user.enrolment_id, has_left=False).exists():
            sign_ins.end_sign_in(book, user.enrolment)
