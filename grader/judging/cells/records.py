"""What the judge tells the driver of test cells."""

from msgspec import Struct


class Step(Struct, frozen=True, array_like=True):
    key: str  # of its report; a test cell's is its id, unless another copy runs later
    code: str | None = None  # to run in the sandbox; None for a test cell
    filename: str = ""
    first_line: int = 1  # in that file
    test: str = ""  # the id of a test cell


class Run(Struct, frozen=True):
    steps: list[Step]
    hidden: bool
    reseeded: bool = False  # so that data which is random by accident shows itself


GIVEN = "is given "  # before a name and a digest, among a report's `uses`
LEND = "# attnlab: lend"  # in a test cell, as `@pytest.mark.lend` is on a test
VISIBLE = "visible"  # as a report's `case`: the line that failed is one that students have
