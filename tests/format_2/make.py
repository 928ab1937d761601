"""Has the last release of format 2 play a term with sample students, and keeps its gradebooks and what it said of them.

python tests/format_2/make.py [sqlite] [postgres]     (in a checkout with its history)

The other programs in this folder run under that release, and import its `grader` and its tests' helpers.
`story.py` says which student shows what, and `evidence.py` describes the files that are kept.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
RELEASE = "ae57120"


def main(home, databases):
    release = home / "release"
    release.mkdir()
    archive = subprocess.run(["git", "archive", RELEASE], cwd=HERE.parents[1], capture_output=True, check=True)
    subprocess.run(["tar", "x"], cwd=release, input=archive.stdout, check=True)
    environment = {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": os.pathsep.join(map(str, [release, release / "tests"])),
        "LOGNAME": "sample-teacher",  # The commands record this as the author of a decision.
        "OMP_NUM_THREADS": "1",
    }
    for database in databases:
        (home / database).mkdir()
        subprocess.run([sys.executable, HERE / "story.py", database], cwd=home / database, env=environment, check=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name).resolve(), sys.argv[1:] or ["sqlite", "postgres"])
