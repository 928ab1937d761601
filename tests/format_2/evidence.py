"""Keeps the term's gradebook, its course.toml, and what the release said at the end.

`gradebook.sqlite.xz` is SQLite's file, and `gradebook.sql.xz` is a plain dump of PostgreSQL's database. The dump empties
the `search_path` of the connection that loads it. Each has its `expected-*.json`, with these keys:

grades_csv  The lines of grades.csv.
students    By login: `id`, what they `show`, the API's answer to them (`own`) and to `staff`, the `decisions` that their
            page lists, and their `receipts` by lesson. In an answer, `checks` is summed to a mark for each function.
attempts    By receipt number, the SHA-256 of each file.
handed_in   The receipts that the API gave.
members     By the story's name for them: `login`, `role`, `active`, `cookies`, `token`, `password`, `unused_link`, and
            `drafts` with their earlier versions. A removed member's cookies and token must not work.
server_key  The contents of `server-key`, which signed those cookies.
lms         The test LMS's address, which is the issuer in the LTI rows, and what it holds.
rows        Tables as they are stored, with their records unpacked.
counts      The number of rows in every table.

Sessions and links expire, so a test must refresh `django_session.expire_date` and `server_secret.made`.
"""

import html
import io
import json
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
import zlib
from contextlib import suppress
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path

from postgres import find_initdb

HERE = Path(__file__).resolve().parent
NOTE = "Every person, password, token, cookie and key here is a sample, made by make.py, and opens nothing else."
NEUTRAL = {"course_folder": "/srv/sample/course", "address": "http://127.0.0.1:8000"}
KEPT_TABLES = r"settings|lti_(?!launch)\w+|gradebook_(decision|entry)|server_(schedule|progress)"


def keep(term, database, students):
    # A removed member's next request would make their browser forget its session.
    cookies = {who: {each.name: each.value for each in own.cookies.jar} for who, own in term.visitors.items()}
    expected = {
        "note": NOTE,
        "made": datetime.now(UTC).isoformat(),
        "grades_csv": Path("results/grades.csv").read_text().splitlines(),
        "students": {who: student(term, who, shows) for who, shows in students.items()},
        "attempts": {row["id"]: hashes(term, row["id"]) for row in rows(term, "gradebook_attempt")},
        "handed_in": term.receipts,
        "members": {who: member(term, who, cookies[who]) for who in term.visitors},
        "server_key": {"note": "It was generated for this sample.", "key": Path("results/server-key").read_text()},
        "lms": {"url": term.lms.url} | {name: term.lms.state()[name] for name in ("links", "columns", "scores")},
    }
    assert term.server.stop() == 0
    with term.connect() as connection:
        for name, value in NEUTRAL.items():
            blank = "%s" if term.url else "?"
            connection.execute(
                f"UPDATE settings SET value = {blank} WHERE name = '{name}'", [json.dumps(value).encode()]
            )
    stored = {table: rows(term, table) for table in tables(term)}
    expected["rows"] = {table: own for table, own in stored.items() if re.fullmatch(KEPT_TABLES, table)}
    expected["counts"] = {table: len(own) for table, own in stored.items()}
    name, data = ("gradebook.sql.xz", dump(term)) if term.url else ("gradebook.sqlite.xz", backup(term))
    text = json.dumps(expected, indent=1, ensure_ascii=False, default=str) + "\n"
    require_no_paths(text + json.dumps(stored, default=str) + data.decode("latin-1"))
    (HERE / name).write_bytes(lzma.compress(data))
    (HERE / f"expected-{database}.json").write_text(text, encoding="utf-8")
    shutil.copy("course/course.toml", HERE)


def signed_in(term, who):
    return who in term.visitors and term.visitors[who].get("/account").url.path == "/account"


def student(term, who, shows):
    id, visitor = term.id(who), term.visitors.get(who)
    own = visitor and visitor.api(f"students/{id}")
    page = term.teacher.get(f"/staff/student/{id}").raise_for_status().text
    listed = page.partition("<h2>Record a decision</h2>")[2].partition("<form")[0]
    return {
        "id": id,
        "show": shows,
        "own": summed(own.json()) if own and own.is_success else None,
        "staff": summed(term.teacher.api(f"students/{id}").json()),
        "decisions": list(map(html.unescape, re.findall(r"<li>(.*?)</li>", listed))),
        "receipts": {each: receipts(visitor, each) for each in ("L5.3", "L5.4")} if signed_in(term, who) else None,
    }


def summed(entry):
    """Every check with its evidence would take megabytes."""
    for lesson in entry["lessons"].values():
        marks = {}
        for check in lesson.get("checks", []):
            marks[check["function"]] = marks.get(check["function"], 0) + check["score"]
        lesson["checks"] = {function: round(mark, 4) for function, mark in marks.items()}
    return entry


def receipts(visitor, lesson):
    page = visitor.get(f"/lessons/{lesson}").raise_for_status().text
    return sorted(map(int, re.findall(r"<li>Receipt (\d+),", page)))


def hashes(term, number):
    with zipfile.ZipFile(io.BytesIO(term.teacher.get(f"/attempts/{number}.zip").raise_for_status().content)) as files:
        return {name: sha256(files.read(name)).hexdigest() for name in files.namelist()}


def member(term, who, cookies):
    visitor = term.visitors[who]
    login = who if who.startswith("sample-") else term.id(who)
    (row,) = (each for each in rows(term, "server_member") if each["login"] == login)
    drafts = {
        each["name"]: {"text": each["text"], "revision": each["revision"]}
        | visitor.get("/drafts/history", params={"name": each["name"]}).raise_for_status().json()
        for each in rows(term, "server_draft")
        if each["member_id"] == row["id"]
    }
    return {
        "login": row["login"],
        "role": row["role"],
        "active": bool(row["is_active"]),
        "cookies": cookies,
        "token": visitor.token,
        "password": term.passwords.get(who),
        "unused_link": term.links.get(who),
        "drafts": drafts,
    }


def tables(term):
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    with term.connect() as connection:
        found = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'" if term.url else query)
        return sorted(name for (name,) in found)


def rows(term, table):
    with term.connect() as connection:
        found = connection.execute(f"SELECT * FROM {table} ORDER BY 1")
        names = [column[0] for column in found.description]
        return [dict(zip(names, map(unpacked, row), strict=True)) for row in found]


def unpacked(value):
    if isinstance(value, bytes):
        with suppress(zlib.error):
            value = zlib.decompress(value)
        with suppress(ValueError):
            return json.loads(value)
        return value.decode(errors="replace")
    return value


def backup(term):
    """This is the documented way, and it leaves no replaced value behind in a free page."""
    with term.connect() as connection:
        connection.execute("VACUUM INTO 'backup.sqlite'")
    return Path("backup.sqlite").read_bytes()


def dump(term):
    """The two lines that only psql understands are left out, so that psycopg can load it too."""
    command = [find_initdb().with_name("pg_dump"), "--no-owner", "--inserts", term.url]
    return re.sub(rb"(?m)^\\(un)?restrict \w+\n", b"", subprocess.run(command, capture_output=True, check=True).stdout)


def require_no_paths(text):
    for folder in (tempfile.gettempdir(), Path.cwd().parent, HERE.parents[1], sys.prefix, sys.base_prefix, Path.home()):
        assert f"{folder}/" not in text, text[max(0, text.find(f"{folder}/") - 200) :][:400]
