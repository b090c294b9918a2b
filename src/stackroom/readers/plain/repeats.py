"""Works out when the entries of a calendar take place, with their repeats and exceptions.

An entry repeats by the clock of its own time zone, and is then given in that of the calendar.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache
from itertools import islice, takewhile

from dateutil.rrule import rrulestr
from vobject.base import ContentLine
from vobject.icalendar import stringToDurations

_Card = Sequence[ContentLine]
_YEARS_AHEAD = 10
_MOST_REPEATS = 20_000  # of one entry
_UNTIL = re.compile(r"UNTIL=(\w+);?")
_MOMENT = re.compile(r"\d{8}(?:T\d{6}Z?)?")


class Timetable:
    def __init__(
        self, cards: Sequence[_Card], zone: tzinfo | None, find_zone: Callable[[str], tzinfo | None]
    ) -> None:
        """`zone` is the calendar's own, if it states one."""
        self._zone = zone
        self._find_zone = cache(find_zone)
        self._horizon = datetime(datetime.now().year + _YEARS_AHEAD, 12, 31, 23, 59)
        # By the id of a series: which of its repeats have an entry of their own.
        self._replaced: dict[str, list[ContentLine]] = {}
        for card in cards:
            self._replaced.setdefault(_value(card, "UID"), []).extend(_all(card, "RECURRENCE-ID"))

    def times_of(self, card: _Card) -> tuple[list[tuple[str, str]], str]:
        """Each start and end, and the day after which there are more, if there are.

        An entry that is cancelled has none. One for whole days ends with its last day.
        """
        opening = next(iter(_all(card, "DTSTART") or _all(card, "DUE")), None)
        is_cancelled = _value(card, "STATUS") == "CANCELLED" or _value(card, "METHOD") == "CANCEL"
        if opening and not is_cancelled:
            with suppress(ValueError, OverflowError):  # its text is still there to be read
                return self._times(card, opening)
        return [], ""

    def _times(self, card: _Card, opening: ContentLine) -> tuple[list[tuple[str, str]], str]:
        zone, is_all_day = self._zone_of(opening), "T" not in opening.value
        first, *_ = self._moments([opening], zone)
        length = next(self._moments(_all(card, "DTEND"), zone), first) - first
        with suppress(Exception):  # vobject raises all sorts on a faulty one, or on none
            length = length or stringToDurations(_value(card, "DURATION"))[0]
        length = max(length - timedelta(days=is_all_day), timedelta())

        starts, cut_after = self._starts(card, first, zone)
        replaced = [] if _all(card, "RECURRENCE-ID") else self._replaced[_value(card, "UID")]
        exceptions = [*_all(card, "EXDATE"), *replaced]
        left_out = set(self._moments(exceptions, zone))
        whole_days = [each for each in exceptions if "T" not in each.value]
        days_off = {each.date() for each in self._moments(whole_days, zone)}

        def shown(moment: datetime) -> str:
            if zone and self._zone and not is_all_day:
                moment = moment.replace(tzinfo=zone).astimezone(self._zone)
            return moment.isoformat(" ")[: 10 if is_all_day else 16]

        kept = (start for start in sorted(starts - left_out) if start.date() not in days_off)
        return [(shown(start), shown(start + length)) for start in kept], cut_after

    def _starts(
        self, card: _Card, first: datetime, zone: tzinfo | None
    ) -> tuple[set[datetime], str]:
        starts = {first, *self._moments(_all(card, "RDATE"), zone)}
        rule = _value(card, "RRULE")
        if not rule:
            return starts, ""
        last = datetime.max
        for until in _UNTIL.findall(rule):
            with_time = until if "T" in until else f"{until}T235959"
            last, *_ = self._moments([ContentLine("UNTIL", [], with_time)], zone)
        try:
            repeats = iter(rrulestr(_UNTIL.sub("", rule).strip(";"), dtstart=first))
            for start in islice(takewhile(last.__ge__, repeats), _MOST_REPEATS):
                if start > self._horizon:
                    return starts, self._horizon.date().isoformat()
                starts.add(start)
        except (ValueError, TypeError, LookupError):  # a rule that cannot be followed
            return starts, first.date().isoformat()
        return starts, max(starts).date().isoformat() if len(starts) >= _MOST_REPEATS else ""

    def _zone_of(self, field: ContentLine) -> tzinfo | None:
        names = field.params.get("TZID")
        return UTC if field.value.strip().endswith("Z") else names and self._find_zone(names[0])

    def _moments(self, fields: _Card, zone: tzinfo | None) -> Iterator[datetime]:
        """Those that the fields name, by the clock of this zone."""
        for field in fields:
            own_zone = self._zone_of(field)
            for written in filter(None, map(_MOMENT.match, field.value.strip().split(","))):
                moment = datetime.fromisoformat(written[0].removesuffix("Z"))
                if own_zone and zone and "T" in written[0]:
                    moment = moment.replace(tzinfo=own_zone).astimezone(zone)
                yield moment.replace(tzinfo=None)


def _all(card: _Card, name: str) -> list[ContentLine]:
    return [field for field in card if field.name == name]


def _value(card: _Card, name: str) -> str:
    return next((field.value.strip().upper() for field in _all(card, name)), "")
