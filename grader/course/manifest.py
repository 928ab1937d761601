"""What course.toml may say."""

import re
from collections import Counter
from datetime import datetime
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    Tag,
    ValidationInfo,
    field_validator,
    model_validator,
)

from grader.course.dates import parse_time
from grader.course.text import KeyMistake, Table

TESTS = "tests"  # among a lesson's points, and in its results, the name for its plain tests
Count = Literal["latest", "best"]  # which of a student's attempts counts
Time = Annotated[datetime, BeforeValidator(parse_time)]


def _written_like(pattern: str, example: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"{text!r} should be written like {example!r}")
        return text

    return AfterValidator(check)


Requirement = Annotated[str, _written_like(r"[A-Za-z0-9][\w.\[\],<>=!~* -]*", "tokenizers>=0.20")]


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone; write it like 'Europe/Dublin'") from None
    return name


class LatePolicy(Table):
    percent_per_day: Annotated[float, Field(gt=0, le=100)]  # of the marks earned, for each day begun
    max_percent: Annotated[float, Field(gt=0, le=100)] = 100
    grace_minutes: Annotated[float, Field(ge=0)] = 0


class Limits(Table):
    cpu_seconds: PositiveFloat = 10
    loop_seconds: PositiveFloat | None = None  # in its place, for code with a `while` on its forms' own inputs
    wall_seconds: PositiveFloat = 60
    memory_mb: Annotated[int, Field(ge=256)] = 2048
    file_kb: PositiveInt = 1024
    data_mb: PositiveInt = 20  # for all of a student's data files, or all their files in a project

    @model_validator(mode="after")
    def _backstop_comes_second(self) -> Self:
        if self.wall_seconds < 2 * self.cpu_seconds:
            raise ValueError("wall_seconds must be at least twice cpu_seconds, or a busy machine could cost marks")
        return self


class Tolerances(Table):
    float64: PositiveFloat = 1e-9
    float32: PositiveFloat = 1e-4
    float16: PositiveFloat = 1e-2
    bfloat16: PositiveFloat = 7e-2


class Ban(Table):
    what: str
    operators: list[str] = Field(default_factory=list)
    functions: list[Annotated[str, _written_like(r"[\w.]+:[\w*?]+", "package.module:name")]] = Field(
        default_factory=list
    )


class RubricLine(Table):
    text: str
    points: float  # negative for a deduction


class WrittenQuestion(Table):
    id: Annotated[str, _written_like(r"[\w-]+", "why-scale")]
    ask: str
    points: PositiveFloat
    rubric: list[RubricLine] = Field(default_factory=list)
    enabled: bool = True

    @model_validator(mode="after")
    def _rubric_fits(self) -> Self:
        if any(abs(line.points) > self.points for line in self.rubric):
            raise ValueError(f"a line of its rubric is worth more than the question's {self.points:g} points")
        return self


@lru_cache(maxsize=1024)
def _as_identifier(stem: str) -> str:
    return re.sub(r"\W+|^(?=\d)", "_", stem)


def _kind_of_points(value: object) -> str:
    return "[table]" if isinstance(value, dict) else "[number]"


def _within_repository(text: str) -> str:
    path = PurePosixPath(text.replace("\\", "/"))
    if path.is_absolute() or not path.parts or any(part.startswith(".") for part in path.parts):
        raise ValueError(f"{text!r} should be a file or folder within the repository, like 'src/engine.py'")
    return str(path)


