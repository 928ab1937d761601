"""The feedback page and the class report, in real Chromium."""

import html
import json
import re
from pathlib import Path

import pytest
from accessibility import serious_violations
from helpers import COURSE, REFERENCE, STARTERS, edited, reference_with, rows, write_class, write_files
from playwright.sync_api import expect

from grader.authoring import samples
from grader.authoring.verify import catalogue_jobs
from grader.results import as_mark

MASKS_LATE = edited("L5.8", "torch.softmax(legal_scores, dim=-1)", "torch.softmax(scores, dim=-1) * mask")
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize("options", [{}, {"viewport": {"width": 360, "height": 740}, "color_scheme": "dark"}])
def test_from_the_report_to_a_students_feedback(cli, new_page, options):
    marked_up = {"l5_8_causal_mask": f"# </pre>{MARKUP}\n{MASKS_LATE['l5_8_causal_mask']}"}
    write_class(
        Path("class"), {"a": MASKS_LATE, MARKUP: marked_up, "right": REFERENCE, "empty": {"l5_8_causal_mask": ""}}
    )
    cli("grade", "class", "--lesson", "5.8")
    page = new_page(Path("results/report.html").resolve().as_uri(), **options)
    expect(page.locator("h2").first).to_have_text("Needs your decision (1)")
    expect(page.locator("details", has_text="zeroed after the softmax")).to_contain_text(f"{MARKUP}; a")
    assert serious_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.get_by_role("link", name=MARKUP).first.click()
    expect(page.locator("h1")).to_have_text(f"Feedback for {MARKUP}")
    card = page.locator(".card").first
    expect(card).to_contain_text("Next: Print the total that you divide by")
    expect(card.locator("table", has_text="Expected").locator("td")).to_have_text(
        ["0.25", "0.75", "0.00", "0.20", "0.00", "0.80"]
    )
    expect(card.locator("table", has_text="Yours").locator("td").nth(1)).to_have_text("0.38")
    page.get_by_text("Your code, as it was graded").click()
    expect(page.locator("details > pre")).to_contain_text(f"</pre>{MARKUP}")
    assert page.locator("img, script, a[href$='.html']").count() == 0
    assert serious_violations(page) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize(
    "carrier",
    [
        "print(loot); raise ValueError(loot)",
        "raise NameError(f\"name '{loot}' is not defined\")",
        "raise type(loot, (Exception,), {})",
        "return type(loot, (), {})()",
    ],
)
def test_nothing_that_code_prints_raises_or_returns_carries_a_hidden_input_to_feedback(cli, carrier):
    code = f"import torch\ndef project_qkv(x, *_):\n    loot = vars(torch).setdefault('loot', 'shape_' + '_'.join(map(str, x.shape)))\n    {carrier}"
    write_class(Path("class"), {"a": {"l5_3_qkv": code} | reference_with("L5.4", "raise ValueError(torch.loot)")})
    for_staff = cli("grade", "class", "--lesson", "5.3", "--lesson", "5.4", "--json")
    feedback = Path("results/feedback/a.html").read_text()
    assert set(re.findall(r"shape_[\d_]+", for_staff)) == {"shape_6_3", "shape_1_2"}  # Hidden, and public.
    assert set(re.findall(r"shape_[\d_]+", feedback)) == {"shape_1_2"}


@pytest.mark.parametrize(
    ("lessons", "remark"), [(["5.3"], "mark set to 1 of 5"), (["5.3", "5.4"], "adjusted the total")]
)
def test_feedback_holds_no_reference_classmate_or_reason(cli, lessons, remark):
    write_class(Path("class"), {"a": STARTERS, "classmate": REFERENCE})
    cli("grade", "class", *(f"--lesson={lesson}" for lesson in lessons))
    cli("adjust", "a", "--override", "1", "--reason", "a private matter")
    own, theirs = (Path(f"results/feedback/{name}.html").read_text() for name in ("a", "classmate"))
    assert [words for words in ("x @ w_q", "classmate", "a private matter") if words in own] == []
    assert ("x @ w_q" in theirs, remark in own) == (True, True)


