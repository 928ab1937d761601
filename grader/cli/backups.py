"""The backup command."""

from pathlib import Path

import click

from grader.cli.options import database_option, out_option


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--restore", is_flag=True, help="Put the backup in FILE back. Stop the server first.")
@out_option
@database_option
@click.option(
    "--course",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The course, for restoring a backup from an older attnlab, which does not hold it.",
)
def backup(file: Path, restore: bool, out: Path, database: str | None, course: Path | None) -> None:
    """Write every class, and the server's keys, to FILE. The server can keep running.

    FILE may be an earlier backup, which is replaced. A backup of SQLite can be restored to PostgreSQL, and the other
    way round.
    """
    from grader.gradebook.database import Location
    from grader.storage.backups import restore_backup, write_backup

    location = Location(out, database)
    if not restore:
        write_backup(location, file)
        click.echo(f"Wrote {file}. Keep it secret: it holds students' work, and the keys that sign people in.")
        return
    kept = restore_backup(location, file, course)
    click.echo(f"Restored {location} from {file}.")
    for path in kept:
        click.echo(f"What it replaced is kept as {path}.")
    _rewrite_reports(out, database)


def _rewrite_reports(out: Path, database: str | None) -> None:
    """Any reports in the results folder are of the gradebook that was replaced."""
    from grader.gradebook.book import Gradebook
    from grader.gradebook.database import Location, connect
    from grader.gradebook.grade_table import GradeTable
    from grader.gradebook.models import Class
    from grader.reports import pages

    with connect(Location(out, database)):
        for book in [Gradebook(out, row) for row in Class.objects.all()]:
            if (pages.reports_folder(book) / pages.GRADES).exists():
                pages.write_reports(GradeTable(book))
