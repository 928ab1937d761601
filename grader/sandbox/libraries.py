"""Finds the large libraries that a course uses, so that a template imports those and no others."""

import io
import os
import re
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path

from grader.course import Course
from grader.course.projects import python_files
from grader.course.text import read_text

# These are slow to import, and survive a fork.
_WORTH_IT = (
    "torch|numpy|scipy|pandas|matplotlib|mpl_toolkits|sklearn|skimage|sympy|networkx|seaborn|plotnine|statsmodels|nltk|"
    "PIL|IPython|ipywidgets|datascience|hypothesis"
)
_IMPORT = re.compile(rf"""(?m)(?:^|["; \t])(?:import|from) +((?:{_WORTH_IT})\b[\w.]*)(?: +import +(\w+))?""")
_ON_FIRST_USE = re.compile(r"\b(?:np|numpy)\.(testing|random|fft|polynomial)\b")


def course_libraries(course: Course) -> list[str]:
    answers = course.solutions if course.solutions.is_dir() else course.exercises
    folders = answers, course.exercises / "checks", course.solutions / "checks"
    paths = [path for folder in folders for kind in ("*.py", "*.ipynb") for path in folder.glob(kind)]
    return libraries_in(
        paths + [path for each in course.lessons if each.is_project for path in python_files(course, each)]
    )


def has_gpu_checks(course: Course) -> bool:
    """Only claims about PyTorch code are tried on a GPU, and making a claim takes an import from `grader`."""
    checks = [*course.exercises.glob("checks/*.py"), *course.solutions.glob("checks/*.py")]
    return "torch" in course_libraries(course) and any("from grader" in read_text(path) for path in checks)


def libraries_in(paths: list[Path]) -> list[str]:
    text = "\n".join(map(read_text, paths))
    found = _IMPORT.findall(text)
    modules = {module for module, _ in found} | {f"numpy.{name}" for name in _ON_FIRST_USE.findall(text)}
    modules |= {f"{module}.{name}" for module, name in found if name and module in ("matplotlib", "scipy", "sklearn")}
    return sorted(modules | {module.partition(".")[0] for module in modules})


def preload(libraries: tuple[str, ...]) -> None:
    for library in libraries:
        with suppress(Exception):  # The code that needs it will meet the same error, where it can be reported.
            import_module(library)
    if numpy := sys.modules.get("numpy"):
        numpy.savez(archive := io.BytesIO(), [])  # That imports zipfile, and reading it back imports a codec.
        dict(numpy.load(io.BytesIO(archive.getvalue())))
    if pandas := sys.modules.get("pandas"):
        with suppress(Exception):  # It imports much of itself only when that is first used.
            table = pandas.read_csv(io.StringIO("a,b\nx,1"))
            str(table.describe(include="all")), table.groupby("a").mean()
    if "hypothesis" in sys.modules:
        _warm_up_hypothesis()
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        with suppress(Exception):  # The first figure loads a back end and fonts.
            pyplot.switch_backend("agg")
            pyplot.plot([0, 1])
            pyplot.gcf().canvas.draw()
            pyplot.close("all")


def _warm_up_hypothesis() -> None:
    """Its first test imports much, and tabulates Unicode. It is left nowhere to keep files, which it allows."""
    from hypothesis import configuration, given, settings, strategies

    @settings(max_examples=2, database=None, deadline=None)
    @given(strategies.text())
    def test(text: str) -> None:
        pass

    configuration.set_hypothesis_home_dir(os.devnull)
    with suppress(Exception):
        test()
