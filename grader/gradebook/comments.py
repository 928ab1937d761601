"""What staff add to an automatic mark: a comment on a line of code, and a ruling on one named mistake."""

from uuid import uuid4

from msgspec.structs import replace

from grader.course import Lesson
from grader.errors import UserError
from grader.gradebook.entries import add_entry, current
from grader.gradebook.facts import LineComment, MistakeRuling, Move, checked_text, now
from grader.gradebook.moves import moves_recorded
from grader.gradebook.standing import ClassStanding
from grader.gradebook.store import Gradebook
from grader.intake.identity import Person
from grader.judging.digests import digest
from grader.results import Mistake, Place, as_mark


def comment_on_line(
    book: Gradebook, person: Person, lesson: Lesson, at: Place, text: str, author: str, *, seen: str
) -> LineComment:
    """`seen` is the `code_digest` of the module as the marker read it."""
    with book.writing():
        (student,) = ClassStanding(book, [lesson], people=[person])
        source = student.marks[lesson.id].sources.get(at.module, "")
        if code_digest(source) != seen:
            raise UserError("Other code of theirs counts now. Look again.")
        if not 1 <= at.line <= len(lines := source.rstrip().split("\n")):
            raise UserError(f"{at.module}.py has no line {at.line}.")
        said = checked_text(text, "comment")
        comment = LineComment(uuid4().hex[:12], lesson.id, at, seen, lines[at.line - 1], said, author)
        add_entry(comment, lesson.id, comment.key, person.accounts[0])
    return comment


def code_digest(source: str) -> str:
    return digest(source)


def change_comment(book: Gradebook, person: Person, key: str, text: str, author: str) -> None:
    """No text withdraws it."""
    with book.writing():
        for account, comment in list(current(LineComment, about=key, account__in=person.accounts)):
            said = checked_text(text, "comment", may_be_empty=True)
            return add_entry(replace(comment, text=said, author=author, made=now()), comment.lesson, key, account)
    raise UserError(f"{person} has no such comment.")


def who_made(book: Gradebook, lesson: Lesson) -> list[tuple[Mistake, list[Person]]]:
    """Each named mistake in the work that counts, the commonest first."""
    found: dict[tuple[str, str], tuple[Mistake, list[Person]]] = {}
    for student in ClassStanding(book, [lesson]):
        for key, mistake in {
            (each.function, each.id): each for each in student.result.lessons[lesson.id].mistakes
        }.items():
            found.setdefault(key, (mistake, []))[1].append(student.person)
    return sorted(found.values(), key=lambda each: -len(each[1]))


def rule_on_mistake(book: Gradebook, lesson: Lesson, ruling: MistakeRuling) -> list[Move]:
    """For everyone who has made it, or will. It replaces any earlier ruling; one that gives nothing withdraws that."""
    if not 0 <= ruling.credit <= lesson.auto_score:
        raise UserError(f"The credit must be from 0 to {as_mark(lesson.auto_score)}.")
    ruling = replace(ruling, comment=checked_text(ruling.comment, "comment", may_be_empty=True))
    with moves_recorded(book, lesson, f"{ruling.author} ruled on {ruling.mistake}") as moves:
        add_entry(ruling, lesson.id, f"{ruling.function} {ruling.mistake}")
    return moves