class Lesson(Table):
    id: str
    title: str
    # A project has `files` in its place. This is then its folder, with a slash at the end.
    file: Annotated[str, _written_like(r"[A-Za-z_]\w*\.py|[^/\\.][^/\\]*\.ipynb|\w[\w.-]*/", "first_steps.py")]
    files: list[Annotated[str, AfterValidator(_within_repository)]] = Field(default_factory=list)
    run: Literal["isolated", "together"] = "isolated"  # where its plain tests run: apart from the code, or with it
    tests: list[Annotated[str, AfterValidator(_within_repository)]] = Field(default_factory=list)  # given to pytest
    left_out: list[str] = Field(default_factory=list)  # a project's tests that are not run, by their names
    limits: Limits | None = None  # Each key here comes before the course's.
    worth: Annotated[
        Annotated[dict[str, PositiveFloat], Tag("[table]")] | Annotated[PositiveFloat, Tag("[number]")],
        Discriminator(_kind_of_points),
        Field(alias="points"),
    ]
    questions: list[WrittenQuestion] = Field(default_factory=list)
    bans: list[str] = Field(default_factory=list)
    due: Time | None = None
    count: Count | None = None
    dropped: bool = False  # it counts for nobody; its work and decisions are kept
    level: PositiveInt | None = None  # for `optional_levels`
    optional: bool = False  # its marks stand outside the total, and leaving it out is no fault
    needs: list[Requirement] = Field(default_factory=list)  # what pip must install for its labs
    # On the Hugging Face hub. The server fetches these for its labs, which cannot reach the network.
    models: list[Annotated[str, _written_like(r"\w[\w.-]*(/\w[\w.-]*)?", "openai-community/gpt2")]] = Field(
        default_factory=list
    )

    @model_validator(mode="before")
    @classmethod
    def _with_its_folder(cls, table: Any) -> Any:
        is_project = isinstance(table, dict) and "files" in table and "file" not in table
        return table | {"file": f"{table.get('id')}/"} if is_project else table

    @property
    def is_project(self) -> bool:
        """Its work is a set of files in a repository: see `grader.course.projects`."""
        return self.file.endswith("/")

    @property
    def is_script(self) -> bool:
        """Its work is one Python file."""
        return self.file.endswith(".py")

    @property
    def is_notebook(self) -> bool:
        """Its reference is an nbgrader source notebook, and its checks are the test cells there."""
        return self.file.endswith(".ipynb")

    @property
    def heading(self) -> str:
        """An id that is a word, and no number, is set off from the title: "Project: A Parser"."""
        if self.id.casefold() == self.title.casefold():
            return self.title
        return f"{self.id[0].upper()}{self.id[1:]}: {self.title}" if self.id.isalpha() else f"{self.id} {self.title}"

    @property
    def stem(self) -> str:
        return self.file[:-1] if self.is_project else self.file.rpartition(".")[0]

    @property
    def module(self) -> str:
        return _as_identifier(self.stem)

    @property
    def parts(self) -> dict[str, float]:
        """All that the judge marks, as a host lists it."""
        return self.worth if isinstance(self.worth, dict) else {TESTS: self.worth}

    @property
    def points(self) -> dict[str, float]:
        """By function, or by test cell. Empty if the lesson has one number."""
        return {name: points for name, points in self.parts.items() if name != TESTS or self.is_notebook}

    @property
    def shared_points(self) -> float:
        """What its plain tests share. If the lesson has one number, each Subject has a share too."""
        return 0.0 if self.is_notebook else self.parts.get(TESTS, 0.0)

    @property
    def asked(self) -> list[WrittenQuestion]:
        return [question for question in self.questions if question.enabled]

    @property
    def auto_score(self) -> float:
        """The most that the judge can give."""
        return sum(self.parts.values())

    @property
    def max_score(self) -> float:
        return self.auto_score + sum(question.points for question in self.asked)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        # A notebook's stem is its lesson's id, whatever is in it.
        if not (re.fullmatch(r"\w[\w.-]*", self.id) or (self.is_notebook and self.id == self.stem)):
            raise KeyMistake("id", f"{self.id!r} should be written like 'week-1'")
        if self.is_notebook and not isinstance(self.worth, dict):
            raise KeyMistake("points", "a notebook's points are given for each test cell, as { cell_id = 2 }")
        if self.is_project != bool(self.files):
            raise KeyMistake("files", "give either `file`, or `files` with at least one path")
        if self.is_project and self.stem in ("checks", "hints", "mistakes", "styles", "verified"):
            raise KeyMistake("id", f"a project's folder has its id, and {self.id!r} is taken")
        if (self.tests or self.left_out) and not self.is_project:
            raise KeyMistake("tests" if self.tests else "left_out", "only a lesson with `files` can have this")
        if self.is_project or self.run == "together":
            self._require_only_plain_tests()
        if not self.max_score:
            raise KeyMistake("points", "give a number, or points for at least one function")
        for name in () if self.is_notebook else self.points:
            if not name.isidentifier():
                raise KeyMistake("points", f"{name!r} should be written like 'function_name'")
        for name, count in Counter(question.id.casefold() for question in self.questions).items():
            if count > 1:
                raise KeyMistake("questions", f"two have the id {name!r}")
        return self

    def _require_only_plain_tests(self) -> None:
        kind = "a project" if self.is_project else 'a lesson with run = "together"'
        if self.is_notebook:
            raise KeyMistake("run", "a notebook's test cells always run isolated")
        if isinstance(self.worth, dict):
            raise KeyMistake("points", f"{kind} has one number, which its tests share")
        if self.bans:
            raise KeyMistake("bans", f"{kind} cannot have bans; write a test for that")


