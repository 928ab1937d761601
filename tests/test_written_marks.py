"""Written answers wait for a person, and are never a 0 until one says so."""

import csv
import re
from pathlib import Path

import pytest
from terms import RIGHT, blackboard

from grader.reports.prose import as_html

QUESTION = 'points = { project_qkv = 5 }\nquestions = [{ id = "why-three", ask = "Why three?", points = 3 }]'
EXPORT = "Username,Lab [Total Pts: 8] |1\na,\nb,\n"


def handed(login, day, answer):
    return {blackboard(login, day): RIGHT, blackboard(login, day, "l5_3_qkv.md"): f"## why-three\n\n{answer}\n"}


@pytest.fixture
def asked(term):
    term.edit("points = { project_qkv = 5 }", QUESTION)
    term.grade(handed("a", 1, "=Each has <its> own job.") | {blackboard("b", 1): RIGHT})
    return term


def mark(term, student, points, *options, exits=0):
    return term.cli(
        "mark", student, "--lesson", "5.3", "--question", "why-three", "--points", points, *options, exits=exits
    )


def test_an_answer_awaits_until_it_is_marked_and_again_when_it_changes(asked):
    lesson = asked.students()["b"]["lessons"]["L5.3"]
    assert (lesson["score"], lesson["max_score"], lesson["awaiting"]) == (5, 8, ["why-three"])
    assert "from 0 to 3" in mark(asked, "a", "4", exits=2)
    assert "a: L5.3 5 → 7.5" in mark(asked, "a", "2,5", "--comment", "Say <more>.")
    said, marks = asked.upload("blackboard", EXPORT)
    assert (marks, "b: awaits marking: L5.3 why-three" in said) == ({'"a"': '"7.5"'}, True)
    assert "Say &lt;more&gt;." in Path("results/feedback/a.html").read_text()
    asked.grade(handed("a", 5, "A better one."))
    assert asked.students()["a"]["lessons"]["L5.3"]["awaiting"] == ["why-three"]
    assert "counts while your later one awaits its mark" in Path("results/feedback/a.html").read_text()
    assert "a: L5.3 7.5 → 7.7" in mark(asked, "a", "3")  # Only the answer was late.


def test_a_sheet_is_taken_whole_or_not_at_all(asked):
    asked.cli("export", "answers")
    assert "may hold a marker's work" in asked.cli("export", "answers", exits=2)
    header, *answers = csv.reader(Path("results/answers.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row[4] for row in answers] == ["", "'=Each has <its> own job."]

    def fill(*points, exits=0):
        filled = [[*row[:5], given, *row[6:]] for row, given in zip(answers, points, strict=True)]
        table = [["Marks, week 3"], [], [name.upper() for name in header], *filled, []]
        Path("marks.csv").write_text("\r\n".join(map(";".join, table)), encoding="cp1252")
        return asked.cli("mark", "--from", "marks.csv", exits=exits)

    assert "a L5.3 why-three: The mark" in fill("0", "good", exits=2)
    assert "recorded: 1. Answers that still await one: 1." in fill("0", "")
    asked.grade(handed("a", 2, "Changed while it was being marked."))
    assert "recorded: 1. Answers that still await one: 1." in fill("0", "1,5")
    assert "recorded: 0." in fill("0", "1,5")
    answers[0][0], answers[1][0] = answers[1][0], answers[0][0]
    assert "b L5.3 why-three: Its version is not that of any answer of theirs" in fill("", "3/3", exits=2)


def test_a_late_answer_that_earns_no_more_does_not_lower_the_mark(asked):
    asked.grade(handed("a", 9, "Each has its own job."))
    assert "still await one: 2" in mark(asked, "a", "3")  # The one that was on time must be marked too.
    asked.cli("export", "answers")
    header, *answers = csv.reader(Path("results/answers.csv").read_text(encoding="utf-8-sig").splitlines())
    with Path("marks.csv").open("w", newline="") as file:
        csv.writer(file).writerows([header, [*answers[1][:5], "3", *answers[1][6:]]])
    assert "a: L5.3 6.5 → 8" in asked.cli("mark", "--from", "marks.csv")


def test_a_time_for_a_late_answer_leaves_the_code_that_was_on_time_alone(asked):
    asked.grade({"c_7_100_l5_3_qkv.py": RIGHT})
    asked.grade({"c_LATE_7_200_l5_3_qkv.md": "## why-three\nRoles."})
    mark(asked, "7", "3")
    assert asked.marks()["7"] == "8!"
    asked.adjust("7", "--submitted", "2031-03-05 12:00")
    assert asked.marks()["7"] == "7.7"


def test_the_sheet_has_one_row_for_all_who_gave_one_answer(asked):
    asked.grade({blackboard("c", 1): RIGHT})
    asked.cli("export", "answers")
    sheet = Path("results/answers.csv")
    assert "everyone,2 students with this answer,L5.3,why-three,,,3" in sheet.read_text()
    sheet.write_text(sheet.read_text().replace(",,,3", ",,0,3"))
    assert "recorded: 1. Answers that still await one: 1." in asked.cli("mark", "--from", sheet)


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "![](https://example.org/a.png) [a](javascript:alert(1)) <https://example.org>\n\n[b]\n\n[b]: https://example.org",
        r"$\text{<img src=x>}$ $\text{&lt;img src=x&gt;}$ $\href{https://example.org}{x}$ $\style{position:fixed}{x}$",
        r"$$\def\a{\a\a}\a$$ $\frac{$ $x^$ \[<img src=x>\] (<img>)",
        "$" + "{" * 1500 + "$\n# <h1>\n" + "> " * 500,
        "<b>" * 20_000,
    ],
    ids=range(6),
)
def test_an_answer_makes_no_markup_of_its_own(text):
    tags = re.findall(r"<(\w+)([^>]*)>", as_html(text))
    assert {name for name, _ in tags if not name.startswith("m")} <= {"p", "pre", "code", "strong", "blockquote", "br"}
    assert not [rest for _, rest in tags if re.search("href|src|style=|class", rest)]


def test_an_answer_is_shown_as_markdown_with_maths():
    shown = as_html(r"It **grows** as $\sqrt{d_k}$, or \(a < b\):" + "\n\n$$\nq k^T\n$$")
    assert "<strong>grows</strong>" in shown and "<msqrt>" in shown and "<mo>&lt;</mo>" in shown
    assert '<math display="block">' in shown


def test_a_later_picture_takes_nothing_from_a_typed_answer(asked):
    asked.grade({blackboard("a", 2): RIGHT, blackboard("a", 2, "plot.png"): b"PNG"})
    asked.cli("export", "answers")
    sheet = Path("results/answers.csv")
    header, *answers = csv.reader(sheet.read_text(encoding="utf-8-sig").splitlines())
    with sheet.open("w", newline="") as file:
        marked = [[*row[:5], 2 * ("own job" in row[4]), *row[6:]] for row in answers]
        csv.writer(file).writerows([header, *marked])
    asked.cli("mark", "--from", sheet)
    lesson = asked.students()["a"]["lessons"]["L5.3"]
    assert (lesson["score"], lesson["awaiting"]) == (7, [])
