"""Works out each enrolment's name, sections and status from the accounts and decisions that are in force."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from django.db.models import Q, QuerySet

from grader.errors import UserError
from grader.gradebook import grade_cache, models
from grader.gradebook.book import Gradebook
from grader.gradebook.database import batches
from grader.gradebook.facts import live_targets
from grader.gradebook.models import Enrolment
from grader.intake.records import CANVAS, LTI, ROSTER, STAFF
from grader.intake.roster_file import MAX_ID_LENGTH

LISTING_SYSTEMS = ROSTER, STAFF, LTI  # These say that someone is in the class. A download only says that work came.
_DERIVED = ["username", "name", "email", "sections", "groups", "status", "joined_to_id", "listed", "doubt"]


def checked_id(text: str) -> str:
    """Return an id as it was typed, without the spaces around it."""
    text = text.strip()
    if not text or len(text) > MAX_ID_LENGTH or not text.isprintable():
        raise UserError(f"An id must have from 1 to {MAX_ID_LENGTH} characters, all of them printable.")
    return text


def live_accounts() -> Any:
    """Select the accounts that count, the oldest first. Those of an import that was undone do not."""
    return models.Account.objects.filter(source__undone=None).order_by("id")


def joinings(book: Gradebook) -> dict[int, int]:
    """Map each student whom staff have joined to another to that other student."""
    decisions = models.Adjustment.objects.filter(klass=book.id, kind="same").values("id")
    targets = live_targets().filter(adjustment__in=decisions).order_by("adjustment")
    return dict(targets.values_list("enrolment", "adjustment__other"))


def update_enrolments(book: Gradebook, numbers: Collection[int], cause: str = "") -> None:
    """Bring these enrolments and their grades up to date, after a change to their accounts or decisions."""
    joined, wanted = joinings(book), set(numbers)
    pairs = (
        {*joined.items(), *book.enrolments().exclude(joined_to=None).values_list("id", "joined_to")}
        if joined or _any_joined(numbers)
        else set()
    )
    related: set[int] = set()
    while more := {number for pair in pairs if (wanted | related) & set(pair) for number in pair} - related:
        related |= more
    changed = [
        each for batch in (*batches(sorted(wanted - related)), sorted(related)) for each in _derive(batch, joined)
    ]
    _require_distinct_ids(book, changed)
    Enrolment.objects.bulk_create(changed, update_conflicts=True, update_fields=_DERIVED, unique_fields=["id"])
    holders = {each.pk: each.joined_to_id for each in changed if each.status == Enrolment.JOINED}
    had = list(_announced(holders).filter(has_work=True).values_list("enrolment", "assignment", "announced"))
    grade_cache.discard([each.pk for each in changed if each.status in (Enrolment.JOINED, Enrolment.REMOVED)])
    ask_for_review(related)
    grade_cache.refresh(book, {each.pk for each in changed if not each.is_staff} | related, cause=cause)
    # The grades of someone who was joined are gone, so `refresh` cannot see those move.
    for number, assignment, old in had:
        new = _announced([holders[number] or 0]).filter(assignment=assignment).first()
        if new and new.announced != old:
            what = f"{book.lesson_ids[assignment]} {old} (as {Enrolment.objects.get(id=number).username})"
            models.Change.objects.create(
                klass_id=book.id, enrolment=new.enrolment, what=f"{what} → {new.announced}", cause=cause
            )


def _announced(enrolments: Collection[int]) -> QuerySet[models.Grade]:
    return models.Grade.objects.filter(enrolment__in=list(enrolments), released=False).exclude(announced="")


def pass_on_sections(joined: Enrolment, holder: Enrolment) -> None:
    """Keep a student's sections, and so their extensions, when they are joined to an entry that no roster lists."""
    rostered = set(live_accounts().filter(enrolment__in=[joined, holder], system=ROSTER).values_list("enrolment"))
    if joined.sections and (holder.pk,) not in rostered and (rostered or not holder.sections):
        models.Account.objects.create(enrolment=holder, system=STAFF, key="", sections=joined.sections)


def _any_joined(numbers: Collection[int]) -> bool:
    return any(
        Enrolment.objects.filter(Q(joined_to__in=batch) | Q(id__in=batch, status=Enrolment.JOINED)).exists()
        for batch in batches(list(numbers), 400)
    )


def ask_for_review(enrolments: Collection[int]) -> None:
    """Have the grader look again at what these students' attempts import, since their other attempts have changed."""
    for batch in batches(list(enrolments), 400):
        theirs = models.Submission.objects.filter(enrolment__in=batch, evaluation__may_borrow=True)
        theirs.exclude(to_do=models.Submission.GRADE).update(to_do=models.Submission.REVIEW)


