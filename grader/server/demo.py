"""Gives the sample class something to show on the server."""

from collections.abc import Iterator

from grader.diagnosis.catalogue import Catalogue
from grader.gradebook import assignments, people
from grader.gradebook.book import Gradebook
from grader.gradebook.models import Enrolment
from grader.server import drafts, sign_ins, work
from grader.server.models import Progress
from grader.server.site import Site, Visit


def seat_the_samples(site: Site, book: Gradebook) -> Iterator[str]:
    """Have some of them really check a known mistake, so that the live page is not empty. Yield the lines to print."""
    course, catalogue = book.written, Catalogue(book.written)
    samples = list(book.students().filter(name__startswith="sample").order_by("username"))
    lesson = course.lessons[min(1, len(course.lessons) - 1)]
    mistakes = [each for each in catalogue.mistakes if each.lesson == lesson and each.cost == "idea"][::3][:4]
    if mistakes and not Progress.objects.exists():
        for number, member in enumerate(samples[2:9]):
            source = catalogue.source(lesson, [mistakes[number // 2 % len(mistakes)]]) or ""
            drafts.save(member, lesson.file, source, base=0)
            work.check(Visit(site, book, member), lesson, {lesson.file: source})
    places = [
        book.enrolments().filter(username=f"sample-{role}").first()
        or people.add_person(book, f"sample-{role}", role, f"Sample {role}")
        for role in (Enrolment.STUDENT, Enrolment.INSTRUCTOR)
    ]
    if not book.assignments[course.lessons[0].id].released:
        assignments.release(book, course.lessons[0].id, places[1].username)
    student, instructor = sign_ins.new_links(book, places, None, site.address)
    yield "Each link works once. Open the second in a private window, since a browser holds one sign-in."
    yield f"A student:     {student}"
    yield f"An instructor: {instructor}"
