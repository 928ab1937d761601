"""The settings that an otter master notebook gives in YAML, for the assignment, a question and a test case."""

from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

Points = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class _Settings(BaseModel):
    """Keys that bear on no mark, such as those about PDF files, are passed over."""

    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class Seed(_Settings):
    variable: str | None = None
    autograder_value: int | None = None
    student_value: int | None = None


class Grading(_Settings):
    seed: int | None = None
    seed_variable: str | None = None
    score_threshold: float | None = None
    points_possible: float | None = None
    grade_from_log: bool = False
    plugins: list[Any] = Field(default_factory=list)


class TestFormat(_Settings):
    ok_format: bool = True


class AssignmentSettings(_Settings):
    config_file: str | None = None
    init_cell: bool = True
    check_all_cell: bool = False
    strip_solutions_from_all_cells: bool = False
    seed: Seed = Seed()
    generate: Grading = Grading()
    tests: TestFormat = TestFormat()
    files: list[str] = Field(default_factory=list)
    student_files: list[str] = Field(default_factory=list)
    autograder_files: list[str] = Field(default_factory=list)
    plugins: list[Any] = Field(default_factory=list)

    @field_validator("seed", "generate", "tests", mode="before")
    @classmethod
    def _switch_means_defaults(cls, value: object) -> object:
        return {} if value is None or isinstance(value, bool) else value

    @property
    def seeding(self) -> str:
        """Return the line of Python that otter runs before each cell, which is empty if there is no seed."""
        variable, value = self.generate.seed_variable, self.generate.seed
        if self.seed.variable:
            variable, value = self.seed.variable, self.seed.autograder_value
        if value is None:
            return ""
        if variable:
            return f"{variable} = {value}"
        return f"__import__('numpy').random.seed({value}); __import__('random').seed({value})"

    @property
    def unsupported(self) -> list[str]:
        """List the settings in use that can change a mark in otter, and have no effect here."""
        used = {
            "autograder_files": self.autograder_files,
            "plugins": self.plugins or self.generate.plugins,
            "score_threshold": self.generate.score_threshold is not None,
            "points_possible": self.generate.points_possible is not None,
            "grade_from_log": self.generate.grade_from_log,
        }
        return [name for name, is_used in used.items() if is_used]


class PointsForEach(_Settings):
    each: Points = 1


class QuestionSettings(_Settings):
    name: Annotated[str, Field(min_length=1)]
    manual: bool = False
    points: Points | list[Points | None] | PointsForEach | None = None
    check_cell: bool = True
    all_or_nothing: bool = False


class CaseSettings(_Settings):
    hidden: bool = False
    points: Points | None = None
    success_message: str | None = None
    failure_message: str | None = None


_Kind = TypeVar("_Kind", bound=_Settings)


def read_settings(kind: type[_Kind], *texts: str) -> _Kind:
    """Read these pieces of YAML, of which a later one overrides an earlier. Raise ValueError at a mistake."""
    merged: dict[str, Any] = {}
    for text in texts:
        try:
            values = yaml.safe_load(text) or {}
        except yaml.YAMLError as error:
            raise ValueError(f"its settings are not valid YAML: {' '.join(str(error).split())}") from None
        if not isinstance(values, dict):
            raise ValueError("its settings should be lines such as `name: q1`")
        for key, value in values.items():
            is_nested = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merged[key] | value if is_nested else value
    try:
        return kind.model_validate(merged)
    except ValidationError as error:
        first = error.errors()[0]
        raise ValueError(f"the setting `{first['loc'][0]}` is wrong. {first['msg']}") from None
