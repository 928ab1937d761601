"""The links, tokens and passwords that sign people in, and the rules by which one sign-in reaches several classes.

An id is only known to be unique within its class, and an instructor can make a link for anyone in theirs. So a link
never opens a class that its maker does not teach, and two classes share a sign-in only if its holder, or someone who is
trusted with both classes, says so. An instructor may also have used a student's link and kept the sign-in, so no
class is ever added to a sign-in that someone who does not teach that class could hold.
"""

import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import timedelta
from hashlib import sha256

from django.contrib import auth
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils import timezone

from grader.errors import UserError
from grader.gradebook.book import Gradebook
from grader.gradebook.database import atomic, batches
from grader.gradebook.models import Enrolment, Person
from grader.gradebook.models.fields import storable
from grader.intake.identity import name_key, names_agree
from grader.server.models import Link, LinkUse, Token

LINK_DAYS = 30
_NO_PASSWORD = "!"
_MAX_WITH_ONE_ID = 5
_ONLY_CLASSES = "only_classes"  # in the session of a browser that an LMS signed in
_KNOWS_PASSWORD = "knows_password"  # in the session


def hashed(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def active_places() -> QuerySet[Enrolment]:
    """Select the enrolments that let their person into a class."""
    return Enrolment.objects.filter(
        Q(status=Enrolment.ACTIVE) | Q(status=Enrolment.JOINED, joined_to__status=Enrolment.ACTIVE)
    )


def places_of(person: Person) -> QuerySet[Enrolment]:
    return active_places().filter(person=person).select_related("klass")


def _taught_by(person: int) -> set[str]:
    """Return the ids of the classes in which someone is an instructor."""
    return set(active_places().filter(person=person, role=Enrolment.INSTRUCTOR).values_list("klass", flat=True))


def share_sign_ins(book: Gradebook, places: Sequence[Enrolment], by: Person | None) -> list[Enrolment]:
    """Give those with no sign-in the one that they have in another class, and return them.

    The id must be the same, and so must the name or address. A student must not become staff, or the other way round.
    `by` must teach the other class too, unless it is None, which is the server's operator. Whoever made the links
    that opened the sign-in must teach this one.
    """
    others = active_places().exclude(klass=book.id).exclude(person=None).filter(listed=True)
    if by:
        others = others.filter(klass__in=_taught_by(by.pk))
    instructors = active_places().filter(klass=book.id, role=Enrolment.INSTRUCTOR).exclude(person=None)
    strangers = LinkUse.objects.exclude(made_by__in=instructors.values("person"))
    others = others.exclude(person__in=strangers.values("person"))
    by_id = defaultdict(list)
    for batch in batches([each.username for each in places if each.person_id is None], 900):
        for other in others.filter(username__in=batch):
            by_id[other.username].append(other)
    here = set(book.enrolments().exclude(person=None).values_list("person", flat=True)) if by_id else set()
    shared = []
    for place in places:
        fitting = {x.person_id for x in by_id[place.username] if _may_be_one_person(place, x, is_vouched=by is None)}
        if place.person_id is None and len(fitting) == 1 and not fitting & here:
            _give(place, person := fitting.pop())
            here.add(person)
            shared.append(place)
    return shared


def _may_be_one_person(place: Enrolment, other: Enrolment, is_vouched: bool) -> bool:
    if place.is_staff != other.is_staff or not place.listed:
        return False
    if place.name and other.name:
        return name_key(place.name) == name_key(other.name) or (is_vouched and names_agree(place.name, other.name))
    if place.email and other.email:
        return bool(place.email.casefold() == other.email.casefold())
    return is_vouched  # An id alone may be a slip in a roster.


def end_if_mistaken(book: Gradebook, place: Enrolment, old_id: str) -> bool:
    """After a correction, end a sign-in that a place shares only because it had somebody else's details."""
    place.refresh_from_db()
    twins = Enrolment.objects.filter(person=place.person_id, username=old_id).exclude(id=place.pk)
    has_same_id = place.username == old_id
    if place.person_id is None or all(_may_be_one_person(place, each, is_vouched=has_same_id) for each in twins):
        return False
    end_sign_in(book, place)
    return True


def _give(place: Enrolment, person: int | None) -> None:
    if person:  # An import that was undone may have left them a place here, which they no longer need.
        Enrolment.objects.filter(klass=place.klass_id, person=person, status=Enrolment.REMOVED).update(person=None)
    Enrolment.objects.filter(id=place.pk).update(person=person)
    place.person_id = person


def give_own_sign_in(place: Enrolment) -> Person:
    """Make a new sign-in that reaches this place and no other."""
    person = Person.objects.create(login=place.username, name=place.name, password=_NO_PASSWORD)
    _give(place, person.pk)
    return person


def _with_sign_ins(book: Gradebook, places: Sequence[Enrolment], by: Person | None) -> None:
    share_sign_ins(book, places, by)
    for place in places:
        if place.person_id is None:
            give_own_sign_in(place)


def new_links(book: Gradebook, places: Sequence[Enrolment], by: Person | None, address: str) -> list[str]:
    """Make a link for each place, which cancels any that it had. `by` is None for the server's operator."""
    made = [secrets.token_hex(20) for _ in places]
    with book.writing():
        _with_sign_ins(book, places, by)
        for batch in batches([each.pk for each in places], 900):
            Link.objects.filter(enrolment__in=batch).delete()
        Link.objects.bulk_create(
            Link(digest=hashed(secret), enrolment=place, made_by=by) for secret, place in zip(made, places, strict=True)
        )
    return [f"{address}/sign-in/{secret}" for secret in made]


def operators_token(book: Gradebook, place: Enrolment) -> str:
    """Make a token for someone, beside any that they have."""
    with book.writing():
        _with_sign_ins(book, [place], None)
        return _new_token(place.person_id)


def own_token(person: Person) -> str:
    """Make a token that ends the person's old ones."""
    with atomic():
        Token.objects.filter(person=person).delete()
        return _new_token(person.pk)


def _new_token(person: int | None) -> str:
    secret = secrets.token_hex(20)
    Token.objects.create(digest=hashed(secret), person_id=person)
    return secret


def person_with_token(token: str) -> Person | None:
    return Person.objects.filter(token__digest=hashed(token)).first()


def person_with_password(id: str, password: str) -> Person | None:
    """Find someone by their id in any of their classes, in any letter case, and their password."""
    places = active_places().filter(Q(username__iexact=storable(id)) | Q(person__login=id)).values("person")
    people = list(Person.objects.filter(id__in=places).exclude(password__startswith=_NO_PASSWORD)[:_MAX_WITH_ONE_ID])
    if not people:
        Person().set_password(password)  # It takes as long as a check would, so the time does not tell who is here.
    return next((each for each in people if each.check_password(password)), None)


def unexpired_links() -> QuerySet[Link]:
    return Link.objects.filter(made__gt=timezone.now() - timedelta(days=LINK_DAYS))


def find_link(secret: str) -> Link | None:
    links = unexpired_links().filter(digest=hashed(secret), enrolment__in=active_places())
    return links.select_related("enrolment__klass").first()


def may_reach_all(place: Enrolment, trusted_with: Collection[str]) -> bool:
    """Say whether every class that a place's sign-in has is among these."""
    theirs = Enrolment.objects.filter(person=place.person_id).exclude(status=Enrolment.REMOVED)
    return place.person_id is not None and not theirs.exclude(klass__in=trusted_with).exists()


def opens_every_class(link: Link) -> bool:
    """Say whether a link may sign its holder in to the sign-in that the place has now, with all of its classes."""
    place = link.enrolment
    if link.made_by_id is None:
        return place.person_id is not None
    return may_reach_all(place, {place.klass_id, *_taught_by(link.made_by_id)})


def may_add(link: Link, person: Person) -> bool:
    """Say whether someone who is signed in could add the link's class to their own sign-in."""
    theirs = Enrolment.objects.filter(klass=link.enrolment.klass_id, person=person)
    return not theirs.exclude(status=Enrolment.REMOVED).exists()


def use_link(link: Link, signed_in: Person | None, add: bool, knows_password: bool) -> Person | None:
    """Use a link up, and return whom to sign in. With `add`, its class joins the sign-in that the browser has."""
    place = link.enrolment
    with atomic():
        if not Link.objects.filter(digest=link.digest).delete()[0]:  # Of two requests at once, only one deletes it.
            return None
        place.refresh_from_db()
        if signed_in and signed_in.pk == place.person_id:
            return signed_in
        if signed_in and add:
            if not may_add(link, signed_in):
                raise UserError("You have a place in that class already.")
            is_shared = LinkUse.objects.filter(person=signed_in).exclude(made_by=link.made_by_id).exists()
            person = _for_this_browser_alone(signed_in, knows_password) if is_shared else signed_in
            _give(place, person.pk)
        else:
            person = Person.objects.get(id=place.person_id) if opens_every_class(link) else give_own_sign_in(place)
        if link.made_by_id not in (None, person.pk):
            LinkUse.objects.get_or_create(person=person, made_by_id=link.made_by_id)
        return person


def _for_this_browser_alone(old: Person, keeps_password: bool) -> Person:
    """Move a person's places to a new sign-in, which their other browsers, links and tokens do not reach."""
    password = old.password if keeps_password else _NO_PASSWORD
    new = Person.objects.create(login=old.login, name=old.name, password=password)
    Link.objects.filter(enrolment__person=old).delete()
    Link.objects.filter(made_by=old).update(made_by=new)
    LinkUse.objects.filter(made_by=old).update(made_by=new)
    Enrolment.objects.filter(person=old).update(person=new)
    return new


def note_password_known(request: HttpRequest) -> None:
    """Remember that this browser has just typed or set its person's password."""
    request.session[_KNOWS_PASSWORD] = True


def knows_password(request: HttpRequest) -> bool:
    """A change of password signs every other browser out, so what this one knows is still the password."""
    return bool(request.session.get(_KNOWS_PASSWORD))


def open_every_class(request: HttpRequest, person: Person) -> None:
    """Sign a browser in to all of a person's classes."""
    if request.user != person:  # Signing in again would spoil the forms in their other tabs.
        auth.login(request, person)
    request.session.pop(_ONLY_CLASSES, None)


def open_one_class(request: HttpRequest, book: Gradebook, place: Enrolment) -> None:
    """Sign a browser in to one place. An LMS answers to that class's instructors, so it vouches for no other class."""
    with book.writing():
        place.refresh_from_db()
        person = place.person or give_own_sign_in(place)
    if request.user != person:
        auth.login(request, person)
        request.session[_ONLY_CLASSES] = []
    open_also(request, book.id)


def open_also(request: HttpRequest, class_id: str) -> bool:
    """Let a browser that is kept to some classes into one more, and say whether it is such a browser."""
    if is_limited := _ONLY_CLASSES in request.session:
        request.session[_ONLY_CLASSES] = sorted({*request.session[_ONLY_CLASSES], class_id})
    return is_limited


def places_open_to(request: HttpRequest, person: Person) -> list[Enrolment]:
    """List the places of the signed-in person that this browser may use, the newest class first."""
    only = request.session.get(_ONLY_CLASSES)
    return [each for each in places_of(person).order_by("-klass__made") if only is None or each.klass_id in only]


def has_whole_sign_in(request: HttpRequest, person: Person) -> bool:
    """Say whether this browser may act for the person in every class of theirs, as setting a password does."""
    only = request.session.get(_ONLY_CLASSES)
    theirs = Enrolment.objects.filter(person=person).exclude(status=Enrolment.REMOVED)
    return only is None or not theirs.exclude(klass__in=only).exists()


def end_sign_in(book: Gradebook, place: Enrolment) -> None:
    """Shut every browser, password, link and token out of one place. The person's other classes are not touched."""
    with book.writing():
        for each in book.enrolments().filter(Q(id=place.pk) | Q(joined_to=place.pk)):
            _give(each, None)
            Link.objects.filter(enrolment=each).delete()
