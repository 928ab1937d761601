"""What `grade` prints about a class."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from grader.feedback.failure import printable
from grader.gradebook.class_findings import class_findings
from grader.gradebook.grade_rows import Cell
from grader.reports.summary import Summary
from grader.results import as_mark

_MAX_ROWS = 60
_MAX_LISTED = 20
HOW_TO_DECIDE = "Decide with attnlab adjust ID, and --accept, --override, --excuse, --submitted, --extend or --same-as."


def show_list(console: Console, title: str, lines: list[str], limit: int | None = _MAX_LISTED) -> None:
    if lines:
        console.print(f"\n{title} ({len(lines)})", style="bold")
        console.print("\n".join(f"  {printable(' '.join(line.splitlines()))}" for line in lines[:limit]))
        if limit and lines[limit:]:
            console.print("  The rest are in the class report.")


def _in_brief(cell: Cell) -> str:
    """A terminal has no room for words in every column, so it has signs and a legend."""
    signs = [("-", cell.is_missing), ("!", cell.flags), ("?", cell.awaiting)]
    return cell.shown + "".join(sign for sign, holds in signs if holds)


def _show_marks(console: Console, summary: Summary) -> None:
    grades = summary.table
    lessons, outside = grades.lessons, [each for each in grades.lessons if grades.why_outside_total(each)]
    table = Table("Student", box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    table.columns[0].overflow = "fold"
    for heading in (*(f"{lesson.id}*" if lesson in outside else lesson.id for lesson in lessons), "Total"):
        table.add_column(heading, justify="right", no_wrap=True)
    rows = [row for row in grades if row.student.number not in grades.absent]
    if len(rows) <= _MAX_ROWS:
        for row in rows:
            cells = *map(_in_brief, row.cells.values()), summary.total_of(row)
            table.add_row(Text(printable(str(row.student))), *cells, style="yellow" if row.flags else None)
    table.add_section()
    means = [as_mark(mean) if count else "" for mean, count in map(summary.mean_on, lessons)]
    table.add_row("mean", *means, f"{summary.mean:.0f}%" if summary.percentages else "", style="bold")
    table.add_row("out of", *(as_mark(lesson.max_score) for lesson in lessons), as_mark(grades.max_score))
    console.print()
    console.print(table, soft_wrap=False)
    legend = ["- missing", "! flagged", "EX excused"]
    legend += ["? awaits marking"] if any(lesson.asked for lesson in lessons) else []
    legend += ["* outside the total, because it is optional or does not count yet"] if outside else []
    console.print("   ".join(legend))


def show_class(console: Console, summary: Summary) -> None:
    """Print the marks, the commonest mistakes, and whatever waits for staff."""
    grades = summary.table
    _show_marks(console, summary)
    if summary.has_untimed_work:
        console.print(
            "The download gives no time for some work, so the late policy was not applied to it. "
            "Record a time with adjust --submitted."
        )
    mistakes = [
        f"{as_mark(each.cost)} marks, {len(each.students)} students  {each.lesson} {each.function}: {each.name}"
        for each in class_findings(grades.book, grades.lessons).mistakes
        if len(each.students) > 1
    ]
    show_list(console, "Commonest mistakes, by what they cost", mistakes, limit=5)
    absent = [str(each) for each in grades.students if each.number in grades.absent]
    show_list(console, "On the roster, with no submission", absent)
    flags = [f"{row.student.username}  {flag}" for row in grades for flag in row.flags]
    show_list(console, "For you to decide", flags)
    if flags:
        console.print(HOW_TO_DECIDE)
    if awaiting := sum(len(row.awaiting) for row in summary.unmarked):
        console.print(f"\nWritten answers that await marking: {awaiting}. For a sheet of them: attnlab export answers")
