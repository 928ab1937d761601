"""Moves a class to an edited course or a newer attnlab, once staff have seen which marks that would move.

The submissions that it affects are first given trial evaluations, which no page shows. Adopting swaps them in.
"""

from collections.abc import Sequence

from django.db.models import Exists, F, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from grader.gradebook import grade_cache, models
from grader.gradebook.assignments import read_for_new_questions, set_lessons
from grader.gradebook.basis import Basis, engine_digest
from grader.gradebook.book import Gradebook
from grader.gradebook.facts import live_targets, with_joined
from grader.gradebook.grade_cache import Move
from grader.gradebook.models import Proposal, Submission
from grader.judging.digests import digest, lesson_digests


def on_version(book: Gradebook, version: str) -> Gradebook:
    """Return the class as it would be on another version of its course."""
    return Gradebook(book.folder, book.row, version)


def is_shown_to_students(book: Gradebook) -> bool:
    """Say whether students can sign in to the class, or have been shown marks. Then nothing is adopted in passing."""
    is_released = any(each.released for each in book.assignments.values())
    return is_released or book.enrolments().exclude(person=None).exists()


def untried(proposed: Gradebook, basis: Basis, student: int | None = None) -> QuerySet[Submission]:
    """Select the submissions, of the class or of one student, that still need a trial evaluation on this basis."""
    submissions = proposed.submissions().exclude(to_do=Submission.GRADE)
    if student:
        submissions = submissions.filter(enrolment__in=list(with_joined([student])))
    is_current = basis.is_current(proposed) | basis.is_current(proposed, "trial")
    return submissions.exclude(id__in=submissions.filter(is_current).values("id"))


def released_among(submissions: QuerySet[Submission]) -> QuerySet[Submission]:
    """Keep the submissions whose marks students see, through a release or a decision that staff made on seeing them."""
    holder = Coalesce("enrolment__joined_to", "enrolment")
    decided = live_targets().annotate(student=holder)
    decided = decided.filter(
        student=OuterRef("student"), assignment=OuterRef("assignment"), through__gte=OuterRef("id")
    )
    shown = submissions.exclude(assignment__released=None).annotate(student=holder)
    return shown.filter(Q(release__isnull=False) | Exists(decided))


def lessons_lost(book: Gradebook, proposed: Gradebook) -> list[str]:
    """List the lessons that a version deletes or renames, although the class has work or marks on them."""
    marked = models.Grade.objects.filter(Q(has_work=True) | Q(overridden=True) | Q(score__gt=0))
    gone = (id for id in book.lessons if id not in proposed.lessons)
    return [id for id in gone if marked.filter(assignment=book.assignments[id]).exists()]


def discard_other_trials(proposed: Gradebook, basis: Basis) -> None:
    """Forget the trials of an earlier proposal. Call it while writing."""
    tried = Submission.objects.filter(assignment__klass=proposed.id).exclude(trial=None)
    tried.exclude(id__in=tried.filter(basis.is_current(proposed, "trial")).values("id")).update(trial=None)


def _lessons_affected(book: Gradebook, proposed: Gradebook) -> list[str]:
    """List the lessons whose grades may differ under the proposal."""
    ids = list(dict.fromkeys([*proposed.lessons, *book.lessons]))
    if book.row.engine != engine_digest():
        return ids
    own = Submission.objects.filter(assignment__klass=book.id)
    tried = set(own.exclude(trial=None).values_list("assignment__lesson", flat=True).distinct())
    held = set(own.filter(release__held_score__isnull=False).values_list("assignment__lesson", flat=True).distinct())
    return [
        id
        for id in ids
        if id in tried | held
        or book.lessons.get(id) != proposed.lessons.get(id)
        or book.policy(id) != proposed.policy(id)
    ]


def preview(book: Gradebook, proposed: Gradebook) -> list[Move]:
    """List the marks that adopting would move. A released mark that moves is listed once, as the student sees it."""
    moves = grade_cache.would_move(proposed, _lessons_affected(book, proposed))
    released = {(each.student, each.what) for each in moves if each.released}
    moves = [each for each in moves if each.released or (each.student, each.what) not in released]
    return moves + _moves_of_totals(book, proposed)


