"""What staff do to one person's place in a class: adding them, and correcting their details."""

from collections.abc import Sequence

from grader.errors import UserError
from grader.gradebook import models
from grader.gradebook.book import Gradebook
from grader.gradebook.class_list import ClassList
from grader.gradebook.enrolments import checked_id, live_accounts, update_enrolments
from grader.gradebook.facts import section_key
from grader.gradebook.models import Enrolment
from grader.intake.records import STAFF


def require_unused_id(book: Gradebook, id: str, but_for: int | None = None) -> None:
    """Refuse an id that anyone else in the class has, here or in another system, in any letter case."""
    for other in book.enrolments().filter(username__iexact=id).exclude(id=but_for):
        if other.joined_to_id != but_for or but_for is None:
            role = f"a {other.role} who was dropped" if other.status == Enrolment.DROPPED else f"a {other.role}"
            raise UserError(f"The id {id} is in use: {other} is {role} in this class.")
    # Reading the whole class is slow, so it is done only if some account's text has the id in it.
    accounts = live_accounts().filter(enrolment__klass=book.id)
    if not id.isascii() or accounts.filter(keys__icontains=id).exists():
        for student in ClassList(book).known_as(id):
            if student.number != but_for and id not in student.former_ids:
                raise UserError(f"The id {id} is in use: another system knows {student} by it.")


def add_person(
    book: Gradebook, id: str, role: str, name: str = "", email: str = "", sections: Sequence[str] = ()
) -> Enrolment:
    """Give someone new a place in the class. They are never taken for anyone who is in it already."""
    id = checked_id(id)
    with book.writing():
        require_unused_id(book, id)
        if email:
            require_unused_id(book, email)
        enrolment = Enrolment.objects.create(klass_id=book.id, role=role, username=id, first_username=id)
        _note_details(book, enrolment, [("id", id)], name, email, sections or None)
    return enrolment


def change_details(book: Gradebook, enrolment: Enrolment, name: str, email: str, sections: Sequence[str]) -> None:
    """Correct someone's name, address or sections. A later roster that says something new comes before this."""
    with book.writing():
        enrolment.refresh_from_db()
        if enrolment.name and not name:
            raise UserError("A name can be changed, but not removed.")
        if enrolment.email and not email:
            raise UserError("An email address can be changed, but not removed.")
        if email and email != enrolment.email:
            require_unused_id(book, email, but_for=enrolment.pk)
            _forget_typed_address(enrolment)
        _note_details(book, enrolment, [], name, email, None if list(sections) == enrolment.sections else sections)


def _forget_typed_address(enrolment: Enrolment) -> None:
    """An address that was mistyped here may be somebody else's, and must no longer lead to this student."""
    for account in models.Account.objects.filter(enrolment=enrolment, system=STAFF):
        account.keys = [key for key in account.keys if key != ["campus", enrolment.email]]
        account.save()


def _note_details(
    book: Gradebook,
    enrolment: Enrolment,
    keys: list[tuple[str, str]],
    name: str,
    email: str,
    sections: Sequence[str] | None,
) -> None:
    models.Account.objects.create(
        enrolment=enrolment,
        system=STAFF,
        key=enrolment.username if keys else "",
        name=" ".join(name.split())[:200],
        keys=[*keys, ("campus", email)] if email else keys,
        sections=None if sections is None else list(sections),
    )
    update_enrolments(book, [enrolment.pk], "their section changed")
    enrolment.refresh_from_db()


def section_names(book: Gradebook) -> list[str]:
    """List the sections that the class's present students are in, each in one of its spellings."""
    names = {name for sections in book.students().values_list("sections", flat=True).distinct() for name in sections}
    return sorted({section_key(name): name for name in sorted(names, reverse=True)}.values())
