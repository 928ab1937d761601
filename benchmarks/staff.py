"""What staff wait for in a large class on nine lessons, with four classes of 50 in the same gradebook.

python -m benchmarks.staff [--part PART]... [--students N] [--keep DIR] [--repeats N]
"""

import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from statistics import median

import click
import httpx
import psutil
from bs4 import BeautifulSoup

from benchmarks.large_class import LARGE, SMALL, SMALL_SIZE, attnlab, build, login, roster_of, write_sheet
from benchmarks.measuring import Cost
from benchmarks.serving import PATIENCE_SECONDS, serving, sign_in
from grader.course import Course, find_course

_PARTS = "decision", "pages", "exports", "release", "roster", "commands"
_DECISION_SECONDS, _PAGE_SECONDS, _EXPORT_SECONDS = 0.1, 0.3, 3.0
_DECISIONS = 20
_IDLE_SHARE = 0.05  # of one core
_PAGES = (
    *("live", "report", "report?lesson={lesson}", "similar", "students", "students?page=25", "students?q=number12"),
    *(f"students?sort={order}" for order in ("-name", "id", "total", "-lesson:{lesson}")),
    *(f"students?show={show}" for show in ("review", "missing", "unmarked", "late", "extended", "decided")),
    "students?section=Section+3",
    *("students/{student}", "students/{student}/feedback", "students/{student}/lessons/{lesson}"),
    *("students/{student}/lessons/{lesson}/override", "assignments", "dates", "assignments/{lesson}"),
    *("assignments/{lesson}/extend", "history", "history/marks", "marking", "mistakes/{lesson}", "regrades"),
    *("people", "people?q=number12", "people/{student}", "imports", "export", "lti", "settings", "course", "copy"),
)


def _report(title: str, costs: Sequence[Cost], target: float | None = None) -> None:
    wall, cpu = median(each.wall for each in costs), median(each.cpu for each in costs)
    verdict = f"  over {target:g} s" if target and wall > target else ""
    print(f"  {wall:7.3f} s {cpu:7.3f} CPU s  {title}{verdict}", flush=True)


def _hidden_fields(page: httpx.Response) -> dict[str, str]:
    fields = BeautifulSoup(page.raise_for_status().text, "html.parser").select("main input[type=hidden]")
    return {str(each["name"]): str(each.get("value", "")) for each in fields}


class Instructor:
    """A browser that is signed in to one class. Its requests are timed with the CPU time of the web process."""

    def __init__(self, home: Path, class_id: str, port: int, server: psutil.Process, lesson: str) -> None:
        self.lesson, self._server = lesson, server
        self.browser = httpx.Client(
            base_url=f"http://127.0.0.1:{port}/c/{class_id}/staff", trust_env=False, timeout=PATIENCE_SECONDS
        )
        invite = "-m", "grader", "invite", "sample-teacher", "--role=instructor", f"--class={class_id}"
        sign_in(self.browser, subprocess.check_output([sys.executable, *invite], cwd=home, text=True).split()[-1])
        self.student = re.findall(r"/staff/students/(\d+)", self.browser.get("students").text)[0]
        self._marks = count()

    def timed(self, request: Callable[[], httpx.Response]) -> Cost:
        before, began = sum(self._server.cpu_times()[:2]), time.perf_counter()
        response = request()
        cost = Cost(time.perf_counter() - began, sum(self._server.cpu_times()[:2]) - before)
        if response.is_error:
            said = BeautifulSoup(response.text, "html.parser").select(".notice, .errorlist")
            raise SystemExit(f"{response.url} gave {response.status_code}: {' '.join(each.text for each in said)}")
        return cost

    def post(self, path: str, fields: dict[str, str], files: dict[str, Path] | None = None) -> httpx.Response:
        sent = {name: (file.name, file.read_bytes()) for name, file in (files or {}).items()}
        token = {"csrfmiddlewaretoken": self.browser.cookies["csrftoken"]}
        return self.browser.post(path, data=fields | token, files=sent or None)

    def decide(self) -> Cost:
        """Set one student's mark to something new."""
        path = f"students/{self.student}/lessons/{self.lesson}/override"
        fields = _hidden_fields(self.browser.get(path))
        fields |= {"points": str(next(self._marks) % 5), "reason": f"A sample, at {time.time()}."}
        return self.timed(partial(self.post, path, fields))

    def open_after_a_decision(self, path: str) -> Cost:
        """The decision would empty any cache of the class's marks."""
        self.decide()
        return self.timed(partial(self.browser.get, path))


def _decisions(large: Instructor, small: Instructor) -> None:
    print("One decision for one student")
    pairs = [(large.decide(), small.decide()) for _ in range(_DECISIONS)]
    _report("in the large class", [each for each, _ in pairs], _DECISION_SECONDS)
    _report(f"in a class of {SMALL_SIZE}", [each for _, each in pairs], _DECISION_SECONDS)


def _pages(staff: Instructor, repeats: int) -> None:
    print("Staff pages, each straight after a decision")
    paths = [each.format(student=staff.student, lesson=staff.lesson) for each in _PAGES]
    home = str(staff.browser.base_url).removesuffix("staff/")
    for title, path in [("the first page", home), *((f"staff/{each}", each) for each in paths)]:
        _report(title, [staff.open_after_a_decision(path) for _ in range(repeats)], _PAGE_SECONDS)


