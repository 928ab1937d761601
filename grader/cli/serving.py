"""serve and invite."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from grader.cli.options import Place, device_option, gradebook_options, jobs_option
from grader.errors import UserError, needs_extra

if TYPE_CHECKING:
    from grader.gradebook.book import Gradebook
    from grader.gradebook.models import Enrolment
    from grader.server.site import Site


def configure(url: str | None = None) -> None:
    """Make the server's settings. Call it before anything imports the gradebook."""
    with needs_extra("server"):
        from grader.server import settings

        settings.configure(url)


def _tell(text: str) -> None:
    click.echo(text, err=True)


def _how_to_sign_in(site: "Site", book: "Gradebook") -> Iterable[str]:
    from grader.gradebook.models import Class

    ids = list(Class.objects.order_by("made").values_list("id", flat=True))
    if ids[1:]:
        yield f"Its classes: {', '.join(ids)}"
    which = " --class ID" if ids[1:] else ""
    yield f"For a link that signs you in: attnlab invite YOUR-ID --role instructor --out {book.folder}{which}"


@click.command()
@click.option("--scheduler", metavar="URL", help="Grade hand-ins on this Dask cluster's workers.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes a free one.")
@click.option("--url", metavar="URL", help="Where browsers find it, such as https://course.example.edu.")
@click.option(
    "--models",
    "models_folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the labs' pretrained models here. Students' code can read all of it. Default: in the user's cache.",
)
@click.option("--check", "only_check", is_flag=True, help="Run Django's deployment check, and do not serve.")
@device_option
@jobs_option
@gradebook_options
def serve(
    scheduler: str | None,
    host: str,
    port: int,
    url: str | None,
    models_folder: Path | None,
    only_check: bool,
    device: Literal["auto", "cpu", "cuda"],
    jobs: int | None,
    place: Place,
    greeting: Callable[["Site", "Gradebook"], Iterable[str]] = _how_to_sign_in,
) -> None:
    """Serve all of a gradebook's classes, so that students need only a browser. It shares them with `grade`.

    --class names the one that --course and --scheduler are about. By default that is the newest one on that course.
    """
    configure(url)
    with needs_extra("server"):
        from grader.server import running
        from grader.server.judges import Judges
        from grader.server.model_store import ModelStore
    from grader.cli.gradebooks import open_class
    from grader.gradebook import classes, models
    from grader.gradebook.book import Gradebook
    from grader.gradebook.database import Location
    from grader.storage.opening import only_server
    from grader.workers.pool import Cluster

    where = None if only_check else running.find_port(host, port, url)  # A refusal comes before any gradebook is made.
    with open_class(place, _tell, create=True, choose=_newest_class) as book:
        if where is None:
            running.check_deployment(book.folder)
            return
        with only_server(Location(place.out, place.database)):
            _follow(book, place.course)
            sources = (classes.source_of(Gradebook(place.out, row)) for row in models.Class.objects.all())
            private = place.out, *(root / part for root in sources if root for part in ("solutions", "exercises"))
            cluster = Cluster(scheduler, _tell) if scheduler else None

            def ready(site: "Site") -> None:
                click.echo("\n".join([f"Serving {book.row.title} at {site.address}", *greeting(site, book)]))

            store = ModelStore(models_folder, private)
            running.serve(book, Judges(device, private, jobs, cluster, book.written), store, where, url, ready)


def _newest_class(place: Place) -> str | None:
    """Choose among several classes for `serve`, which needs no --class since it serves them all."""
    from grader.course import find_course
    from grader.gradebook.models import Class

    newest_first = Class.objects.order_by("-made")
    on_that_course = newest_first.filter(version__course=find_course(place.course).manifest.id) if place.course else []
    return next((row.pk for row in (*on_that_course, *newest_first)), None)


def _follow(book: "Gradebook", chosen: Path | None) -> None:
    """Note which folder the class's course is in now. A class that holds nothing yet takes it as it is."""
    from grader.cli.gradebooks import edited_course, offered_version
    from grader.gradebook import adoption, classes
    from grader.gradebook.basis import Basis

    # Staff can set a mark and release it without any work, and an edit of the points would move that too.
    has_marks = book.submissions().exists() or any(each.released for each in book.assignments.values())
    try:
        version = offered_version(book, edited_course(book, chosen))
        if version != book.row.version_id and (classes.holds_nothing(book) or not has_marks):
            adoption.adopt(book, version, Basis(adoption.on_version(book, version).written, "cpu"))
    except UserError as error:
        if chosen and (chosen.resolve() != classes.source_of(book)):
            raise
        _tell(f"{error}\nThe class {book.id} is served from the copy that it has.")


@click.command()
@click.argument("who", metavar="ID")
@click.option(
    "--role",
    type=click.Choice(["student", "marker", "instructor"], case_sensitive=False),
    help="Default: the one that they have, or student.",
)
@click.option("--name", default="", help="As pages show it, if no roster does.")
@click.option("--token", is_flag=True, help="Print a token for the API, and no link.")
@gradebook_options
def invite(who: str, role: str | None, name: str, token: bool, place: Place) -> None:
    """Print a link that signs someone in to the server once, and cancel their earlier link.

    ID is exactly their id in the class. If nobody has it, a new person is added.
    """
    configure()
    from grader.cli.gradebooks import open_class
    from grader.server import running, sign_ins

    with open_class(place, _tell, create=True) as book, book.writing():
        member = _invited(book, who.strip(), role, name)
        if sign_ins.share_sign_ins(book, [member], None):
            _tell(f"{member.username} is in another class here too, so one sign-in reaches both.")
        if token:
            secret = sign_ins.operators_token(book, member)
        else:
            (secret,) = sign_ins.new_links(book, [member], None, running.last_address())
    click.echo(secret)


def _invited(book: "Gradebook", id: str, role: str | None, name: str) -> "Enrolment":
    """Find the member with exactly this id, or add one. A name never finds anybody."""
    from grader.cli.gradebooks import whoever_runs_this
    from grader.gradebook import adjustments, people
    from grader.gradebook.models import Enrolment
    from grader.gradebook.rules.records import Decision
    from grader.intake.identity import names_agree

    if (member := book.enrolments().filter(username=id).first()) is None:
        _tell(f"Adding {id} to the class {book.id}, as {role or Enrolment.STUDENT}.")
        return people.add_person(book, id, role or Enrolment.STUDENT, name)
    if role and member.is_staff == (role == Enrolment.STUDENT):
        raise UserError(f"{id} is here as a {member.role}. Give the {role} another id.")
    if not names_agree(name, member.name):
        raise UserError(f"The id {id} is {member.name}'s. Give {name} another id, or leave --name out.")
    if member.status == Enrolment.DROPPED:
        if not member.is_staff:
            raise UserError(f"{member} was dropped from the class. First run: attnlab adjust {id} --bring-back")
        adjustments.record_about_person(book, member, Decision("restore", "invited again", whoever_runs_this()))
    if name and not member.name:
        people.change_details(book, member, name, member.email, member.sections)
    if role:
        book.enrolments().filter(id=member.pk).update(role=role)
    _tell(f"This is for {member}, who is in the class {book.id} already.")
    return member
