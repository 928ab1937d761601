"""What `attnlab serve` must hold, measured through HTTP on 127.0.0.1, with wrong answers as well as right ones.

python -m benchmarks.server [--part PART]... [--lesson ID]... [--students N] [--classes N] [--hand-ins N] [--seconds N]
"""

import random
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import click
import httpx
import msgspec
import psutil

from benchmarks.labs import CapstoneStudent
from benchmarks.measuring import measure
from benchmarks.serving import PATIENCE_SECONDS, link_for, new_classes, seat, serving, sign_in
from grader.course import Course, Lesson, find_course
from grader.course.text import read_text
from grader.diagnosis.catalogue import Catalogue
from grader.publish.release import release

_PARTS = "check", "class", "deadline", "loops", "script", "capstones"
_CHECKS = 15  # of each lesson, one at a time
_READERS = 20  # who sign in with a browser, and share the pages among them
_WITH_MODELS = 30  # students who run a capstone at once
_LOOP = "\nwhile True:\n    pass\n"


@dataclass(frozen=True)
class Reply:
    seconds: float
    status: int
    body: bytes


class Class:
    """Sample students. Half of their answers hold a known mistake, and no two are the same text."""

    def __init__(
        self, course: Course, lessons: Sequence[Lesson], port: int, tokens: list[str], cookies: list[str]
    ) -> None:
        self.lessons, self.size = lessons, len(tokens)
        self._course, self._port, self._tokens, self._cookies = course, port, tokens, cookies
        self._rng = random.Random(0)
        catalogue = Catalogue(course)
        self._wrong = {
            lesson.id: [catalogue.source(lesson, [each]) for each in catalogue.mistakes if each.lesson == lesson]
            for lesson in lessons
        }
        self._right = {lesson.id: read_text(course.reference(lesson)) for lesson in lessons}
        self.pool = ThreadPoolExecutor(400)

    def ask(self, student: int, path: str, body: object = None) -> Reply:
        began, connection = time.perf_counter(), HTTPConnection("127.0.0.1", self._port, timeout=PATIENCE_SECONDS)
        headers = {"Authorization": f"Bearer {self._tokens[student % self.size]}", "Content-Type": "application/json"}
        headers["Cookie"] = self._cookies[student % len(self._cookies)]
        try:
            connection.request("POST" if body else "GET", path, msgspec.json.encode(body) if body else None, headers)
            response = connection.getresponse()
            text = response.read()
            return Reply(time.perf_counter() - began, response.status, text)
        except OSError:
            return Reply(time.perf_counter() - began, 0, b"")
        finally:
            connection.close()

    def send(self, verb: str, student: int, lesson: Lesson | None = None, more: str = "") -> Reply:
        lesson = lesson or self._rng.choice(self.lessons)
        wrong = self._rng.choice(self._wrong[lesson.id] or [None]) if self._rng.random() < 0.5 else None
        source = f"{wrong or self._right[lesson.id]}\nEDIT = {self._rng.random()}\n{more}"
        return self.ask(student, f"/api/lessons/{lesson.id}/{verb}", {"files": {lesson.file: source}})

    def page(self, student: int) -> Reply:
        return self.ask(student, self._rng.choice(["/lessons", f"/lessons/{self._rng.choice(self.lessons).id}"]))

    def over(self, seconds: float, *streams: tuple[int, Callable[[int], Reply]]) -> list[list[Reply]]:
        """Each stream's requests come at random moments, whether or not earlier ones have been answered."""
        plan = [(self._rng.uniform(0, seconds), at, n) for at, (count, _) in enumerate(streams) for n in range(count)]
        futures: list[list[Future[Reply]]] = [[] for _ in streams]
        began = time.monotonic()
        for moment, at, number in sorted(plan):
            time.sleep(max(0, began + moment - time.monotonic()))
            futures[at].append(self.pool.submit(streams[at][1], number))
        return [[future.result() for future in each] for each in futures]


def _report(title: str, replies: Sequence[Reply]) -> None:
    times = sorted(1000 * reply.seconds for reply in replies)
    print(
        f"  {title}: median {median(times):.0f} ms, 95% {times[int(0.95 * (len(times) - 1))]:.0f} ms, "
        f"slowest {times[-1]:.0f} ms; statuses {dict(Counter(reply.status for reply in replies))}",
        flush=True,
    )


def _one_at_a_time(students: Class, course: Course, edition: Path) -> None:
    print("A check, beside a cold pytest of the student edition")
    medians = []
    for lesson in students.lessons:
        replies = []
        for number in range(_CHECKS):
            time.sleep(0.1)
            replies.append(students.send("check", number, lesson))
        assert {reply.status for reply in replies} == {200}, replies[-1].body
        medians.append(median(reply.seconds for reply in replies))
    release(course, edition, students.lessons)  # Only now, since it would run the known mistakes for the server.
    for lesson, took in zip(students.lessons, medians, strict=True):
        (edition / "exercises" / lesson.file).write_text(read_text(course.reference(lesson)), encoding="utf-8")
        cold = measure("-m", "pytest", course.public_checks(lesson).relative_to(course.root), cwd=edition).wall
        print(f"  {lesson.id:9} {took * 1000:4.0f} ms; pytest {cold:.2f} s; 1/{cold / took:.0f}", flush=True)


def _ordinary_use(students: Class, seconds: float, *others: tuple[int, Callable[[int], Reply]]) -> list[list[Reply]]:
    """Each student checks once a minute, and opens a page as often. The last ten are left for misbehaving."""
    count, ordinary = round(students.size * seconds / 60), students.size - 10
    checks, pages, *rest = students.over(
        seconds,
        (count, lambda number: students.send("check", number % ordinary)),
        (count, lambda number: students.page(number % ordinary)),
        *others,
    )
    _report("checks", checks)
    _report("pages", pages)
    return rest