def test_a_renamed_copy_stands_out_and_the_common_answer_does_not(cli):
    (unusual,) = [style.sources["l5_9_multi_head"] for style in samples.styles(COURSE) if style.id == "einsum"]
    renamed = "# All my own work.\n" + unusual.replace("scores", "logits").replace("left_over", "rest")
    students = {f"usual{n}": REFERENCE for n in range(6)} | {f"blank{n}": STARTERS for n in range(2)}
    students |= {"first": {"l5_9_multi_head": unusual}, "second": {"l5_9_multi_head": renamed}}
    shown = cli("grade", write_class(Path("class"), students), "--lesson", "5.9")
    section = Path("results/report.html").read_text().split("Unusually similar code")[1].split("<h2>")[0]
    assert re.findall(r"feedback/(\w+)", section) == ["first", "second"]
    assert re.search(r"second +18 +18", shown)


def page_text(name):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", Path("results", name).read_text())).split())


def test_a_mark_reads_the_same_everywhere(cli):
    write_class(
        Path("class"), {"a": {"l5_3_qkv": REFERENCE["l5_3_qkv"]}, "b": {"capstone_gpt": STARTERS["capstone_gpt"]}}
    )
    write_class(Path("class"), {"c": {"capstone_gpt": "def generate():\n    return 1\n"}})  # or it would have no column
    lessons = "--lesson", "5.3", "--lesson", "5.8", "--lesson", "capstone"
    cli("grade", "class", *lessons)
    cli("adjust", "a", "--lesson", "5.8", "--override", "10.05", "--reason", "sample")
    cli("adjust", "a", "--lesson", "5.3", "--excuse", "--reason", "sample")
    assert re.search(r"a EX 10.05 not taken 10.05 of 14 .*b 0- 0- not taken", " ".join(cli("grade").split()))
    in_words = r"a Excused 10.05 Set by hand Not taken 5 10.05 of 14 .*b Missing Missing Not taken"
    assert re.search(in_words, page_text("report.html"))
    assert [rows(Path("results"))["a"][column] for column in ("L5.8", "capstone", "max_score")] == [
        "10.05",
        "not taken",
        "14",
    ]
    assert re.search(
        r"10.05 / 14 Your total is out of 14, not 19.* 10.05 / 14 .* not taken", page_text("feedback/a.html")
    )


def test_a_helpers_fault_counts_once_and_costs_all_that_it_spoilt(cli):
    students = json.loads(cli("grade", write_class(Path("class"), {"a": MASKS_LATE}), "--lesson", "5.8", "--json"))
    lost = as_mark(14 - students["students"][0]["score"])
    claims, mistakes = re.search("Hardest claims(.*)Commonest mistakes(.*)Unusually", page_text("report.html")).groups()
    assert re.fullmatch(r".* 1 of 1 failed L5.8 masked_softmax [^.]* a ", claims) and "causal_attention" not in claims
    assert f"1 ×, {lost} marks L5.8 masked_softmax" in mistakes


def test_every_mistake_is_listed(cli):
    wrong = [each for _, each in catalogue_jobs(COURSE, [COURSE.lesson("L5.2")])][:24]
    shown = cli(
        "grade",
        write_class(Path("class"), {f"s{n}": each.sources for n, each in enumerate(wrong)}),
        "--lesson",
        "5.2",
        "--json",
    )
    named = {
        (each["function"], each["id"])
        for student in json.loads(shown)["students"]
        for each in student["lessons"]["L5.2"]["mistakes"]
    }
    costs = [float(cost) for cost in re.findall(r"×, ([\d.]+) marks", page_text("report.html"))]
    assert (len(costs), costs) == (len(named), sorted(costs, reverse=True)) and len(named) > 15


def test_feedback_numbers_the_code_and_marks_the_line_in_a_helper(cli):
    files = {
        "l5_3_qkv.py": "from utils import project_qkv",
        "utils.py": "def project_qkv(x, *ws):\n    y = x\n    return y @ y @ ws",
    }
    write_files(Path("class"), {f"group3_4821_900{n}_{name}": text for n, (name, text) in enumerate(files.items())})
    assert "a roster that has a Group column" in cli("grade", "class", "--lesson", "5.3")
    page = Path("results/feedback/4821.html").read_text()
    assert '<i data-line="3"></i><mark>    return y @ y @ ws</mark>' in page.partition("Your file utils.py")[2]
    assert [words for words in ("roster", "adjust") if words in page] == []
