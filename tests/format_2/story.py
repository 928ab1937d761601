"""One term, in which every kind of fact that format 2 stores comes up. Everybody in it is a sample. make.py runs it."""

import ast
import html
import re
import sys
from pathlib import Path

from evidence import keep
from helpers import REFERENCE, STARTERS, edited, write_files, zipped
from launching import ASSISTANT
from playing import QUESTION, hidden_fields, new_term, send
from serving import until
from terms import FILE, RIGHT, WRONG, moodle

# Each student's section, and what they show. The Evening section has an extension that outlasts any run of this.
STUDENTS = {
    "ann": ("Monday", "Canvas twice. A shared written mark, two line comments (one withdrawn), a regrade with points."),
    "bo": ("Monday", "A LATE file on Canvas, with its time recorded."),
    "cy": ("Monday", "A LATE file on Canvas, which is still flagged."),
    "di": ("Monday", "Flagged code that is accepted."),
    "ed": ("Monday", "Only a PDF. One lesson is overridden and the other is excused."),
    "flo": ("Monday", "A group's work, with a helper. The shared written mark uses a rubric item that is retired."),
    "gus": ("Monday", "The same group's work, with the total overridden."),
    "hal": ("Monday", "A stray file, joined with --same-as."),
    "ida": ("Monday", "An override, and then new work."),
    "jo": ("Monday", "Canvas and Blackboard accounts, joined by the keys of one row of the roster."),
    "kit": ("Monday", "Blackboard and LTI accounts, joined by their login. Scores are delivered."),
    "lee": ("Monday", "L5.4 in part on time, and then in full but so late that the released mark is lower."),
    "max": ("Monday", "L5.4, due by a date from the browser, extended by 7 days, and handed in during the lost hour."),
    "nia": ("Monday", "L5.3, handed in 24.5 hours late across the end of daylight saving, and charged for two days."),
    "oz": ("Monday", "As max, but on L5.3, whose date is in course.toml. This is on time."),
    "pia": ("Monday", "An extension to a date. A written mark of their own, by command."),
    "quin": ("Tuesday", "Moodle, found by name. A mistake with credit, and a time given for the section."),
    "rae": ("Tuesday", "Moodle under another name, found with --match. A flag is accepted for the section."),
    "sam": ("Monday", "A folder. A bonus, and another that passes the maximum."),
    "tam": ("Monday", "A folder. An override that is cleared. The optional capstone, whose release is withdrawn."),
    "uma": ("Evening", "The editor: drafts, a conflict, a lab, checks and a password. A written mark of their own."),
    "vic": ("Monday", "An upload to the server, late by the most that is charged. A regrade request that is open."),
    "wes": ("Evening", "Hand-ins that take along a saved helper, and the saved file of another lesson."),
    "xan": ("Evening", "L5.4 imports the L5.3 that was handed in before it."),
    "yas": ("Evening", "As xan, with L5.3 handed in again after the release. `grade` then lowered the released L5.4."),
    "zed": (
        "Evening",
        "As yas, but L5.4 is not regraded yet. The release's own next `grade` or restart would move it.",
    ),
    "abe": ("Evening", "A hand-in after the release, which waits, with an answer that awaits its mark."),
    "bea": ("Evening", "A hand-in after the release, which an override releases."),
    "cal": ("Evening", "A hand-in after the release, which accepting releases."),
    "dot": ("Evening", "Comes from the LMS and hands in. A score is delivered, and then a changed one."),
    "eli": ("Evening", "Comes from the LMS and hands in nothing, so their scores are held."),
    "fay": ("Evening", "Hands in, and is then removed from the server."),
    "gil": ("Monday", "Absent, with a sign-in link that is unused."),
    "hob": ("Monday", "Absent, and no member of the server."),
    "ivy": ("Field trip", "Absent. Their section has one lesson excused and the other overridden."),
}
NUMBERS = {login: number for number, login in enumerate([*STUDENTS, "jed"], 4801)}
SHEET, SIMILARITY, CAPSTONE = "l5_3_qkv.md", "l5_4_similarity.py", "capstone_gpt.py"
BOTH = "--lesson=L5.3", "--lesson=L5.4"
DATES = {"due-L5.4": "2025-10-28T22:00", "opens-L5.4": "2025-10-21T09:00"}
MARKING = f"/staff/marking/L5.3/{QUESTION}"

