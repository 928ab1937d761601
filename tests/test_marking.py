"""What marking pages need from the gradebook: rubrics, shared marks, comments, rulings and regrade requests."""

from contextlib import contextmanager
from pathlib import Path

import pytest
from msgspec.structs import replace
from terms import RIGHT, WRONG, blackboard

from grader.cli.gradebooks import existing
from grader.cli.options import Place as GradebookPlace
from grader.errors import Overtaken, UserError
from grader.gradebook import assignments, comments, grade_cache, models, regrades
from grader.gradebook.class_findings import class_findings
from grader.gradebook.grade_table import GradeTable
from grader.gradebook.mark_details import details_of
from grader.gradebook.marking import Question, Verdict, revision
from grader.gradebook.rules.records import MistakeRuling
from grader.results import Place

QUESTION = """points = { project_qkv = 5 }
[[lessons.questions]]
id = "why"
ask = "Why three?"
points = 3
rubric = [{ text = "Names the roles", points = 2 }, { text = "Says why they differ", points = 1 }]
"""


def handed(login, answer, code=RIGHT, day=1):
    return {blackboard(login, day): code, blackboard(login, day, "l5_3_qkv.md"): f"## why\n{answer}\n"}


class Desk:
    def __init__(self, book):
        self.book, self.lesson = book, book.course.lesson("L5.3")
        self.question = Question(book, self.lesson, self.lesson.asked[0])
        self.people = dict(book.students().values_list("username", "id"))
        self.ids = {number: id for id, number in self.people.items()}
        self.items = self.question.rubric().offered

    def piles(self):
        found = map(self.question.pile, self.question.scores())
        return {"".join(self.ids[number] for number in pile.students): pile for pile in found}

    def mark(self, pile, *items, author="ta", student=None, **verdict):
        given, seen = Verdict([each.key for each in items], **verdict), revision(pile.answer.marked)
        return self.question.mark(pile.answer.digest, given, author, seen=seen, student=student)

    def marks(self):
        return {row.student.username: (row.score, bool(row.awaiting)) for row in GradeTable(self.book)}

    def last_changes(self, count):
        return [str(each) for each in models.Change.objects.order_by("id")][-count:]


@contextmanager
def desk():
    with existing(GradebookPlace(Path("results"))) as book:
        yield Desk(book)
        assert grade_cache.stale_grades(book) == []


@pytest.fixture
def asked(term):
    term.edit("points = { project_qkv = 5 }", QUESTION)
    term.grade(handed("a", "Three  roles.") | handed("b", "Three\nroles.") | handed("c", "", WRONG))
    return term


def feedback(term, student):
    term.cli("export", "csv")
    term.cli("grade")
    return Path(f"results/feedback/{student}.html").read_text()


def test_identical_and_blank_answers_are_marked_once_for_later_arrivals_too(asked):
    with desk() as at:
        piles = at.piles()
        assert piles.keys() == {"ab", "c"}
        at.mark(piles["ab"], at.items[0], adjustment=0.5, comment="Nearly.")
        at.mark(piles["c"])
        at.mark(at.piles()["ab"], *at.items, adjustment=1, student=at.people["b"])
    asked.grade(handed("d", "Three roles.") | handed("e", "") | handed("c", "At last.", WRONG, 2))
    with desk() as at:
        assert at.marks() == {"a": (7.5, 0), "b": (8, 0), "c": (0.6, 1), "d": (7.5, 0), "e": (5, 0)}
        assert at.piles().keys() == {"ad", "b", "c", "e"}
        assert (at.ids[at.piles()["b"].owner], at.piles()["ad"].answer.marked.author) == ("b", "ta")
    page = feedback(asked, "d")
    assert "Names the roles" in page and "Nearly." in page and "Says why they differ" not in page


def test_a_marker_never_overwrites_what_they_have_not_seen(asked):
    with desk() as at:
        pile = at.piles()["ab"]
        at.mark(pile, at.items[0], author="first")
        assert at.mark(pile, at.items[0], author="first") is False  # sent twice
        for student in (None, at.people["a"]):
            with pytest.raises(Overtaken, match="first has marked this answer"):
                at.mark(pile, at.items[1], author="second", student=student)
        at.mark(at.piles()["ab"], at.items[1], author="second")
        assert at.marks()["a"] == (6, False)
        with pytest.raises(UserError, match="can move by 3 at most"):
            at.mark(at.piles()["ab"], adjustment=float("nan"))