def _templates(home: Path, size: int) -> dict[str, Path | None]:
    """Return each export that a class taken in from Canvas can have, with the LMS's own file if it needs one."""

    def sheet(form: str, *header: str, row: Callable[[int], Sequence[object]] = lambda n: [login(n), ""]) -> Path:
        return write_sheet(home / f"{form}.csv", header, map(row, range(size)))

    worksheet = "Identifier", "ID number", "Grade", "Maximum Grade", "Last modified (grade)"
    return {
        "csv": None,
        "answers": None,
        "canvas": roster_of(home, LARGE),
        "moodle": sheet("moodle", "Username", "Assignment: Attention (Real)"),
        "moodle-worksheet": sheet("worksheet", *worksheet, row=lambda n: [f"Participant {n}", login(n), "", 100, "-"]),
        "blackboard": sheet("blackboard", "Username", "Attention [Total Pts: 100 Score] |1"),
        "brightspace": sheet("brightspace", "Username", "Attention Points Grade <Numeric MaxPoints:100>"),
        "canvas-feedback": None,
    }


def _exports(staff: Instructor, home: Path, size: int) -> None:
    print("Exports")
    for form, template in _templates(home, size).items():
        fields = {"format": form, "column": "Attention" if template else ""}
        request = partial(staff.post, "export", fields, {"template": template} if template else None)
        _report(form, [staff.timed(request)], _EXPORT_SECONDS)


def _release(staff: Instructor) -> None:
    print("Releasing one lesson's marks")
    staff.post("assignments", {"withdraw": staff.lesson})  # An earlier run may have been stopped halfway.
    for action in ("release", "withdraw"):
        _report(action, [staff.timed(partial(staff.post, "assignments", {action: staff.lesson}))])


def _roster(staff: Instructor, home: Path) -> None:
    print("A roster of the whole class")
    preview = staff.post("imports", {}, {"roster": roster_of(home, LARGE)}).headers["Location"]
    _report("its preview", [staff.timed(partial(staff.browser.get, staff.browser.base_url.join(preview)))])


def _commands(home: Path, lesson: str) -> None:
    def feedback_times() -> dict[str, int]:
        return {path.name: path.stat().st_mtime_ns for path in (home / "results" / "feedback").glob("*.html")}

    def adjust(class_id: str, mark: int) -> Cost:
        decision = f"--lesson={lesson}", f"--override={mark}", f"--reason=A sample, at {time.time()}."
        return attnlab(home, class_id, "adjust", login(1), *decision)

    print("Commands, with their start-up")
    adjust(LARGE, 1)  # This also brings the reports up to date with what was done on the server.
    before = feedback_times()
    _report("adjust", [adjust(LARGE, 2)])
    written = [name for name, moment in feedback_times().items() if before.get(name) != moment]
    print(f"    It wrote {len(written)} of {len(before)} feedback pages.")
    assert len(written) == 1, written[:10]
    _report(f"adjust, in a class of {SMALL_SIZE}", [adjust(SMALL, 2)])
    _report("export csv", [attnlab(home, LARGE, "export", "csv")], _EXPORT_SECONDS)
    canvas = "export", "canvas", f"--from={roster_of(home, LARGE)}", "--column=Attention"
    _report("export canvas", [attnlab(home, LARGE, *canvas)], _EXPORT_SECONDS)
    _report("grade, with nothing new", [attnlab(home, LARGE, "grade", "--device=cpu")])


def _wait_until_idle(server: psutil.Process) -> None:
    """A new server looks over its classes' courses, and that time belongs to no request."""
    deadline = time.monotonic() + 60
    while server.cpu_percent(interval=2) > 100 * _IDLE_SHARE and time.monotonic() < deadline:
        pass


def _on_the_server(course: Course, home: Path, parts: Sequence[str], size: int, repeats: int) -> None:
    with serving(course, home / "results") as (port, server):
        large, small = (Instructor(home, id, port, server, course.lessons[2].id) for id in (LARGE, SMALL))
        _wait_until_idle(server)
        steps: dict[str, Callable[[], None]] = {
            "decision": partial(_decisions, large, small),
            "pages": partial(_pages, large, repeats),
            "exports": partial(_exports, large, home, size),
            "release": partial(_release, large),
            "roster": partial(_roster, large, home),
        }
        with closing(large.browser), closing(small.browser):
            for name, step in steps.items():
                if name in parts:
                    step()


@click.command(help=__doc__)
@click.option("--part", "parts", multiple=True, type=click.Choice(_PARTS), default=_PARTS)
@click.option("--students", "size", default=5000, type=click.IntRange(2, 50_000))
@click.option("--keep", type=click.Path(path_type=Path, resolve_path=True), help="Build the classes here, only once.")
@click.option("--repeats", default=5, type=click.IntRange(1, 20), help="Of each page. The median is shown.")
def main(parts: Sequence[str], size: int, keep: Path | None, repeats: int) -> None:
    course = find_course()
    with tempfile.TemporaryDirectory() as temporary:
        build(home := (keep or Path(temporary)) / str(size), course, size)
        if set(parts) - {"commands"}:
            _on_the_server(course, home, parts, size, repeats)
        if "commands" in parts:
            _commands(home, course.lessons[2].id)


if __name__ == "__main__":
    main()
