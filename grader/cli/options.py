"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple

import click

Command = Callable[..., None]


class Place(NamedTuple):
    """Where a gradebook is, and which class and course a command is for, as far as the options say."""

    out: Path
    database: str | None = None
    class_id: str | None = None
    course: Path | None = None


course_option = click.option(
    "--course",
    "course_folder",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The course. Default: the nearest course.toml upward, else the class's own or the package's.",
)
lesson_option = click.option(
    "--lesson", "lesson_names", multiple=True, metavar="ID", help="Only this lesson. Repeatable."
)
device_option = click.option(
    "--device",
    type=click.Choice(["auto", "cpu", "cuda"], case_sensitive=False),
    default="auto",
    show_default=True,
    help="Where GPU checks run: on CUDA, or simulated on the CPU. auto uses CUDA if there is one.",
)
jobs_option = click.option(
    "--jobs", "-j", type=click.IntRange(1), metavar="N", help="Workers. Default: one for each core."
)
out_option = click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="results",
    show_default=True,
    metavar="DIR",
    help="The results folder.",
)
database_option = click.option(
    "--database",
    metavar="URL",
    envvar="ATTNLAB_DATABASE",
    show_envvar=True,
    help="Keep the gradebook in PostgreSQL: postgresql://USER@HOST/NAME. Default: a file in --out.",
)
class_option = click.option(
    "--class", "class_id", metavar="ID", help="The class. It is needed only where the gradebook has several."
)


def gradebook_options(command: Command) -> Command:
    """Add the options that say which gradebook and class a command is for. It gets them as one `Place`, `place`."""

    @wraps(command)
    def with_place(
        *given: Any, out: Path, database: str | None, class_id: str | None, course_folder: Path | None, **others: Any
    ) -> None:
        command(*given, place=Place(out, database, class_id, course_folder), **others)

    return out_option(database_option(class_option(course_option(with_place))))