WHOLE = REFERENCE["l5_4_similarity"]
(PARTLY,) = edited("L5.4", "k / k_length.masked_fill(k_length == 0, 1)", "k").values()
CARELESS = """\
def dot_scores(q, k):
    return q.float() @ k.float().T


def cosine_scores(q, k):
    return dot_scores(q / q.norm(dim=1, keepdim=True), k / k.norm(dim=1, keepdim=True)).detach()
"""
IMPORTING = "from l5_3_qkv import pairs\n" + WHOLE.replace("return q @ k.transpose(-2, -1)", "return pairs(q, k)")
WITH_PAIRS = f"{RIGHT}\n\ndef pairs(q, k):\n    return q @ k.transpose(-2, -1)\n"
SPOILT_PAIRS = f"{RIGHT}\n\ndef pairs(q, k):\n    return 2 * q @ k.transpose(-2, -1)\n"
FLAGGED = f"import ctypes\n{RIGHT}"
SYMMETRIC, OWN_KEY = "The scores would be symmetric.", "Each query would be its own key, so order would be lost."


def answer(text):
    return {SHEET: f"## {QUESTION}\n\n{text}\n"}


def roster(*others):
    lines = ["ID,Name,Username,Email,Section,Group"]
    for login, (section, _) in (STUDENTS | dict.fromkeys(others, ("Monday", ""))).items():
        group = "Group 3" * (login in ("flo", "gus"))
        lines.append(f"{NUMBERS[login]},Sample {login.title()},{login},{login}@example.org,{section},{group}")
    Path("roster.csv").write_text("\n".join(lines) + "\n")
    return "--roster=roster.csv"


def canvas(login, first, files, late=False, name=None):
    start = f"{name or f'sample{login}'}{'_LATE' * late}_{NUMBERS[login]}"
    return {f"{start}_{number}_{file}": text for number, (file, text) in enumerate(files.items(), first)}


def blackboard(login, time, files):
    return {f"Lab_{login}_attempt_2025-{time}-00_{file}": text for file, text in files.items()}


def capstone_begun():
    source = REFERENCE["capstone_gpt"]
    (norm,) = (each for each in ast.parse(source).body if getattr(each, "name", "") == "LayerNorm")
    return f"{STARTERS['capstone_gpt']}\n\n{ast.get_source_segment(source, norm)}\n"


def downloads(term):
    """The commands take in four kinds of download while the server is stopped."""
    term.server.set_dates(["L5.3", "L5.4", "capstone"], **DATES).raise_for_status()
    term.server.stop()
    first = {
        **canvas("ann", 9000, {FILE: WRONG}),
        **canvas("bo", 9010, {FILE: RIGHT}, late=True),
        **canvas("cy", 9020, {FILE: RIGHT}, late=True),
        **canvas("di", 9030, {FILE: FLAGGED}),
        **canvas("ed", 9040, {"answers.pdf": b"%PDF-1.4\n\x00\xff A sample."}),
        **canvas(
            "flo", 9050, {FILE: "from utils import project_qkv", "utils.py": RIGHT} | answer(OWN_KEY), name="group3"
        ),
        **canvas("hal", 9060, {SIMILARITY: WHOLE}),
        **canvas("ida", 9070, {FILE: WRONG}),
        **canvas("jo", 9080, {FILE: RIGHT} | answer(SYMMETRIC)),
        "by email.py": RIGHT,
    }
    term.grade(term.download("canvas.zip", first), roster("jed"), *BOTH)
    week_1 = {
        **blackboard("kit", "10-27-12-00", {FILE: RIGHT} | answer(SYMMETRIC)),
        **blackboard("nia", "11-02-21-30", {FILE: RIGHT}),
        **blackboard("oz", "11-08-21-30", {FILE: RIGHT}),
        **blackboard("pia", "11-04-09-00", {FILE: RIGHT} | answer("A verb needs its subject more than the reverse.")),
    }
    in_moodle = {moodle("Sample Quin", 71): WRONG, moodle("Sample Renamed", 72): FLAGGED}
    term.grade(term.download("blackboard-1.zip", week_1), term.download("moodle.zip", in_moodle), "--lesson=L5.3")
    week_2 = {
        **blackboard("jo", "10-27-12-00", {SIMILARITY: WHOLE}),
        **blackboard("kit", "10-27-13-00", {SIMILARITY: PARTLY}),
        **blackboard("lee", "10-28-20-00", {SIMILARITY: CARELESS}),
        **blackboard("lee", "10-31-20-00", {SIMILARITY: WHOLE}),
        **blackboard("max", "11-04-21-30", {SIMILARITY: WHOLE}),
    }
    term.grade(term.download("blackboard-2.zip", week_2), "--lesson=L5.4")
    folders = {
        f"{NUMBERS['sam']}/{FILE}": RIGHT,
        f"{NUMBERS['sam']}/{SIMILARITY}": WHOLE,
        f"{NUMBERS['tam']}/{SIMILARITY}": PARTLY,
        f"{NUMBERS['tam']}/{CAPSTONE}": capstone_begun(),
    }
    term.grade(write_files(Path("folders"), folders), roster())  # This roster no longer has jed.
    term.server.start()


