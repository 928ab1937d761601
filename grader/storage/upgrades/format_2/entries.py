"""Carries over what markers wrote and students asked: marks for answers, rubrics, rulings, comments and requests."""

from msgspec.structs import asdict

from grader.gradebook import models
from grader.gradebook.packing import unpack
from grader.storage.upgrades.format_2 import records
from grader.storage.upgrades.format_2.history import Decided
from grader.storage.upgrades.format_2.new_rows import NewRows
from grader.storage.upgrades.format_2.old_tables import OldTables
from grader.storage.upgrades.format_2.people import People


def carry_entries(old: OldTables, new: NewRows, people: People, history: list[Decided]) -> None:
    """Add them in their old order, since a later one takes an earlier one's place."""
    for each in history:
        if each.decision.kind == "mark":
            new.add(_answer_mark(new, each.decision, people.enrolment_of(each.account) if each.account else None))
    comments: dict[str, models.LineComment] = {}  # by their old keys
    requests: dict[str, models.RegradeRequest] = {}
    for _, kind, lesson, account, record in old.rows("entry"):
        about = {"assignment_id": new.assignment(lesson)}
        if account:
            about["enrolment_id"] = people.enrolment_of(account)
        if kind == "rubric":
            new.add(models.RubricItem(**about, **asdict(unpack(record, records.RubricItem))))
        elif kind == "mistake":
            new.add(models.MistakeRuling(**about, **asdict(unpack(record, records.MistakeRuling))))
        elif kind == "comment":
            comment = unpack(record, records.LineComment)
            if comment.text:
                comments[comment.key] = _line_comment(comment, about)
            elif comment.key in comments:
                comments[comment.key].withdrawn = comment.made
        elif kind == "request":
            request = unpack(record, records.RegradeRequest)
            requests[request.key] = _regrade_request(request, about)
    for row in (*comments.values(), *requests.values()):
        new.add(row)


def _answer_mark(new: NewRows, mark: records.Decision, enrolment: int | None) -> models.AnswerMark:
    return models.AnswerMark(
        assignment_id=new.assignment(mark.lesson or ""),
        enrolment_id=enrolment,
        digest=mark.answer,
        points=mark.score or 0.0,
        out_of=mark.out_of or 0.0,
        comment=mark.reason,
        **{name: getattr(mark, name) for name in ("question", "items", "from_full", "author", "made")},
    )


def _line_comment(comment: records.LineComment, about: dict[str, int]) -> models.LineComment:
    same = {name: getattr(comment, name) for name in ("quoted", "text", "author", "made")}
    return models.LineComment(module=comment.at.module, line=comment.at.line, code_digest=comment.code, **same, **about)


def _regrade_request(request: records.RegradeRequest, about: dict[str, int]) -> models.RegradeRequest:
    row = models.RegradeRequest(item=request.item, score=request.score, text=request.text, made=request.made, **about)
    if reply := request.reply:
        row.reply, row.replied_by, row.replied = reply.text, reply.author, reply.made
    return row


def name_disputed_attempts() -> None:
    """Take each open request to be about the attempt whose mark its student sees. Format 2 did not record which."""
    for request in models.RegradeRequest.objects.filter(reply=None).select_related("enrolment", "assignment"):
        own = {"enrolment": request.enrolment.student_number, "assignment": request.assignment, "released": True}
        request.attempt_id = models.Grade.objects.filter(**own).values_list("submission__attempt", flat=True).first()
        request.save()
