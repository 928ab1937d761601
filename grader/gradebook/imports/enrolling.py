"""Records the matches of an import: a new enrolment for each newcomer, and an account for everyone."""

from collections.abc import Sequence

from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_list import ClassList
from grader.gradebook.database import batches
from grader.gradebook.enrolments import joinings
from grader.gradebook.imports.matching import Match
from grader.gradebook.models import Enrolment
from grader.intake.records import MOODLE, ROSTER


def enrol(book: Gradebook, everyone: ClassList, matches: Sequence[Match], source: models.Import | None) -> list[int]:
    """Return the enrolment of each match, in order. Call `update_enrolments` on them afterwards."""
    numbers = {each: each.enrolment or each.student.number for each in matches if each.student}
    newcomers = [each for each in matches if not each.student]
    numbers |= _return_or_create(book, everyone, newcomers)
    has_sections, has_groups = (any(getattr(each.account, name) for each in matches) for name in ("sections", "groups"))
    models.Account.objects.bulk_create(
        models.Account(
            enrolment_id=numbers[each],
            source=source,
            system=each.account.system,
            key=each.account.id,
            name=each.account.name,
            keys=[(key.kind, key.value) for key in each.account.keys],
            sections=each.account.sections if has_sections else None,
            groups=each.account.groups if has_groups else None,
            doubt=each.doubt,
            suggested_id=each.suggested.number if each.suggested else None,
        )
        for each in matches
    )
    models.Change.objects.bulk_create(
        models.Change(klass_id=book.id, enrolment_id=each.student.number, what=_joining(each))
        for each in matches
        if each.student and not each.enrolment and _is_worth_listing(each)
    )
    return [numbers[each] for each in matches]


def _is_worth_listing(match: Match) -> bool:
    """Finding work by a roster's own ids is the ordinary case. Joining two systems' accounts, or by a name, is not."""
    assert match.student
    systems = {match.account.system, *match.student.accounts} - {ROSTER}
    return match.by_name or (len(systems) > 1 and match.account.system != ROSTER)


def _joining(match: Match) -> str:
    account = match.account
    known_as = f"{account.shown_as or account.id} {account.name}".strip()
    if account.system == ROSTER:
        return f"is {known_as} on the roster, going by the name"
    how = f"{account.system}, going by the name" if match.by_name else account.system
    return f"also has the work of {known_as} ({how})"


def _earlier_enrolments(book: Gradebook, newcomers: Sequence[Match]) -> dict[Match, tuple[int, str]]:
    """Return the number and id that each newcomer had before their import was undone."""
    removed = models.Account.objects.filter(enrolment__klass=book.id, enrolment__status=Enrolment.REMOVED)
    columns = "system", "key", "name", "enrolment", "enrolment__username"
    earlier = {row[:3]: row[3:] for row in removed.order_by("id").values_list(*columns)}
    keys = {each: (each.account.system, each.account.id, each.account.name) for each in newcomers}
    return {each: earlier[key] for each, key in keys.items() if key in earlier and (key[0] != MOODLE or key[2])}


def restore_joinings(book: Gradebook, everyone: ClassList, matches: Sequence[Match]) -> None:
    """Someone whose import was undone is no newcomer if staff had joined them to a student who is still here."""
    if (joined := joinings(book)) and (newcomers := [each for each in matches if not each.student]):
        for each, (number, username) in _earlier_enrolments(book, newcomers).items():
            if username not in everyone.usernames and (holder := everyone.holders.get(joined.get(number, 0))):
                each.student, each.enrolment = holder, number


def _return_or_create(book: Gradebook, everyone: ClassList, newcomers: Sequence[Match]) -> dict[Match, int]:
    """Someone whose import was undone gets their old enrolment back, with whatever had been decided about them."""
    if not newcomers:
        return {}
    found, usernames = {}, {}
    for each, (number, username) in _earlier_enrolments(book, newcomers).items():
        if username not in everyone.usernames:
            everyone.usernames.add(username)
            found[each] = number
    for each in newcomers:
        if each not in found:
            usernames[everyone.claim_username(each.account)] = each
    Enrolment.objects.bulk_create(Enrolment(klass_id=book.id, username=each, first_username=each) for each in usernames)
    for batch in batches(list(usernames), 900):  # SQLite before 3.35 does not say which numbers new rows got.
        found |= {
            usernames[name]: id
            for id, name in book.enrolments().filter(username__in=batch).values_list("id", "username")
        }
    return found