def decisions(term):
    term.adjust("by email", "--same-as=hal")
    term.adjust("Sample Renamed", "--match=rae")
    term.adjust("bo", "--lesson=L5.3", "--submitted=2025-11-02 09:00")
    term.adjust("di", "--accept")
    term.adjust("max", "--lesson=L5.4", "--extend=7")
    term.adjust("--section=Evening", *BOTH, "--extend=2099-01-01 12:00")
    term.adjust("sam", "--lesson=L5.4", "--bonus=1.5", "--above-maximum")
    term.adjust("--all", "--lesson=L5.3", "--bonus=0.25")
    term.decide("oz", "extend", "L5.3", "7")
    term.decide("pia", "extend", "L5.3", "2025-11-05 17:00")
    term.decide("ed", "override", "L5.3", "4")
    term.decide("ed", "excuse", "L5.4")
    term.decide("gus", "override", value="12")
    term.decide("ida", "override", "L5.3", "3")
    term.decide("sam", "bonus", "L5.3", "1")
    term.decide("tam", "override", "L5.4", "1")
    term.decide("tam", "clear")
    term.decide_for_many("", "bonus", "L5.4", "2")
    term.decide_for_many("", "clear", "L5.4")
    term.decide_for_many("", "extend", "capstone", "30")
    term.decide_for_many("Tuesday", "submitted", "L5.3", "2025-11-01 12:00")
    term.decide_for_many("Tuesday", "accept", "L5.3")
    term.decide_for_many("Field trip", "excuse", "L5.4")
    term.decide_for_many("Field trip", "override", "L5.3", "2.5")
    again = canvas("ann", 9100, {FILE: RIGHT, SIMILARITY: PARTLY} | answer(SYMMETRIC)) | canvas(
        "ida", 9110, {FILE: RIGHT}
    )
    send(term.teacher, "/staff/download", files={"download": ("canvas-2.zip", zipped(again))}, lesson=["L5.3", "L5.4"])


def staff(term):
    term.appoint("sample-marker", "marker", "Sample Marker")
    term.appoint("sample-leaver", "marker", "Sample Leaver")
    term.appoint("sample-colleague", "instructor", "Sample Colleague")
    term.save("sample-marker", FILE, f"# A marker tries the lesson.\n{WRONG}")


