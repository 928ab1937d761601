"""Gives a group's work in a download to the members whom the roster lists."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from grader.intake.records import CANVAS, MOODLE, Account, Attempt, Key
from grader.intake.tables import letters

_LOOKS_LIKE_A_GROUP = re.compile(r"(?i)(default|project|lab)?[ _]?(group|team|pair)([\W\d_].*|[a-z]?)")
_NO_MEMBERS = (
    "This looks like a group's work, and the download does not list its members. "
    "Take it in again after a roster that has a Group column."
)


def with_members(attempts: Sequence[Attempt], roster: Sequence[Account]) -> list[Attempt]:
    """Canvas and Moodle give a group's work under the group's name, and do not list its members."""
    groups: dict[str, list[Account]] = defaultdict(list)
    for person in roster:
        for group in dict.fromkeys(map(letters, person.groups)):
            groups[group].append(person)
    return [_shared(attempt, groups) for attempt in _without_group_prefixes(attempts, groups)]


def _shared(attempt: Attempt, groups: dict[str, list[Account]]) -> Attempt:
    if attempt.system not in (CANVAS, MOODLE) or attempt.group:
        return attempt
    (sender,) = attempt.authors
    if members := groups.get(letters(sender.name)):
        name = next(group for group in members[0].groups if letters(group) == letters(sender.name))
        return replace(attempt, authors=_in_canvas(members, sender) or members, group=name)
    # Only Moodle's default group has no number.
    if _LOOKS_LIKE_A_GROUP.fullmatch(sender.name) or not sender.id.isdecimal():
        return replace(attempt, flags=[*attempt.flags, _NO_MEMBERS])
    return attempt


def _in_canvas(members: list[Account], sender: Account) -> list[Account]:
    """A group comes under one member's id. If the roster's plain ID column has that, it holds Canvas's ids."""
    if sender.system != CANVAS or not any(Key("id", sender.id) in member.keys for member in members):
        return []
    return [Account(CANVAS, member.id, member.name, [Key("canvas", member.id)]) for member in members]


def _without_group_prefixes(attempts: Sequence[Attempt], groups: dict[str, list[Account]]) -> list[Attempt]:
    """Older Moodle gives a group's work once for each member, as "group-name". A person's name may have a dash too."""

    def splits(attempt: Attempt) -> list[tuple[str, str, tuple[object, ...]]]:
        name = attempt.authors[0].name if attempt.system == MOODLE else ""
        files = tuple((file.path, file.size) for file in attempt.files) if "-" in name else ()
        cuts = [] if letters(name) in groups else [dash.start() for dash in re.finditer(r"-(?=\S+ \S)", name)]
        return [(name[:cut], name[cut + 1 :], files) for cut in cuts]

    copies: dict[tuple[object, ...], set[str]] = defaultdict(set)
    for attempt in attempts:
        for prefix, name, files in splits(attempt):
            copies[prefix, files].add(name)

    def cleaned(attempt: Attempt) -> Attempt:
        options = splits(attempt)
        listed = [each for each in options if letters(each[0]) in groups]
        shared = [each for each in options if len(copies[each[0], each[2]]) > 1]
        likely = [each for each in options if _LOOKS_LIKE_A_GROUP.fullmatch(each[0])]
        for prefix, name, _ in (listed[::-1] or shared[::-1] or likely)[:1]:
            return replace(attempt, authors=[structs.replace(attempt.authors[0], name=name)], group=prefix)
        return attempt

    return list(map(cleaned, attempts))
