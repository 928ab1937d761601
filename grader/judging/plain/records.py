"""What a judge and a test host say to each other."""

from typing import Literal, TypeAlias

from msgspec import Struct

from grader.protocol.messages import Load, Raised, Skipped, Stop
from grader.sandbox.protocol import Talk

OUTSIDE_TESTS = ""  # in place of a test's key: importing the student's module, and collecting


class Collection(Struct, frozen=True):
    """Which of a repository's tests are run."""

    paths: list[str]  # given to pytest; with none, its configuration decides
    left_out: list[str]
    answers: list[str]  # Tests in these files and folders are the student's own.
    names_files: bool  # A test's key begins with its file.


class Setup(Struct, frozen=True):
    """What a host is for. `driver` is a module with a function `serve(setup, take_jobs)`: see `host.TakeJobs`."""

    driver: str
    root: str  # the course's
    lesson: str
    file: str  # of tests
    provided_folder: str
    provided_modules: list[str]
    references: dict[str, str]  # by the module that a student writes, the file that says what it should define
    # For a project, `provided_folder` is its repository, and the modules in `references` are known only by name.
    project: Collection | None = None
    readable: list[str] | None = None  # what a fork that meets a student's code may read; None is everything


class Job(Struct, frozen=True):
    """One run of the tests."""

    folder: str  # to work in
    stamps: dict[str, int] = {}  # of the provided files there, from before any code ran
    known: dict[str, set[str]] | None = None  # by test, the reference's `uses`; None if this is the reference
    done: set[str] = set()  # tests to leave out, as an earlier run got that far before it was stopped
    protect: bool = False  # keep from the tests any change to their data that the reference does not make
    load: Load | None = None  # a self-check's files, to run beside the tests
    given: bytes = b""  # for the driver
    only: set[str] | None = None  # the tests to run, if not all
    max_turns: tuple[int, int] | None = None  # with the child: for each test, and for all that are left


class RunTogether(Struct, frozen=True):
    """One run of the tests in the sandbox, together with the code."""

    collection: Collection
    roots: list[str]
    students_files: list[str]
    prefix: str  # before the name of one of those in a report
    done: set[str]


StudentsFault: TypeAlias = Literal["timeout", "memory", "crash", "banned", "unwritten", "undefined", "always-equal"]
Doubt: TypeAlias = Literal["unsupported", "undecidable"]  # a person must look


class Fault(Struct, frozen=True):
    """It fails a test, whatever the test then makes of it."""

    kind: StudentsFault | Doubt
    detail: str = ""


class TestEnded(BaseException):
    """Not an Exception, which `pytest.raises(Exception)` would take for success."""

    __test__ = False


class TestReport(Struct, tag=True, array_like=True):
    __test__ = False

    key: str  # it holds no value of a test's
    title: str = ""
    status: Literal["passed", "failed", "skipped"] = "passed"
    points: float | None = None  # if the test is marked with them; of a notebook's cell, those that it earned
    fault: Fault | None = None
    is_last: bool = False  # of its run, as the child is gone
    skipped: list[Skipped] = []  # in a self-check, the top-level statements that failed
    # About a failure. For a hidden test these hold hidden values.
    case: str = ""  # its parameters
    line: str = ""  # of the test
    message: str = ""
    raised: Raised | None = None  # by the student's code
    printed: str = ""
    # About how the student's objects were used.
    seconds: float = 0
    turns: int = 0
    uses: set[str] = set()
    needs_lending: str = ""  # what the code tried to do with one of the test's objects
    changed_arguments: bool = False  # as the reference does not
    compared_by_child: bool = False
    said_yes: set[str] = set()  # of the operators "eq" and "contains"
    said_no: set[str] = set()
    in_place_of_objects: set[int] = set()  # hashes of data that came where the reference gives an object
    controls: list[bool] = []  # what `==` said where the reference's says no

    @property
    def passed(self) -> bool:
        return self.status == "passed" and not self.fault


class Started(Struct, frozen=True, tag=True, array_like=True):
    pid: int


class Began(Struct, frozen=True, tag=True, array_like=True):
    key: str


class Finished(Struct, frozen=True, tag=True, array_like=True):
    pass


class Halt(Struct, frozen=True, tag=True, array_like=True):
    """In place of the child's turn."""

    stop: Stop


FromHost: TypeAlias = Started | Began | Talk | TestReport | Finished
Reports: TypeAlias = dict[str, TestReport]