def lti(term):
    send(term.teacher, "/staff/lti", do="register", **term.lms.registration)
    term.lms.launch("sample-lecturer", role="staff")
    send(term.teacher, "/staff/lti", do="approve 1")
    term.lms.launch("sample-stranger", role="staff", context="another")  # This course is never approved.
    lecturer, picker = term.lms.launch("sample-lecturer", role="staff", choose=1)
    back, chosen = re.search(r'action="([^"]+)">.*?value="([^"]+)"><p><button>L5.3', picker.text).groups()
    lecturer.post(html.unescape(back), data={"JWT": chosen}).raise_for_status()
    term.launch("sample-lecturer", role="staff", link=0)
    term.launch("sample-assistant", claims=ASSISTANT)
    for who in ("kit", "dot", "eli"):
        term.launch(who, link=0)
    term.hand_in("dot", "L5.3", {FILE: RIGHT} | answer(OWN_KEY))
    term.hand_in("dot", "L5.4", {SIMILARITY: PARTLY})


def hand_ins(term):
    uma, written = (
        term.visitor("uma"),
        answer("Then “tree” would need “tall” as much as the reverse: $q_i k_j = q_j k_i$."),
    )
    term.save("uma", FILE, STARTERS["l5_3_qkv"])
    term.save("uma", FILE, WRONG, base=1)
    uma.ask("/lessons/L5.3/check", files={FILE: WRONG}).raise_for_status()
    term.save("uma", FILE, f"# From another tab.\n{WRONG}", base=1, status=409)
    term.save("uma", FILE, RIGHT, base=2, keep_old=True)
    term.save("uma", SHEET, written[SHEET])
    term.save("uma", "lab:l5_3_qkv:own", "print('A sample.')")
    uma.ask("/lessons/L5.3/check", files={FILE: RIGHT}).raise_for_status()
    uma.ask("/lessons/L5.3/hand-in", files={FILE: RIGHT} | written).raise_for_status()
    term.save("uma", SIMILARITY, PARTLY)  # This is never handed in.
    uma.ask("/lessons/L5.4/check", files={SIMILARITY: PARTLY}).raise_for_status()
    password = term.passwords["uma"] = "a sample phrase"
    assert "is set" in send(uma, "/account", action="password", new_password1=password, new_password2=password)

    uploads = [("Copy of l5_3_qkv.py", WRONG.encode("utf-16")), ("notes.zip", zipped(answer(SYMMETRIC)))]
    assert "Your receipt" in send(term.visitor("vic"), "/lessons/L5.3/upload", files=[("files", x) for x in uploads])

    with_helper = "from utils import pairs, project_qkv\n"
    term.save("wes", "utils.py", WITH_PAIRS)
    term.save("wes", FILE, with_helper)
    term.hand_in("wes", "L5.3", {FILE: with_helper})
    term.hand_in("wes", "L5.4", {SIMILARITY: IMPORTING})
    for who in ("xan", "yas", "zed"):  # They have no drafts, so L5.4's hand-in takes no other file along.
        term.hand_in(who, "L5.3", {FILE: WITH_PAIRS})
        term.hand_in(who, "L5.4", {SIMILARITY: IMPORTING})
    for who in ("abe", "bea", "cal"):
        term.hand_in(who, "L5.3", {FILE: WRONG})
    term.hand_in("fay", "L5.3", {FILE: RIGHT})
    term.settle()


def written_marks(term):
    marker = term.visitors["sample-marker"]

    def act(query, do, **fields):
        send(marker, MARKING + query, **hidden_fields(marker.get(MARKING + query).text), do=do, **fields)

    def edit(key, text, points, retired=False):
        fields = {f"text-{key}": text, f"points-{key}": points} | ({f"retired-{key}": "on"} if retired else {})
        act(f"?student={term.id('ann')}", f"item-{key}", **fields)

    edit("new", "Is clearly written", "0.5")
    page = marker.get(MARKING).text
    texts = {key: html.unescape(text) for key, text in re.findall(r'name="text-(\w+)" value="([^"]+)"', page)}
    says, reason, pair, clear = texts
    piles = {text: f"?answer={key}" for key, text in re.findall(r'<li><a href="\?answer=([^"]+)">([^<]*)</a>', page)}
    act(piles[SYMMETRIC], "save", item=[says], comment="Why would they be?")
    act(piles[OWN_KEY], "save", item=[reason, clear], points="0.25")
    for text, query in piles.items():
        if text not in (SYMMETRIC, OWN_KEY) and not text.startswith(("Then", "A verb")):
            act(query, "save", points="0")
    act(f"?student={term.id('uma')}", "save", item=[says, reason, pair], points="-0.5", comment="For you alone.")
    act(f"?student={term.id('jo')}", "save", item=[says], points="1", comment="This comes before the shared mark.")
    term.server.run("mark", "pia", "--lesson=L5.3", f"--question={QUESTION}", "--points=2", "--comment=A good pair.")
    edit(says, "Says that the scores are the same both ways", "1.25")
    edit(clear, texts[clear], "0.5", retired=True)


