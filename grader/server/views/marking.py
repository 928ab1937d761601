"""Marking across the class: written answers one question at a time, and named mistakes once for all who made them."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from msgspec.structs import replace

from grader.course import Course
from grader.diagnosis.catalogue import Catalogue
from grader.errors import UserError
from grader.gradebook import comments, models, regrades
from grader.gradebook.class_findings import Shared, class_findings
from grader.gradebook.marking import Pile, Question, Verdict, question_of, revision
from grader.gradebook.rules.records import MistakeRuling, RubricItem
from grader.gradebook.rules.rubrics import Rubric
from grader.gradebook.typed_values import read_signed_points
from grader.judging.digests import digest
from grader.server import schedule
from grader.server.access import STAFF, allow
from grader.server.forms import number_in, with_moves
from grader.server.marking_queue import Queue
from grader.server.site import Visit
from grader.server.views.lookup import page_of, student_numbered

_NAMES_SHOWN = 50


@allow(*STAFF)
def overview(request: HttpRequest, here: Visit) -> HttpResponse:
    book = here.book
    grades = models.Grade.objects.filter(has_work=True, released__in=[False])
    lessons = [
        each
        for each in book.course.lessons
        if not each.dropped and grades.filter(assignment=book.assignments[each.id]).exists()
    ]
    context = {
        "questions": [
            (lesson, each, *Question(book, lesson, each).progress()) for lesson in lessons for each in lesson.asked
        ],
        "lessons": lessons,
        "requests": regrades.requests(book).filter(reply=None).count(),
    }
    return render(request, "staff/marking.html", context)


def _question_named(here: Visit, name: str, question_id: str) -> Question:
    lesson = schedule.lesson_for(here, name)
    try:
        return Question(here.book, lesson, question_of(lesson, question_id))
    except UserError:
        raise Http404 from None


@dataclass
class _Desk:
    """One marker at one question. With a `student`, at that student's answer alone."""

    request: HttpRequest
    author: str
    question: Question
    queue: Queue
    student: int | None
    digest: str  # of that student's answer; empty for their latest

    def find(self, key: str) -> Pile | None:
        return self.question.pile_of(self.student, self.digest) if self.student else self.question.pile(key)

    def save(self, pile: Pile, form: QueryDict) -> None:
        answer, items = pile.answer, form.getlist("item")
        from_full = "from_full" in form  # as the page said
        if not (items or form.get("points", "").strip() or from_full):  # So that a stray Enter gives nobody 0.
            raise UserError("Choose an item, or give points. For no marks, press 0.")
        verdict = Verdict(items, read_signed_points(form.get("points", "")), form.get("comment", ""), from_full)
        book, lesson = self.question.book, self.question.lesson.id
        before = regrades.marks_now(book, self.student, lesson) if self.student else []
        self.question.mark(
            answer.digest, verdict, self.author, seen=form.get("seen", ""), student=self.student or pile.owner
        )
        if self.student:
            moved = regrades.movement(book, self.student, lesson, before, "the answer has the score that it had")
            messages.success(self.request, f"The answer's mark is saved. {moved}")

    def edit_rubric(self, key: str, form: QueryDict) -> None:
        text, points = form.get(f"text-{key}", ""), read_signed_points(form.get(f"points-{key}", ""))
        if not (item := self.question.rubric().items.get(key)):
            self.question.add_item(text, points, self.author)
            return
        changed = replace(item, text=text, points=points, retired=f"retired-{key}" in form)
        moves = self.question.change_item(changed, self.author, seen=form.get(f"seen-{key}", ""))
        messages.success(self.request, f"The item is changed. Marks that moved with it: {len(moves)}.")

    def act(self, form: QueryDict) -> tuple[Pile | None, bool]:
        """Return the answer to show next, and whether what was typed still belongs to it."""
        key, action = form.get("answer", ""), form.get("do", "")
        pile = self.find(key)
        try:
            if action.startswith("item-"):
                self.edit_rubric(action.removeprefix("item-"), form)
                return self.find(key), True
            if action in ("start-from-full", "start-from-0"):
                moves = self.question.start_from(action == "start-from-full", self.author)
                messages.success(self.request, f"That is changed. Marks that moved with it: {len(moves)}.")
                return self.find(key), False
            if action == "save":
                if pile is None or pile.answer.digest != form.get("digest"):
                    raise UserError("That answer has just been replaced by a newer one, so your mark was not given.")
                self.save(pile, form)
        except UserError as error:
            messages.error(self.request, str(error))
            if pile or self.student:
                pile = self.find(key)
                return pile, pile is not None and pile.answer.digest == form.get("digest")
            return self.queue.next_unmarked(key), False
        if self.student:
            return self.find(key), False
        return (action == "back" and self.find(form.get("last", ""))) or self.queue.next_unmarked(key), False