def _deadline(students: Class, seconds: float, count: int) -> None:
    from grader.gradebook import models

    print(f"{count} hand-ins in {seconds:g} s, while the class goes on checking")
    began = time.monotonic()
    (receipts,) = _ordinary_use(students, seconds, (count, partial(students.send, "submit")))
    _report("receipts", receipts)
    numbers = {msgspec.json.decode(reply.body)["receipt"] for reply in receipts if reply.status == 201}
    submissions = models.Submission.objects.all()
    waiting = submissions.exclude(to_do=models.Submission.DONE)
    while waiting.exists() and time.monotonic() - began < PATIENCE_SECONDS:
        time.sleep(1)
    results = Counter(submissions.exclude(evaluation__result=None).values_list("attempt", flat=True))
    once = sum(results[number] == 1 for number in numbers)
    print(f"  {len(numbers)} distinct receipts, {once} with exactly one result {time.monotonic() - began:.0f} s in")


def _script(students: Class, seconds: float) -> None:
    print("One student's script, on 8 connections")
    done, replies = threading.Event(), []

    def hammer() -> None:
        while not done.is_set():
            replies.append(students.send("check", -1))

    futures = [students.pool.submit(hammer) for _ in range(8)]
    try:
        _ordinary_use(students, seconds)
    finally:
        done.set()
    for future in futures:
        future.result()
    _report("the script", replies)


def _loops(students: Class, seconds: float) -> None:
    print("Ten students with endless loops, all at once")
    for student in range(-10, 0):
        students.pool.submit(students.send, "check", student, more=_LOOP)
    _ordinary_use(students, seconds)


def _capstones(students: Class, course: Course, seconds: float, links: Sequence[str]) -> None:
    print(f"{len(links)} more students run a capstone's model at once, GPT-2 and SmolLM2 by turns")
    runners = [CapstoneStudent(course, link, ("capstone", "chat")[number % 2]) for number, link in enumerate(links)]
    futures = [students.pool.submit(each.run_labs) for each in runners]
    while not all(each.done() for each in futures):
        _ordinary_use(students, seconds)
    times = sorted(each.result() for each in futures)
    print(f"  They ended after {times[0]:.0f} to {times[-1]:.0f} s, and {median(times):.0f} s at the median")
    print(f"  {sum(each.was_told_place for each in runners)} were told their place in the queue")


def _signed_in(link: str) -> str:
    """The cookies of a browser that has followed the link."""
    with httpx.Client(trust_env=False, timeout=PATIENCE_SECONDS) as browser:
        sign_in(browser, link)
        return "; ".join(f"{name}={value}" for name, value in browser.cookies.items())


def _cpu(server: psutil.Process) -> tuple[float, float]:
    """Of the web process, and of all that it has started."""
    judging = 0.0
    for process in server.children(recursive=True):
        with suppress(psutil.Error):
            judging += sum(process.cpu_times()[:4])
    return sum(server.cpu_times()[:2]), judging


@click.command(help=__doc__)
@click.option("--part", "parts", multiple=True, type=click.Choice(_PARTS))
@click.option("--lesson", "names", multiple=True, help="By default, every lesson that is not optional.")
@click.option("--students", "size", default=300, type=click.IntRange(20, 2000))
@click.option("--classes", default=1, type=click.IntRange(1, 20), help="The students are shared among so many.")
@click.option("--hand-ins", default=1000, type=click.IntRange(1, 5000))
@click.option("--seconds", default=60, type=click.IntRange(5, 300), help="A third of it for loops and the script.")
def main(parts: Sequence[str], names: Sequence[str], size: int, classes: int, hand_ins: int, seconds: int) -> None:
    course = find_course()
    lessons = [lesson for lesson in course.select(names) if names or not lesson.optional]
    with tempfile.TemporaryDirectory() as home, new_classes(course, out := Path(home, "results"), classes) as books:
        book_of = [books[number % classes] for number in range(size)]
        places, tokens = zip(*(seat(book, f"sample-{number:04}") for number, book in enumerate(book_of)), strict=True)
        with serving(course, out) as (port, server):
            cookies = [_signed_in(link_for(book_of[number], places[number], port)) for number in range(_READERS)]
            students = Class(course, lessons, port, list(tokens), cookies)

            def ordinary() -> None:
                print(f"{size} students in {classes} class{'es' * (classes > 1)}, each checking once a minute")
                _ordinary_use(students, seconds)

            def capstones() -> None:
                seats = [seat(books[0], f"sample-capstone-{number}")[0] for number in range(_WITH_MODELS)]
                _capstones(students, course, seconds, [link_for(books[0], each, port) for each in seats])

            steps: dict[str, Callable[[], None]] = {
                "check": partial(_one_at_a_time, students, course, Path(home, "edition")),
                "class": ordinary,
                "deadline": partial(_deadline, students, seconds, hand_ins),
                "capstones": capstones,
                "script": partial(_script, students, seconds / 3),
                "loops": partial(_loops, students, seconds / 3),  # Last, since they are still running afterwards.
            }
            for name, step in steps.items():
                if name in parts or not parts:
                    before = _cpu(server)
                    step()
                    web, judging = (now - then for now, then in zip(_cpu(server), before, strict=True))
                    print(f"  CPU: {web:.1f} s in the web process, {judging:.1f} s in judging", flush=True)


if __name__ == "__main__":
    main()