def test_changing_an_item_changes_every_mark_that_used_it(asked):
    with desk() as at:
        vague = at.question.add_item("Vague", -0.5, "ta")
        assert at.question.add_item("Vague ", -0.5, "other") == vague
        at.mark(at.piles()["ab"], at.items[0], vague)
        change = replace(vague, points=-1)
        moves = at.question.change_item(change, "head", seen=revision(vague))
        assert [each.what for each in moves] == ["L5.3 6.5 → 6"] * 2
        assert at.last_changes(2) == [f"{id}: L5.3 6.5 → 6 (head changed the rubric of why)" for id in "ab"]
        with pytest.raises(Overtaken, match="head has changed this item"):
            at.question.change_item(replace(vague, points=-2), "ta", seen=revision(vague))
    said = asked.cli("export", "csv")
    assert "a: L5.3 5 → 6.5" in said and "a: L5.3 6.5 → 6 (head" in said
    asked.edit('roles", points = 2', 'roles", points = 1.5')
    assert "a: L5.3 6 → 5.5" in asked.cli("export", "csv")
    asked.edit('"Names the roles", points = 1.5', '"Names each role", points = 2')
    with desk() as at:
        assert [each.text for each in at.items] == ["Names each role", "Says why they differ", "Vague"]
        assert at.marks()["a"] == (6, False)  # The old line is offered no more, and keeps the points it was used with.


def test_a_rubric_of_deductions_starts_from_full_marks(asked):
    asked.edit('points = 2 }, { text = "Says why they differ", points = 1', "points = -1")
    with desk() as at:
        assert at.question.rubric().deducts
        at.mark(at.piles()["ab"], at.items[0], from_full=True)
        assert at.marks()["a"] == (7, False)


def test_a_comment_stays_with_the_line_that_it_was_about(asked):
    line = RIGHT.splitlines().index("    q = x @ w_q") + 1
    with desk() as at:
        student = details_of(GradeTable(at.book, students=[at.people["a"]]))
        seen = comments.code_digest(student.sources["L5.3"]["l5_3_qkv"])
        about = at.book, at.people["a"], at.lesson, Place("l5_3_qkv", line)
        comments.comment_on_line(*about, "Neat <b>.", "ta", seen=seen)
        slip = comments.comment_on_line(*about, "Meant for another.", "ta", seen=seen)
        comments.withdraw_comment(at.book, at.people["a"], slip.pk)
        with pytest.raises(UserError, match="Other code of theirs counts now"):
            comments.comment_on_line(*about, "Late.", "ta", seen="other")
    page = feedback(asked, "a")
    assert 'q = x @ w_q\n<span class="card">From staff: Neat &lt;b&gt;.' in page and "another" not in page
    assert "Neat" not in Path("results/feedback/b.html").read_text()
    asked.grade(handed("a", "", "\n" + RIGHT, 2))
    assert "From staff, on <code>q = x @ w_q</code>" in Path("results/feedback/a.html").read_text()


def test_credit_for_a_mistake_is_given_once_and_never_more_than_it_cost(asked):
    with desk() as at:
        (mistake,) = class_findings(at.book, [at.lesson]).mistakes
        assert mistake.students == [at.people["c"]]
        ruling = MistakeRuling(mistake.function, mistake.name, "", "Our slide had this wrong.", 5, "head")
        (move,) = comments.rule_on_mistake(at.book, at.lesson, ruling)
        assert (move.student, at.last_changes(1)) == (
            at.people["c"],
            [f"c: L5.3 0.6 → 5 (head ruled on {mistake.name})"],
        )
        comments.rule_on_mistake(at.book, at.lesson, replace(ruling, credit=2))
    asked.grade(handed("d", "", WRONG, 5))
    with desk() as at:
        assert [at.marks()[id][0] for id in "acd"] == [5, 2.6, 2.34]
    assert "Our slide had this wrong." in Path("results/feedback/d.html").read_text()


def test_a_regrade_request_is_for_one_item_and_gets_one_answer(asked):
    with desk() as at:
        ask = at.book, at.people["c"], at.lesson
        with pytest.raises(UserError, match="has been released"):
            regrades.request_regrade(*ask, "project_qkv", "Too soon.")
        assignments.release(at.book, "L5.3", "head")
        with pytest.raises(UserError, match="no marked item 'why'"):
            regrades.request_regrade(*ask, "why", "Not marked yet.")
        request = regrades.request_regrade(*ask, "project_qkv", "It is one letter.")
        with pytest.raises(UserError, match="still waits"):
            regrades.request_regrade(*ask, "project_qkv", "Again.")
        assert [(each.enrolment_id, each) for each in regrades.requests(at.book)] == [(at.people["c"], request)]
        with pytest.raises(UserError, match="no such request"):
            regrades.answer_request(at.book, request.pk + 1, "Yes.", "ta")
        regrades.answer_request(at.book, request.pk, "Agreed, in part.", "ta", points=1)
        with pytest.raises(UserError, match="ta has answered"):
            regrades.answer_request(at.book, request.pk, "No.", "other", points=1)
        assert at.marks()["c"][0] == 1.6
    page = feedback(asked, "c")
    assert "It is one letter." in page and "Agreed, in part." in page
