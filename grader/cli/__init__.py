"""The `attnlab` command. Each subcommand imports what it needs, so that --help and hint start at once."""

import bdb
import io
import sys
from importlib.util import find_spec

import click

from grader.cli import students, updates
from grader.errors import GraderFault, UserError


class _Failure(click.ClickException):
    exit_code = 2  # 1 means that a check failed.


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except (UserError, GraderFault) as error:
            raise _Failure(str(error)) from error
        except bdb.BdbQuit:  # `q`, at a breakpoint in the student's code
            raise click.Abort from None


def _commands() -> list[click.Command]:
    for_students = [students.lab, students.check, students.hint, students.restore, students.submit, updates.update]
    if not find_spec("grader.gradebook"):  # The student edition has no more.
        return for_students
    from grader.cli import authors, backups, classes, exports, instructors, marks, publishing, serving

    return [
        *for_students,
        *(instructors.grade, marks.adjust, marks.mark, exports.export, instructors.demo),
        *(classes.class_, classes.history, classes.undo),
        *(serving.serve, serving.invite, backups.backup),
        *(publishing.release, publishing.site, publishing.copy),
        *(authors.new, authors.import_, authors.verify),
    ]


@click.group(cls=_Commands, commands=_commands(), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="attnlab")
def main() -> None:
    """An auto-graded course. Students need lab, check, hint and submit."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # A name that the terminal cannot show is no reason to stop.
            stream.reconfigure(errors="backslashreplace")
