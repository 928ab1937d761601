"""Runs cells in real live interpreters, without the web server."""

from grader.protocol.cells import Source
from grader.workers.cells import Cell
from grader.workers.interpreter import Run
from grader.workers.interpreters import Capacity, Interpreters
from grader.workers.tasks import Interpret
from grader.workers.transcript import Printed

PATIENCE = 200  # seconds, after which a test has hung


def printed(run):
    return "".join(each.text for each in run.outputs if isinstance(each, Printed))


class Bench(Interpreters):
    def __init__(self, service, lesson, models, **capacity):
        super().__init__(Capacity(**{"cores": 1, "interpreters": 8, "large": 2} | capacity))
        self.service, self.lesson, self.models, self.ids = service, lesson, str(models), {}

    def start(self, code, student="ada", files=None, above=(), lesson=None, open_lessons=()):
        lesson, earlier = lesson or self.lesson, [Source(f"lab {n}", each) for n, each in enumerate(above, 1)]
        run = Run(Cell(Source(f"lab {len(above) + 1}", code), files or {}, earlier))
        task = Interpret(lesson, frozenset({lesson.id, *open_lessons}), self.models)
        self.ids[run] = student, self.add(student, "version", task, self.service.fork, run)
        return run

    def run(self, code, **how):
        run = self.start(code, **how)
        assert run.ended.wait(PATIENCE)
        return run

    def interrupt(self, run):
        self.stop(*self.ids[run])
        assert run.ended.wait(PATIENCE)