def rulings(term):
    marker, ann = term.visitors["sample-marker"], f"/staff/student/{term.id('ann')}"
    commonest = marker.get("/staff/mistakes/L5.3").text.partition('class="card"')[2].partition("</form>")[0]
    send(marker, "/staff/mistakes/L5.3", **hidden_fields(commonest), comment="Nearly: two are swapped.", credit="1.5")
    code = hidden_fields(marker.get(ann).text.partition('action="/staff/comment"')[2].partition("</form>")[0])
    line = RIGHT.split("\n").index("    q = x @ w_q") + 1
    page = send(marker, "/staff/comment", **code, line=line, text="This comment is withdrawn.")
    send(marker, "/staff/comment", **code, line=line + 1, text="This comment stays.")
    send(marker, "/staff/comment", student=code["student"], withdraw=re.search(r'"withdraw" value="(\w+)"', page)[1])
    term.decide("rae", "bonus", "L5.3", "0.5", by=term.visitors["sample-leaver"])


def release(term):
    for lesson in ("L5.3", "L5.4", "capstone"):
        term.release(lesson)
    send(term.teacher, "/staff/lessons", withdraw="capstone")
    term.server.set_dates(["L5.3", "L5.4"], **DATES).raise_for_status()
    until(lambda: len(term.lms.marks()) == 4)


def after_the_release(term):
    marker = term.visitors["sample-marker"]
    send(term.visitor("ann"), "/marks/regrade", item="L5.4/cosine_scores", text="Only the keys are off.")
    request = hidden_fields(marker.get("/staff/regrades").text)
    send(marker, "/staff/regrades", **request, text="So they are. One more point.", points="1")
    send(term.visitor("vic"), "/marks/regrade", item=f"L5.3/{QUESTION}", text="Please read it again.")

    term.hand_in("yas", "L5.3", {FILE: SPOILT_PAIRS})
    term.hand_in("abe", "L5.3", {FILE: RIGHT} | answer("This answer came after the release."))
    term.hand_in("bea", "L5.3", {FILE: RIGHT})
    term.hand_in("cal", "L5.3", {FILE: RIGHT})
    term.settle()
    term.grade()
    term.hand_in("zed", "L5.3", {FILE: SPOILT_PAIRS})
    term.settle()
    term.decide("bea", "override", "L5.3", "4.5", by=marker)
    term.decide("cal", "accept", "L5.3", by=term.visitors["sample-colleague"])
    term.adjust("dot", "--lesson=L5.4", "--override=7")  # As the last command, it also writes grades.csv.
    until(lambda: term.lms.marks()["sub-dot L5.4"] == (7, 9))
    until(lambda: " 0 on the way" in term.teacher.get("/staff/lti").text)


def sign_ins(term):
    """Every student but hob gets a token, with which to ask for their own marks."""
    for who in [each for each in STUDENTS if each not in ("gil", "hob")]:
        term.visitor(who)
    term.links["gil"] = term.server.link(term.id("gil")).removeprefix(term.server.url)
    term.visitors["gil"] = term.server.visitor()
    term.visitors["gil"].token = term.server.run("invite", term.id("gil"), "--token").strip()
    term.remove("Sample Fay")
    term.remove("Sample Leaver")


def main(database):
    with new_term(database) as term:
        parts = downloads, decisions, staff, lti, hand_ins, written_marks, rulings, release, after_the_release, sign_ins
        for part in parts:
            print(f"{database}: {part.__name__}", flush=True)
            part(term)
        keep(term, database, {who: shows for who, (_, shows) in STUDENTS.items()})


if __name__ == "__main__":
    main(sys.argv[1])