class Manifest(Table):
    id: str
    title: str
    timezone: Annotated[str, AfterValidator(_known_zone)] | None = None
    due: Time | None = None  # for lessons without their own
    late: LatePolicy | None = None
    count: Count = "latest"  # for lessons without their own
    ask_all_questions: bool = False  # even those with `enabled = false`
    follow_through: Annotated[float, Field(ge=0, le=1)] = 0.8  # for a claim that holds once its helpers are sound
    limits: Limits = Limits()
    tolerances: Tolerances = Tolerances()
    bans: dict[str, Ban] = Field(default_factory=dict)
    libraries: list[Requirement] = Field(default_factory=list)  # that answers may use, as pip names them
    provides: list[str] = Field(default_factory=list)  # modules in exercises/ that no reference or check imports
    optional_levels: list[PositiveInt] = Field(default_factory=list)  # every lesson of these is optional
    lessons: Annotated[list[Lesson], Field(min_length=1)]

    @field_validator("lessons")
    @classmethod
    def _optional_by_level(cls, lessons: list[Lesson], known: ValidationInfo) -> list[Lesson]:
        levels = known.data.get("optional_levels", ())
        return [each.model_copy(update={"optional": True}) if each.level in levels else each for each in lessons]

    def limits_for(self, lesson: Lesson) -> Limits:
        if not lesson.limits:
            return self.limits
        limits = self.limits.model_copy(update=lesson.limits.model_dump(exclude_unset=True))
        return limits.model_copy(update={"wall_seconds": max(limits.wall_seconds, 2 * limits.cpu_seconds)})

    def due_date(self, lesson: Lesson) -> datetime | None:
        return lesson.due or self.due

    @field_validator("lessons")
    @classmethod
    def _with_all_questions(cls, lessons: list[Lesson], known: ValidationInfo) -> list[Lesson]:
        def asking_all(lesson: Lesson) -> Lesson:
            questions = [each.model_copy(update={"enabled": True}) for each in lesson.questions]
            return lesson.model_copy(update={"questions": questions})

        return list(map(asking_all, lessons)) if known.data.get("ask_all_questions") else lessons

    @model_validator(mode="after")
    def _dates_have_a_zone(self) -> Self:
        if any(map(self.due_date, self.lessons)) and not self.timezone:
            raise ValueError("timezone: this key is required once there are due dates; write it like 'Europe/Dublin'")
        return self

    @model_validator(mode="after")
    def _lessons_fit_together(self) -> Self:
        seen: set[tuple[Literal["id", "file"], str]] = set()
        for number, lesson in enumerate(self.lessons, 1):
            for key in ("id", "file"):
                same = (lesson.id if key == "id" else lesson.module).casefold()
                if (key, same) in seen:
                    raise ValueError(f"lessons[{number}].{key}: an earlier lesson already has {getattr(lesson, key)!r}")
                seen.add((key, same))
            for ban in lesson.bans:
                if ban not in self.bans:
                    raise ValueError(f"lessons[{number}].bans: there is no [bans.{ban}] table")
        return self
