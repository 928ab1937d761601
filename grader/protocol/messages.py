"""The files that a judge has loaded, and what comes back from running them."""

import re
import sys
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct

from grader.protocol.steps import Arguments
from grader.protocol.values import Value

PACKAGE = "exercises"  # A student's files may be imported with this in front of their names.
# A repository's module with one of these names does not displace ours, if that is loaded.
NEVER_REPLACED = {"grader", "pytest", "_pytest", "pluggy", *sys.stdlib_module_names}
MAX_TEXT = 2_000
Text: TypeAlias = Annotated[str, Meta(max_length=MAX_TEXT)]
Size: TypeAlias = Annotated[int, Meta(ge=0, le=2**40)]


def sounds_refused(error: str) -> bool:
    """Say whether an error's text is the system's for something that is not allowed, and not a student's own."""
    signs = r"\[Errno (1|13)\]|Operation not permitted|\[Errno 11\] Resource|name resolution|Name or service not known"
    return re.search(signs, error) is not None


class Statement(Struct, frozen=True, array_like=True):
    line: int
    code: bytes  # marshalled; it only ever travels away from the judge
    is_definition: bool


class Module(Struct, frozen=True, array_like=True):
    name: str
    filename: str
    source: str
    statements: list[Statement]


class Load(Struct, frozen=True, tag=True, array_like=True):
    """Forget the previous files, and import `entry` from these."""

    modules: list[Module]
    entry: str
    exercises: dict[str, list[str]]  # the graded names in each exercise file of the course
    banned_operators: dict[str, str] = {}  # pattern -> what it is, in words
    banned_functions: dict[str, str] = {}
    sound_helpers: list[tuple[str, str]] = []  # by module and name, functions whose calls the judge will answer
    lesson: str = ""  # its id, which chooses the limits
    files: dict[str, bytes] = {}  # by path, the student's data files, or all their files in a project
    roots: list[str] = []  # a project's code is imported from these folders, and not from `modules`
    shadowing: list[str] = []  # modules of the student's that are meant, though a library has the same name


class HelperCall(Struct, frozen=True, tag=True, array_like=True):
    """A child's question, which an Outcome answers."""

    module: Text
    name: Text
    arguments: Arguments
    weighting: list[Value] = []  # of the outputs, if it asks for the arguments' gradients
    constructor: Arguments | None = None  # of a module
    weights: dict[Text, Value] = {}


class Frame(Struct, frozen=True, array_like=True):
    filename: Text
    line: int
    function: Text


class Raised(Struct, frozen=True, array_like=True):
    kinds: Annotated[list[Text], Meta(min_length=1, max_length=20)]  # the class, then its bases
    message: Text
    frames: Annotated[list[Frame], Meta(max_length=20)] = []  # the student's own, outermost first
    name: Text | None = None  # the variable, module, attribute or parameter that is at fault
    ours: bool = False  # the grader raised it while handling the student's objects, so it must cost nothing
    refusal: Text = ""  # an error that led to this one, and sounds like the sandbox's

    def __str__(self) -> str:
        return f"{self.kinds[0]}: {self.message}" if self.message else self.kinds[0]

    @property
    def out_of_memory(self) -> bool:
        return bool({"MemoryError", "OutOfMemoryError"} & set(self.kinds)) or "can't allocate memory" in self.message

    @property
    def was_refused(self) -> bool:
        """The sandbox may have denied it a file, a process or the network."""
        return bool(self.refusal) or sounds_refused(str(self))

    @property
    def lacks_cuda(self) -> bool:
        signs = "not compiled with CUDA|No CUDA GPUs|no NVIDIA|CUDA driver|cudaGetDevice|without ATen_cuda"
        return bool(re.search(signs, self.message))


class Stop(Struct, frozen=True, array_like=True):
    """The code neither returned nor raised."""

    kind: Literal["timeout", "memory", "crash"]
    reason: Text


class Outcome(Struct, frozen=True, tag=True, array_like=True):
    value: Value = None  # the first result that a script reports
    later: list[Value] = []  # the others
    gradients: dict[Text, Value] = {}  # by argument position or parameter name
    changed: list[Text] = []  # arguments, by position or keyword
    raised: Raised | None = None
    stop: Stop | None = None
    banned: Text | None = None
    printed: Text = ""
    largest: Annotated[list[Size], Meta(max_length=64)] = []  # the shape of the largest tensor made, if measured

    @property
    def exhausted(self) -> bool:
        """It ran out of time or memory."""
        return bool((self.stop and self.stop.kind != "crash") or (self.raised and self.raised.out_of_memory))


class Skipped(Struct, frozen=True, tag=True, array_like=True):
    """A top-level statement that failed. The rest of its file is loaded all the same."""

    module: Text
    line: int
    raised: Raised | None = None
    stop: Stop | None = None  # set by the judge alone

    @property
    def reason(self) -> str:
        return self.stop.reason if self.stop else str(self.raised)