def _moves_of_totals(book: Gradebook, proposed: Gradebook) -> list[Move]:
    """A released lesson that becomes optional, or stops being so, moves everyone's total and none of its marks."""
    changes = [
        f"{id} becomes optional, and leaves the total"
        if new.optional
        else f"{id} becomes required, and joins the total"
        for id, new in proposed.lessons.items()
        if (old := book.lessons.get(id)) and old.optional != new.optional
        if book.assignments[id].released and not (old.dropped or new.dropped)
    ]
    return [Move(student, True, what) for what in changes for student in grade_cache.holders_of_grades(book)]


def released_state(moves: Sequence[Move]) -> str:
    """Return a hash of the released marks that would move, which is what staff agree to."""
    return digest(sorted((each.student, each.what) for each in moves if each.released))


def save_preview(proposal: Proposal, moves: Sequence[Move]) -> None:
    """Keep a preview for the staff's page. Call it while writing."""
    models.ProposedChange.objects.filter(proposal=proposal).delete()
    models.ProposedChange.objects.bulk_create(
        models.ProposedChange(proposal=proposal, enrolment_id=each.student, what=each.what, released=each.released)
        for each in moves
    )


def saved_preview(proposal: Proposal) -> list[Move]:
    rows = models.ProposedChange.objects.filter(proposal=proposal).values_list("enrolment", "released", "what")
    return [Move(*row) for row in rows]


def needs_no_grading(book: Gradebook, proposed: Gradebook) -> bool:
    """Say whether a new version differs only in what is applied after grading, such as dates, rubrics and points."""
    before = {lesson.id: lesson for lesson in book.written.lessons}
    lessons = [
        each.model_copy(update={"worth": before[each.id].worth}) if each.id in before else each
        for each in proposed.written.lessons
    ]
    manifest = proposed.written.manifest.model_copy(update={"lessons": lessons})
    old, new = lesson_digests(book.written), lesson_digests(type(book.written)(proposed.written.root, manifest))
    with_work = set(book.submissions().values_list("assignment__lesson", flat=True).distinct())
    return all(new[id] == old[id] for id in old.keys() & new.keys() & with_work)


def adopt(book: Gradebook, version: str, basis: Basis | None, cause: str = "") -> list[Move]:
    """Make a version the class's own. With no `basis`, the results stay as they are, and are graded again later."""
    with book.writing():
        proposed = on_version(book, version)
        lessons = set(_lessons_affected(book, proposed))
        if book.row.title == book.written.manifest.title:  # Staff have not given it one of their own.
            book.row.title = proposed.written.manifest.title
        book.row.version_id = version
        if basis:
            book.row.engine = engine_digest()
        book.row.save()
        set_lessons(book)
        if basis:
            lessons |= _use_trials(book, basis)
        read_for_new_questions(book)
        Proposal.objects.filter(klass=book.id).delete()
        return grade_cache.refresh(book, lessons=[id for id in book.assignments if id in lessons], cause=cause)


def _use_trials(book: Gradebook, basis: Basis) -> set[str]:
    """Return the lessons in which some submission had no trial, and so must now wait for the grader."""
    discard_other_trials(book, basis)
    own = Submission.objects.filter(assignment__in=list(book.lesson_ids))
    own.exclude(trial=None).update(evaluation=F("trial"), trial=None)
    models.Release.objects.filter(submission__in=own).exclude(held_score=None).update(
        held_score=None, held_against=None
    )
    left = basis.outdated(book)
    lessons = set(left.values_list("assignment__lesson", flat=True).distinct())
    left.update(to_do=Submission.GRADE)
    return lessons


def remove_unused_results(book: Gradebook) -> None:
    """Delete the evaluations and results that no submission has any more."""
    with book.writing():
        submissions = Submission.objects.all()
        used = (
            submissions.exclude(evaluation=None).values("evaluation"),
            submissions.exclude(trial=None).values("trial"),
        )
        models.Evaluation.objects.exclude(id__in=used[0]).exclude(id__in=used[1]).only("id").delete()
        models.Result.objects.exclude(id__in=models.Evaluation.objects.exclude(result=None).values("result")).only(
            "id"
        ).delete()
