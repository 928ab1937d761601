"""A sample student who runs a capstone's labs on the server, with the requests that the lesson's page makes."""

import time
from contextlib import closing
from typing import Any
from urllib.parse import urljoin

import httpx

from benchmarks.serving import PATIENCE_SECONDS, sign_in
from grader.course import Course
from grader.course.lessons import Code, read_lesson
from grader.course.text import read_text

# For each lesson: words of the lab that loads the model, of the lab that uses it, and of what a right model writes.
_LABS = {
    "capstone": ("load(mine.GPT", "Eiffel", "The Eiffel Tower is in the city of"),
    "chat": ("load_smollm2(", "conversation.say", "The capital of Italy is Rome."),
}
_RUNNING_SECONDS, _WAITING_SECONDS = 0.3, 1  # between the page's requests


class CapstoneStudent:
    def __init__(self, course: Course, link: str, lesson_id: str) -> None:
        self._course, self._lesson, self.was_told_place = course, course.lesson(lesson_id), False
        self._browser = httpx.Client(base_url=urljoin(link, "/"), trust_env=False, timeout=PATIENCE_SECONDS)
        sign_in(self._browser, link)
        self._browser.headers["X-CSRFToken"] = self._browser.cookies["csrftoken"]
        self._files = {each.file: read_text(course.reference(each)) for each in course.lessons}

    def run_labs(self) -> float:
        """Return the seconds from the first Run until the model has written."""
        began, (loading, using, expected) = time.monotonic(), _LABS[self._lesson.id]
        labs = [each.source for each in read_lesson(self._course, self._lesson) if isinstance(each, Code)]
        with closing(self._browser):
            shown = [self._run(next(lab for lab in labs if words in lab)) for words in (loading, using)]
        assert expected in shown[-1], shown
        return time.monotonic() - began

    def _run(self, code: str) -> str:
        address = f"/lessons/{self._lesson.id}"
        asked = {"cell": {"name": "lab 1", "text": code}, "files": self._files}
        answer: dict[str, Any] = self._browser.post(f"{address}/run", json=asked).raise_for_status().json()
        while not answer["has_ended"]:
            self.was_told_place |= "in the queue" in answer["waiting"]
            time.sleep(_WAITING_SECONDS if answer["waiting"] else _RUNNING_SECONDS)
            answer = self._browser.get(f"{address}/runs/{answer['id']}").raise_for_status().json()
        assert not answer["failure"], answer["failure"]
        return "".join(answer["outputs"])