def _unsaved_rubric_rows(rubric: Rubric, form: QueryDict) -> set[str]:
    """Return the keys of the rubric's rows that the marker has typed in, and that are not stored as they typed them."""
    stored = {key: revision(item) for key, item in rubric.items.items()}
    unsaved = set()
    for key in stored.keys() | {"new"}:
        text, points = form.get(f"text-{key}", ""), form.get(f"points-{key}", "")
        if f"text-{key}" not in form or (key == "new" and not (text or points)):
            continue
        try:
            typed = revision(
                RubricItem(key, text.strip(), read_signed_points(points), "", retired=f"retired-{key}" in form)
            )
        except UserError:
            typed = "unreadable"
        if typed not in (stored.values() if key == "new" else (stored[key], form.get(f"seen-{key}"))):
            unsaved.add(key)
    return unsaved


@allow(*STAFF, methods=["GET", "POST"])
def question(request: HttpRequest, here: Visit, name: str, question_id: str) -> HttpResponse:
    asked, keeps_typing = _question_named(here, name, question_id), False
    student = student_numbered(here, number_in(request.GET, "student")).pk if "student" in request.GET else None
    if student and "request" in request.GET:
        if not (disputing := regrades.requests(here.book).filter(id=number_in(request.GET, "request")).first()):
            raise Http404
        return redirect(f"{request.path}?student={student}&answer={asked.disputed(disputing)}")
    chosen = request.GET.get("answer", "")
    desk = _Desk(request, here.author, asked, Queue(here.site.holds, asked, here.member.pk), student, chosen)
    if request.method == "POST":
        pile, keeps_typing = desk.act(request.POST)
    else:
        pile = desk.find(chosen) if chosen or student else desk.queue.next_unmarked()
    if pile:
        desk.queue.hold(pile.key)
    with_names = "names" in request.GET or bool(student)
    context = {
        "lesson": asked.lesson,
        "question": asked.question,
        "pile": pile,
        "authors": models.Enrolment.objects.filter(id__in=pile.students[:_NAMES_SHOWN]) if pile and with_names else [],
        "revision": revision,
        "rubric": (rubric := asked.rubric()),
        "unsaved_rows": _unsaved_rubric_rows(rubric, request.POST),
        "starts_from_full": asked.starts_from_full(),
        "typed": request.POST if keeps_typing else None,
        "last": request.POST.get("last" if keeps_typing else "answer", ""),
        "scores": asked.scores(),
        "with_others": len(desk.queue.held_by_others()),
        "names": with_names,
        "one_student": bool(student),
    }
    return render(request, "staff/question.html", context)


@allow(*STAFF)
def answers(request: HttpRequest, here: Visit, name: str, question_id: str) -> HttpResponse:
    asked = _question_named(here, name, question_id)
    page = page_of(request, list(asked.scores().items()))
    written = models.WrittenAnswer.objects.filter(digest__in=[key.partition("-")[0] for key, _ in page])
    context = {
        "lesson": asked.lesson,
        "question": asked.question,
        "page": page,
        "texts": dict(written.values_list("digest", "text")),
    }
    return render(request, "staff/answers.html", context)


@lru_cache(maxsize=16)
def _catalogued(root: Path) -> frozenset[tuple[str, str]]:
    """Return the id and message of each mistake that the course words itself."""
    return frozenset(
        (each.cause.id, each.cause.message) for each in Catalogue(Course.load(root)).mistakes if each.cause
    )


def _wording(here: Visit, mistake: Shared) -> str:
    """A ruling on a known mistake outlasts its rewording. One on an error is only for those who had that very error."""
    return "" if (mistake.name, mistake.message) in _catalogued(here.book.written.root) else mistake.message


@allow(*STAFF, methods=["GET", "POST"])
def mistakes(request: HttpRequest, here: Visit, name: str) -> HttpResponse:
    book, sent, lesson = here.book, request.POST, schedule.lesson_for(here, name)
    found = sorted(class_findings(book, [lesson]).mistakes, key=lambda each: -len(each.students))
    made = {digest(each.function, each.name, each.message): each for each in found}
    if request.method == "POST":
        try:
            if not (mistake := made.get(sent.get("mistake", ""))):
                raise UserError("Nobody's work that counts has that mistake any more.")
            credit, about = (
                read_signed_points(sent.get("credit", "")),
                (mistake.function, mistake.name, _wording(here, mistake)),
            )
            ruling = MistakeRuling(*about, sent.get("comment", ""), credit, here.author)
            moves = comments.rule_on_mistake(book, lesson, ruling, sent.get("seen", ""))
            messages.success(
                request, with_moves("That now holds for everyone who has this mistake, now or later.", moves)
            )
            return redirect(request.get_full_path())
        except UserError as error:
            messages.error(request, str(error))
    page, rulings = page_of(request, list(made.items()), 40), comments.rulings_of(book, lesson.id)
    context = {
        "lesson": lesson,
        "page": page,
        "rulings": {
            key: rulings.get((x.function, x.name, _wording(here, x))) or rulings.get((x.function, x.name, ""))
            for key, x in page
        },
        "names": book.students().in_bulk([number for _, each in page for number in each.students[:_NAMES_SHOWN]]),
        "most": _NAMES_SHOWN,
    }
    return render(request, "staff/mistakes.html", context, status=400 if sent else 200)
