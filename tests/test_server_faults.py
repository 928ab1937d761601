"""The server under kill -9, a full disk and a restore; and on PostgreSQL with a Dask cluster."""

import random
import resource
import shutil
import threading
import time
from contextlib import contextmanager, suppress

import httpx
import psutil
import psycopg
import pytest
from clusters import dask_cluster
from helpers import attnlab, small_course
from serving import Server, until
from terms import FILE, RIGHT, WRONG

SUBMIT = "lessons/L5.3/submit"


@pytest.fixture
def course(tmp_path):
    return small_course(tmp_path / "course", "L5.3")


def hand_in_until_it_dies(server, student, wait):
    receipts, killer = [], threading.Timer(wait, server.process.kill)
    family = psutil.Process(server.process.pid).children(recursive=True)
    with suppress(httpx.TransportError):
        while True:
            answer = student.api(SUBMIT, {FILE: f"{RIGHT}# {time.time()}"})
            receipts += [answer.json()["receipt"]] if answer.status_code == 201 else []
            if len(receipts) == 3 and not killer.ident:
                killer.start()
    server.stop(kill=True)
    until(lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family))
    return receipts


def test_no_receipt_is_lost_to_a_kill_a_full_disk_or_a_restore(tmp_path, course):
    server = Server(tmp_path, course)
    try:
        student = server.join("sample")
        student.ask("/drafts", name="helper.py", text="# a draft", base=0)
        receipts = hand_in_until_it_dies(server, student, random.Random(1).uniform(0, 0.1))

        assert attnlab("backup", "term.backup", cwd=tmp_path).returncode == 0
        shutil.rmtree(tmp_path / "results")
        assert attnlab("backup", "--restore", "term.backup", cwd=tmp_path).returncode == 0
        server.start()
        assert (server.graded("sample")["score"], "# a draft" in student.get("/lessons/L5.3").text) == (5, True)
        page = server.instructor.get(f"/staff/students/{server.number('sample')}/lessons/L5.3").text
        assert ([n for n in receipts if f"/attempts/{n}.zip" not in page], "being graded" in page) == ([], False)

        own = psutil.Process(server.process.pid)
        usual = own.rlimit(resource.RLIMIT_FSIZE)
        own.rlimit(resource.RLIMIT_FSIZE, (1, usual[1]))
        refused = student.api(SUBMIT, {FILE: RIGHT})
        assert (refused.status_code, "NOT been saved or handed in" in refused.json()["error"]) == (507, True)
        assert student.api("lessons/L5.3/check", {FILE: RIGHT}).json()["score"] == 5
        own.rlimit(resource.RLIMIT_FSIZE, usual)
        assert student.api(SUBMIT, {FILE: RIGHT}).status_code == 201
    finally:
        server.stop()


@contextmanager
def out_of_reach(socket, url):
    """End every connection to one database, and refuse new ones."""
    name = psycopg.conninfo.conninfo_to_dict(url)["dbname"]
    with psycopg.connect(host=socket, user="tests", dbname="postgres", autocommit=True) as server:
        server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
        server.execute("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = %s", [name])
        yield
        server.execute(f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")


def test_on_postgres_with_a_cluster_and_through_an_outage(tmp_path, course, postgres, postgres_socket):
    with dask_cluster(course) as (address, _):
        server = Server(tmp_path, course, "--database", postgres, serving=["--scheduler", address])
        try:
            student = server.join("sample")
            assert student.api("lessons/L5.3/check", {FILE: RIGHT}).json()["score"] == 5
            assert [student.ask("/drafts", name=FILE, text=text, base=0).status_code for text in "ab"] == [200, 409]
            assert student.api(SUBMIT, {FILE: RIGHT}).status_code == 201
            assert server.graded("sample")["score"] == 5
            server.release()
            assert "5 / 5" in student.get("/marks").text
            assert not (tmp_path / "results/gradebook.sqlite").exists()
            second = attnlab("serve", "--port=0", "--out", "elsewhere", *server.options, cwd=tmp_path)
            assert (second.returncode > 0, "server is running" in second.stderr) == (True, True), second.stderr

            with out_of_reach(postgres_socket, postgres):
                answers = [
                    student.api(SUBMIT, {FILE: RIGHT}),
                    student.ask("/drafts", name=FILE, text="c", base=1),
                    student.get("/marks"),
                    student.get("/sign-in/guess"),
                    student.send_form("/sign-in", login="sample", password="a guess"),
                ]
            said = [
                (each.status_code, "cannot reach its database" in each.text, "disk" in each.text) for each in answers
            ]
            assert said == [(503, True, False)] * len(answers)
            assert student.api(SUBMIT, {FILE: WRONG}).status_code == 201
            assert server.graded("sample")["score"] < 1
        finally:
            server.stop()
