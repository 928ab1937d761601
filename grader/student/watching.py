"""The student's code runs in a fresh fork of a warm process, so that a crash or a hang ends only that run."""

import queue
import signal
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress

import watchfiles
from rich.console import Console

from grader.course import Course, Lesson
from grader.errors import GraderFault, UserError
from grader.feedback import terminal
from grader.judging.grading import Grading
from grader.judging.plain.hosts import Hosts
from grader.judging.suite import Suite
from grader.sandbox import Sandbox, SandboxRunner
from grader.source.imports import modules_reached
from grader.source.work import Work
from grader.student import whereabouts

_QUIET_MS = 5  # An editor's save is a burst of events.
_RESTARTS = 2


def watch(course: Course, lessons: Sequence[Lesson], console: Console) -> None:
    """Until Ctrl-C, or a request to terminate."""
    # A shell starts a background job with SIGINT ignored, and this command has no other way to end.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with closing(_Watcher(course, console)) as watcher, suppress(KeyboardInterrupt):
        watcher.run(lessons)


class _Watcher:
    def __init__(self, course: Course, console: Console) -> None:
        self._course = course
        self._console = console
        self._saves: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._stop = threading.Event()
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._running: SandboxRunner | None = None
        self._interrupted = False  # by a newer save
        self._checked: dict[str, object] = {}  # by lesson, the sources that its verdict is about
        self._hosts = Hosts(course)
        self._start()

    def _start(self) -> None:
        self._sandbox = Sandbox.of(self._course, [], confined=False)
        self._suite = Suite(self._course, False, SandboxRunner(self._sandbox), hosts=self._hosts)

    def run(self, lessons: Sequence[Lesson]) -> None:
        self._listener.start()
        self._saves.put(None)
        faults = 0
        while True:
            self._interrupted = False
            try:
                with closing(SandboxRunner(self._sandbox)) as runner:
                    runner.get_ready()  # Before the save, so that the student does not wait for it.
                    self._wait_for_save()
                    self._check(lessons, runner)
                faults = 0
            except GraderFault as fault:
                if self._interrupted:
                    continue
                if (faults := faults + 1) > _RESTARTS:
                    raise
                self._console.print(f"Starting again, because {fault}.")
                self._sandbox.close()
                self._start()
                self._saves.put(None)
            except UserError as error:  # Such as a file that was moved while it was read.
                self._console.print(str(error))

    def _wait_for_save(self) -> None:
        while True:
            with suppress(queue.Empty):
                self._saves.get(timeout=0.5)  # On Windows, Ctrl-C cannot end an endless wait.
                break
        while not self._saves.empty():
            self._saves.get()

    def _check(self, lessons: Sequence[Lesson], runner: SandboxRunner) -> None:
        began, work = time.perf_counter(), Work.in_folder(self._course, self._course.exercises)
        sources = {each.id: (modules_reached(each.module, work.sources), work.files(each)) for each in lessons}
        affected = [lesson for lesson in lessons if sources[lesson.id] != self._checked.get(lesson.id)]
        if not affected:
            return
        grading, self._running = Grading(self._suite, work, runner), runner
        try:
            results = [(lesson, grading.result(lesson)) for lesson in affected]
        finally:
            self._running = None
        self._checked |= sources
        with self._console:  # One write, so that the screen does not flicker.
            self._console.clear()
            terminal.show_self_check(self._console, self._course, results)
            terminal.show_clues(self._console, whereabouts.clues(self._course, work, affected))
            took = f"Checked at {time.strftime('%H:%M:%S')}, in {time.perf_counter() - began:.2f} s."
            self._console.print(f"\n{took} Save to check again; Ctrl-C ends this.", style="dim")

    def _listen(self) -> None:
        folders = [self._course.exercises, self._course.root]
        folders += [path for path in self._course.exercises.rglob("[!._]*") if path.is_dir()]
        for _ in watchfiles.watch(
            *folders, watch_filter=watchfiles.PythonFilter(), step=_QUIET_MS, stop_event=self._stop, recursive=False
        ):
            self._saves.put(None)
            if runner := self._running:
                self._interrupted = True
                runner.interrupt()
                self._hosts.interrupt()

    def close(self) -> None:
        self._stop.set()
        self._listener.join()
        self._hosts.close()
        self._sandbox.close()
