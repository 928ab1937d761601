"""A real Dask cluster on loopback."""

import re
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from distributed import Client
from serving import until


@contextmanager
def started(*command, cwd, **options):
    with subprocess.Popen([sys.executable, "-m", *map(str, command)], cwd=cwd, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def dask_cluster(*folders):
    """With a worker in each folder. Gives the scheduler's address, and the workers' processes."""
    local = "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    with ExitStack() as cluster:
        # The scheduler picks its own port, since one that is picked for it may be taken before it starts.
        file = f"{cluster.enter_context(tempfile.TemporaryDirectory())}/scheduler.json"
        scheduler = "dask", "scheduler", "--host", "127.0.0.1", "--port", 0, "--scheduler-file", file, *local
        cluster.enter_context(started(*scheduler, cwd=folders[0]))
        until(Path(file).exists)
        address = until(lambda: re.search(r"tcp://[\d.:]+", Path(file).read_text()))[0]
        worker = "dask", "worker", address, "--host", "127.0.0.1", "--nthreads", 1, "--no-nanny", *local
        workers = [cluster.enter_context(started(*worker, cwd=folder)) for folder in folders]
        with Client(address, timeout=60) as client:
            client.wait_for_workers(len(folders), timeout=60)
        yield address, workers
