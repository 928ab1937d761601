"""What macOS and Windows get, run here: no confinement, no fork, and limits enforced from outside."""

import io
import shutil
import zipfile
from contextlib import closing
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from helpers import COURSE, REFERENCE, copy_course, grade, reference_with, share, told, zipped

from grader.authoring.sample_download import sample_downloads
from grader.cli import grading, main
from grader.errors import NoSandbox
from grader.judging.judge import Judge, Settings
from grader.sandbox import provider
from grader.workers.jobs import Graded


@pytest.fixture(params=["darwin", "win32"])
def system(request, monkeypatch):
    monkeypatch.setattr(provider, "sys", SimpleNamespace(platform=request.param))


def test_grading_is_refused_with_a_way_out(system):
    with pytest.raises(NoSandbox, match=r"WSL.*--trust-submissions"):
        Judge(Settings(COURSE, "cpu"))


@pytest.mark.parametrize("system", ["win32"], indirect=True)
def test_trusted_grading_spawns_processes_and_stops_a_hang(system, hasty_course):
    hanging = reference_with(
        "L5.1", "import os\nos.write(1, b'noise')\ndef fading_memory(x, keep):\n    while True: pass"
    )
    with closing(Judge(Settings(hasty_course, "cpu", trusted=True))) as judge:
        result = grade(judge, "L5.1", hanging)
        assert grade(judge, "L5.8", REFERENCE).score == 14
    assert [share(result, name) for name in ("embed", "average_context", "fading_memory")] == [1, 1, 0]
    assert told(result) == [("fading_memory", "timeout")]


@pytest.mark.parametrize("system", ["darwin"], indirect=True)
def test_the_demo_trusts_its_own_samples(system, monkeypatch, tmp_path):
    def in_this_process(settings, jobs, workers):  # Workers would not see the patched platform.
        with closing(Judge(settings)) as judge:
            yield from enumerate(Graded(judge.grade(*job)) for job in jobs)

    def only_the_first_student(course):
        with zipfile.ZipFile(io.BytesIO(sample_downloads(course)["sample-download.zip"])) as whole:
            return {"sample.zip": zipped({name: whole.read(name) for name in whole.namelist() if "alder" in name})}

    monkeypatch.setattr(grading, "grade_class", in_this_process)
    # One student and one lesson, since each child here imports PyTorch anew.
    monkeypatch.setattr("grader.authoring.sample_download.sample_downloads", only_the_first_student)
    course = copy_course(tmp_path / "course")
    (course / "course.toml").write_text(
        "[[lessons]]".join((course / "course.toml").read_text().split("[[lessons]]")[:2])
    )
    shutil.rmtree(course / "solutions/mistakes")
    run = CliRunner().invoke(main, ["demo", "--out", str(tmp_path), "--device", "cpu", "--course", str(course)])
    assert run.exit_code == 0
    assert "Graded 1 unconfined" in run.output
    assert "4801,samplealder,8,8" in (tmp_path / "grades.csv").read_text()