def _require_distinct_ids(book: Gradebook, changed: Sequence[Enrolment]) -> None:
    wanted = {each.username: each for each in changed if each.status != Enrolment.REMOVED}
    for batch in batches(list(wanted), 900):
        for number, username in book.enrolments().filter(username__in=batch).values_list("id", "username"):
            if number != wanted[username].pk:
                raise UserError(f"The id {username} is somebody else's now. Correct theirs first.")


def _derive(numbers: Sequence[int], joined: dict[int, int]) -> list[Enrolment]:
    """Work out the columns of enrolments among which every joining is whole, and return those that changed."""
    rows = {each.pk: each for each in Enrolment.objects.filter(id__in=numbers)}
    accounts, decisions = defaultdict(list), defaultdict(list)
    for account in live_accounts().filter(enrolment__in=numbers):
        accounts[account.enrolment_id].append(account)
    about_them = live_targets().filter(enrolment__in=numbers, assignment=None).order_by("adjustment")
    for number, kind, key in about_them.values_list("enrolment", "adjustment__kind", "adjustment__key"):
        decisions[number].append((kind, key))
    present = {number for number in rows if any(map(_lists_them, accounts[number]))}
    present |= set(
        models.Submission.objects.filter(enrolment__in=numbers, withdrawn=False).values_list("enrolment", flat=True)
    )
    present |= set(
        Enrolment.objects.filter(id__in=numbers, person__last_login__isnull=False).values_list("id", flat=True)
    )
    families = defaultdict(list)
    for number in rows:
        families[_holder(number, joined, present)].append(number)
    before = {number: [getattr(row, name) for name in _DERIVED] for number, row in rows.items()}
    for holder, family in families.items():
        for number in family:
            row, members = rows[number], family if number == holder else [number]
            own = sorted((each for member in members for each in accounts[member]), key=lambda each: each.pk)
            superseded = _from_before_joining([each for each in members if each != number])
            _describe(row, own, superseded, decisions[number], has_joined=len(family) > 1)
            row.joined_to_id = None if number == holder else holder
            if number not in present:
                row.status = Enrolment.REMOVED
            elif row.joined_to_id:
                row.status = Enrolment.JOINED
    return [row for number, row in rows.items() if before[number] != [getattr(row, name) for name in _DERIVED]]


def _lists_them(account: models.Account) -> bool:
    """A correction of someone's details has no key, and says nothing of whether they belong in the class."""
    return account.system in LISTING_SYSTEMS and bool(account.key)


def _from_before_joining(joined: Collection[int]) -> set[int]:
    """Return the accounts that these students had before they were joined to another, whose own details come first."""
    found: set[int] = set()
    for number in joined:
        joining = live_targets().filter(enrolment=number, adjustment__kind="same").latest("adjustment").adjustment
        earlier = live_accounts().filter(Q(source=None) | Q(source__made__lte=joining.made), enrolment=number)
        found |= set(earlier.values_list("id", flat=True))
    return found


def _holder(number: int, joined: dict[int, int], present: Collection[int]) -> int:
    """Follow the joinings from a student to the one who holds their grades."""
    chain = [number]
    while number in present and (other := joined.get(chain[-1])) and other in present:
        if other in chain:
            raise UserError("Those two are joined the other way round already.")
        chain.append(other)
    return chain[-1]


def _describe(
    row: Enrolment,
    accounts: Sequence[models.Account],
    superseded: Collection[int],
    decisions: Sequence[tuple[str, str]],
    has_joined: bool,
) -> None:
    kinds = [kind for kind, _ in decisions]
    row.username = next((key for kind, key in reversed(decisions) if kind == "rename"), row.first_username)
    last_move = next((kind for kind in reversed(kinds) if kind in ("drop", "restore")), "")
    row.status = Enrolment.DROPPED if last_move == "drop" else Enrolment.ACTIVE
    row.listed = any(map(_lists_them, accounts)) or bool({"confirm", "match"} & set(kinds))
    doubts = [each.doubt for each in accounts if each.doubt]
    row.doubt = doubts[0] if doubts and not (row.listed or has_joined) else ""
    # What a roster or staff say comes first, and the latest of that. Canvas's downloads run a name's words together.
    by_worth = sorted(
        _without_repeats(accounts),
        key=lambda each: (each.system in (ROSTER, STAFF), each.system != CANVAS, each.pk not in superseded),
    )[::-1]
    if by_worth:
        row.name = next((each.name for each in by_worth if each.name), "")
        row.email = next((value for each in by_worth for _, value in each.keys if "@" in value), "")
        row.sections = next((each.sections for each in by_worth if each.sections is not None), [])
        row.groups = next((each.groups for each in by_worth if each.groups is not None), [])


def _without_repeats(accounts: Sequence[models.Account]) -> list[models.Account]:
    """A roster that only says again what the last one said does not undo a correction that staff made in between."""
    kept, last = [], None
    for account in accounts:
        if account.system == ROSTER:
            said = account.name, account.keys, account.sections, account.groups
            if said == last:
                continue
            last = said
        kept.append(account)
    return kept
