"""Reads the time that an LMS wrote, and never guesses its zone."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from msgspec import Struct

from grader.course.dates import parse_time

_TIME_THEN_ZONE = re.compile(r"(?i)(.*?\d:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m\b)?) *(?:o'clock *)?(.*)")
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+-])([01]?\d):?([0-5]\d)?")


class Stamp(Struct, frozen=True, omit_defaults=True):
    written: str
    time: datetime | None = None  # None if it cannot be read
    zone: str = ""  # an abbreviation, which needs the course's zone to make sense of

    def moment(self, zone: tzinfo) -> datetime | None:
        """Return the time with its zone, or None if that is uncertain. `zone` is the class's own."""
        if self.time is None:
            return None
        local = self.time if self.time.tzinfo else self.time.replace(tzinfo=zone)
        if not self.zone:
            return local
        for reading in (local, local.replace(fold=1)):  # When the clocks go back, an hour comes twice.
            if reading.tzname() == self.zone:
                return reading
        offsets = _abbreviations(self.time.year).get(self.zone, set())
        if len(offsets) == 1:
            return self.time.replace(tzinfo=timezone(min(offsets)))
        # Java has abbreviations, such as SGT, for the zones to which the time zone database gives none.
        return local if not offsets and not str(local.tzname()).isalpha() else None


def read_stamp(text: str, default: tzinfo | None = None) -> Stamp:
    """With no zone and no `default`, it is in the course's."""
    written = " ".join(text.split())[:100]
    parts = _TIME_THEN_ZONE.fullmatch(written)
    if parts:
        with suppress(ValueError):
            time, name = parse_time(parts[1]), parts[2]
            zone = _zone(name) if name else default
            if 1970 < time.year < 3000 and (zone or re.fullmatch(r"[A-Z]{0,5}", name)):
                return Stamp(written, time.replace(tzinfo=zone), "" if zone else name)
    return Stamp(written)


def _zone(name: str) -> tzinfo | None:
    if name == "Z":
        return UTC
    if offset := _OFFSET.fullmatch(name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None


@cache
def _abbreviations(year: int) -> dict[str, set[timedelta]]:
    meanings: dict[str, set[timedelta]] = {}
    for name in available_timezones():
        for month in (1, 7):
            time = datetime(year, month, 15, tzinfo=ZoneInfo(name))
            meanings.setdefault(str(time.tzname()), set()).add(time.utcoffset() or timedelta())
    return meanings
