"""grade and demo."""

from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from grader.cli import serving
from grader.cli.options import Place, course_option, device_option, gradebook_options, jobs_option, lesson_option
from grader.errors import GraderFault, NoSandbox, UserError

if TYPE_CHECKING:
    from rich.console import Console

    from grader.cli.grading import GradingRun


@click.command()
@click.argument("submissions", type=click.Path(path_type=Path), nargs=-1)
@lesson_option
@click.option(
    "--roster", type=click.Path(path_type=Path), metavar="FILE", help="A class list. It adds, and drops nobody."
)
@click.option("--preview", is_flag=True, help="Say whom the roster and downloads would add, and take nothing in.")
@click.option("--regrade", is_flag=True, help="Read and grade all the work again, changed or not.")
@click.option("--adopt", is_flag=True, help="Let an edit of the course, or an upgrade, move released marks.")
@device_option
@jobs_option
@click.option("--scheduler", metavar="URL", help="Grade on this Dask cluster's workers, and not on this machine.")
@click.option("--json", "as_json", is_flag=True, help="Print the results as JSON, and nothing else, on stdout.")
@click.option("--trust-submissions", "trusted", is_flag=True, help="Run them unconfined, with all your own rights.")
@gradebook_options
def grade(
    submissions: tuple[Path, ...],
    lesson_names: tuple[str, ...],
    roster: Path | None,
    preview: bool,
    regrade: bool,
    adopt: bool,
    device: Literal["auto", "cpu", "cuda"],
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
    trusted: bool,
    place: Place,
) -> None:
    """Grade a class, from an LMS's downloads or from a folder for each student.

    Run it again whenever you like, with any download, in any order: every attempt is kept, and only what has changed
    is graded. With no SUBMISSIONS, it brings the marks up to date with the course. It exits with 0 when every
    student has a result, whatever the marks.
    """
    from grader.cli import grading
    from grader.cli.gradebooks import edited_course, offered_version, open_class
    from grader.feedback import terminal
    from grader.feedback.failure import printable
    from grader.gradebook import assignments
    from grader.intake.roster_file import read_roster
    from grader.platforms.systems import read_download
    from grader.reports import classroom
    from grader.workers.pool import Cluster

    console = terminal.make_console(stderr=as_json)

    def say(text: str) -> None:
        console.print(printable(text))

    if missing := [path for path in submissions if not path.exists()]:
        raise UserError(
            f"{missing[0]} does not exist. Give an LMS's download, or a folder with a folder for each student."
        )
    listed = read_roster(roster) if roster else None
    with open_class(place, say, create=bool(submissions or roster)) as book:
        edited = edited_course(book, place.course)
        course = edited or book.written
        where = edited.root if edited else "its folder is gone, so this is the kept copy"
        say(f"Course: {course.manifest.title} ({where})")
        chosen = course.select(lesson_names)
        downloads = [read_download(path, course, ignored=place.out) for path in submissions]
        for download in downloads:
            authors = {(each.system, each.id) for attempt in download.attempts for each in attempt.authors}
            say(f"Read {download.kind}, with {len(authors)} students.")
            classroom.show_list(console, "Taken to be nobody's work, and not graded", download.passed_over, limit=None)
        if preview:
            say("\n".join(grading.preview(book, listed, downloads, [each.id for each in chosen])))
            return
        private = *submissions, place.out, course.solutions, course.exercises
        run = grading.GradingRun(book, device, trusted, private, Cluster(scheduler, say) if scheduler else jobs, say)
        run.follow_course(offered_version(book, edited), chosen if regrade else [], adopt)
        ids = [each.id for each in book.course.select(lesson_names)]
        sources = run.take_in(listed, downloads, ids)
        if lesson_names and sources:
            assignments.count_now(book, ids, min(sources, key=lambda each: each.pk))
        try:
            run.grade_new_work()
        finally:
            if not lesson_names:
                grading.count_unnamed_lessons(book, sources)
        _report(console, run, ids if lesson_names else None, bool(downloads), as_json)
    if run.faults:
        raise GraderFault(printable("\n".join(["The grader failed on these, so run it again:", *run.faults])))


def _report(console: "Console", run: "GradingRun", named: list[str] | None, had_downloads: bool, as_json: bool) -> None:
    """Write the reports, and print the class and what moved."""
    import msgspec

    from grader.cli.gradebooks import unlisted_changes
    from grader.feedback.devices import device_line
    from grader.gradebook.course_versions import remove_unused_copies
    from grader.gradebook.grade_table import GradeTable
    from grader.gradebook.mark_details import with_details
    from grader.reports import classroom, pages
    from grader.reports.similar_code import compare_if_changed
    from grader.reports.summary import Summary

    book = run.book
    compare_if_changed(book)
    pages.write_reports(table := GradeTable(book))
    remove_unused_copies(book.folder)
    summary, folder = Summary(table), pages.reports_folder(book)
    if as_json:
        lessons = [book.lessons[id] for id in named or ()]
        if had_downloads and not named:  # Every lesson that counts is there, even an optional one that nobody took.
            lessons = [each for each in book.course.lessons if book.counts(each, table.now)]
        shown = GradeTable(book, [each for each in lessons if not each.dropped])
        students = [
            each.result for each in with_details(shown, [x for x in shown if x.student.number not in table.absent])
        ]
        device = min(filter(None, summary.gpus), default="simulated")
        click.echo(msgspec.json.encode({"course": book.course.manifest.id, "device": device, "students": students}))
    present = {each.number for each in table.students} - table.absent
    how = "unconfined" if run.trusted else "in the sandbox"
    devices = [device_line(summary.gpus)] if book.has_gpu_checks else []
    console.print(f"Graded {len(run.graded & present)} {how}; {len(present - run.graded)} unchanged.", *devices)
    classroom.show_class(console, summary)
    classroom.show_list(console, "Marks that moved", unlisted_changes(book), limit=None)
    console.print(
        f"\nMarks:    {folder / pages.GRADES}\nFeedback: {folder / pages.FEEDBACK}\nReport:   {folder / pages.REPORT}"
    )


@click.command()
@click.option("--out", type=click.Path(path_type=Path), default="demo", show_default=True, help="Where it all goes.")
@click.option(
    "--serve", "serves", is_flag=True, help="Then serve the course, and print a student's and an instructor's link."
)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="For --serve.")
@device_option
@jobs_option
@course_option
@click.pass_context
def demo(
    context: click.Context,
    out: Path,
    serves: bool,
    port: int,
    device: str,
    jobs: int | None,
    course_folder: Path | None,
) -> None:
    """Make a sample class's untidy downloads, and grade them."""
    if serves:
        serving.configure()

    from grader.authoring.sample_download import sample_downloads
    from grader.course import find_course
    from grader.course.files import write_file

    downloads = {out / name: data for name, data in sample_downloads(find_course(course_folder)).items()}
    for path, data in downloads.items():
        write_file(path, data)
        click.echo(f"Wrote {path}, with generated sample students.")
    submissions = tuple(downloads)
    options = {"out": out, "device": device, "jobs": jobs, "course_folder": course_folder}
    try:
        context.invoke(grade, submissions=submissions, adopt=True, **options)
    except NoSandbox:
        click.echo("This system has no sandbox. The samples are our own, so they run without it; real work would not.")
        context.invoke(grade, submissions=submissions, adopt=True, **options, trusted=True)
    if serves:
        from grader.server.demo import seat_the_samples

        context.invoke(serving.serve, **options, port=port, greeting=seat_the_samples)
