"""From a marker's Enter to the next answer on the page, in Chromium, in a class whose answers all differ.

python -m benchmarks.marking [STUDENTS]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.serving import link_for, new_classes, seat, serving
from grader.course import Course, find_course

_MARKED = 50
_TIME_THE_NEXT = """() => {
  const before = document.getElementById("main");
  let pressed;
  addEventListener("keydown", () => (pressed = performance.now()), { capture: true, once: true });
  window.took = new Promise((done) => {
    const look = () => (before.isConnected ? requestAnimationFrame(look) : done(performance.now() - pressed));
    look();
  });
}"""


def _mark(link: str, address: str, count: int) -> list[float]:
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet).new_page()
        page.goto(link)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_selector("nav")
        page.goto(address)
        times = []
        for _ in range(count):
            page.wait_for_selector("#answer:focus")
            page.keyboard.press("1")
            page.evaluate(_TIME_THE_NEXT)
            page.keyboard.press("Enter")
            times.append(page.evaluate("took"))
        print(page.inner_text("#left"))
        return sorted(times)


def main(size: int) -> None:
    with tempfile.TemporaryDirectory() as home:
        ours, root, out = find_course().root, Path(home, "course"), Path(home, "results")
        for part in ("lessons", "exercises", "solutions"):
            shutil.copytree(ours / part, root / part)
        (root / "course.toml").write_text(f"ask_all_questions = true\n{(ours / 'course.toml').read_text()}")
        with new_classes(course := Course.load(root), out) as (book,):
            from grader.server.backlog import waiting_in

            lesson = book.course.lesson("L5.5")
            question, sheet = lesson.asked[0].id, book.course.answer_sheet(lesson).name
            tokens = [seat(book, f"sample-{number}")[1] for number in range(size)]
            with serving(course, out) as (port, _), httpx.Client(trust_env=False, timeout=90) as client:
                url = f"http://127.0.0.1:{port}"
                for number, token in enumerate(tokens):
                    files = {
                        sheet: f"## {question}\n" + f"Sample {number}: $q \\cdot k$ grows as $\\sqrt{{d_k}}$. " * 5
                    }
                    client.post(
                        f"{url}/api/lessons/{lesson.id}/submit",
                        json={"files": files},
                        headers={"Authorization": f"Bearer {token}"},
                    ).raise_for_status()
                while waiting_in(book).exists():
                    time.sleep(0.5)
                link = link_for(book, seat(book, "sample-marker", "marker")[0], port)
                times = _mark(link, f"{url}/staff/marking/{lesson.id}/{question}", min(_MARKED, size - 1))
    print(
        f"median {median(times):.0f} ms, 95% {times[int(0.95 * (len(times) - 1))]:.0f} ms, slowest {times[-1]:.0f} ms"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
