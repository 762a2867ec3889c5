"""Numbers, dates and durations as logs hold them and people type them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from numbers import Real
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfwv.errors import InputError
from tfwv.io.arrays import string_array, to_numpy

Floats = NDArray[np.float64]
Moment = str | float | date
Duration = str | float | timedelta

_MISSING = r"(?i)^(|nan?|nat|n/a|#n/a|null|none|\\n|-)$"
_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_CLOCK = (
    r"(?i)^(?P<before>.*?)(?:^|[\sT:,_])(?P<hour>[01]?\d|2[0-4]):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?[\s\x{202f}\x{a0}]*(?:(?P<half>[ap])\.?m\.?)?\s*(?:z|utc|gmt)?\s*"
    r"(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?P<after>.*)$"
)
_FILLERS = re.compile(r"(mon|tue|wed|thu|fri|sat|sun)\w*|st|nd|rd|th|of|at|utc|gmt")
_DATES = ("%Y %m %d", "%Y%m%d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y", "%Y %m", "%b %Y")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DURATION = (
    r"(\d+\.?\d*|\.\d+)\s*(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?)\s*"
)


class Times(NamedTuple):
    """A column of times, NaN where one is missing. Dates are in Unix seconds.

    03/04/2020 has two readings, and only a whole column can tell which holds. So both are given, with NaN
    where that reading is impossible.
    """

    month_first: Floats
    day_first: Floats
    are_dates: bool


def read_numbers(column: pa.Array, name: str) -> Floats:
    """The numbers of a column of any type, with NaN for those that are missing."""
    with suppress(pa.ArrowException):
        return _floats(column)
    if not _is_text(column):
        raise InputError(f"Column {name!r} must hold numbers. Received: {column.type}")
    # A decimal comma, unless it may be setting off thousands.
    column = pc.replace_substring_regex(_present(column), r"^([-+]?\d+),(\d{1,2}|\d{4,})$", r"\1.\2")
    if len(bad := column.filter(pc.invert(pc.match_substring_regex(column, _NUMBER)))):
        raise InputError(f"Column {name!r} must hold numbers. Received: {bad[0].as_py()!r:.60}")
    return _floats(column)


def read_times(column: pa.Array, name: str) -> Times:
    """Reads numbers, Arrow's times, or dates in text. A time that names no zone is taken as UTC."""
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("ms"))
    if pa.types.is_temporal(column.type):
        ticks = _floats(column.view(pa.int64() if column.type.bit_width == 64 else pa.int32()))
        seconds = ticks / 1000 ** ("s", "ms", "us", "ns").index(column.type.unit)
        return Times(seconds, seconds, True)
    if _is_text(column) and not _holds_numbers(column, name):
        encoded = column.dictionary_encode(null_encoding="encode")
        readings = _read_dates(_present(encoded.dictionary), name)[:, to_numpy(encoded.indices)]
        return Times(readings[0], readings[1], True)
    numbers = read_numbers(column, name)
    return Times(numbers, numbers, False)


def read_moment(moment: Moment, name: str) -> Times:
    """One time, such as "2011-11-15", a `datetime` or a number."""
    try:
        times = read_times(string_array([str(moment)]), name)
    except InputError:
        times = None
    if times is None or np.isnan(times[:2]).all():
        raise InputError(f"{name} must be a date such as 2011-11-15, or a number. Received: {moment!r}")
    return times


def read_duration(duration: Duration, name: str) -> tuple[float, bool]:
    """A positive length of time, and whether it is in seconds rather than a bare number.

    >>> read_duration("1h 30m", "gap"), read_duration("5", "gap")
    ((5400.0, True), (5.0, False))
    """
    length, in_seconds = 0.0, True
    if isinstance(duration, timedelta):
        length = duration.total_seconds()
    elif isinstance(duration, Real) or re.match(_NUMBER, str(duration).strip()):
        length, in_seconds = float(duration), False
    elif re.fullmatch(f"(?:{_DURATION})+", text := str(duration).strip().lower()):
        length = sum(float(count) * _SECONDS[unit[0]] for count, unit in re.findall(_DURATION, text))
    if not 0 < length < np.inf:
        raise InputError(f"{name} must be a time such as 45s, 30m, 2h or 1d. Received: {duration!r}")
    return length, in_seconds


def _is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string())


def _holds_numbers(texts: pa.Array, name: str) -> bool:
    """Asks of the first few alone, because failing to read many is slow."""
    try:
        if np.isnan(read_numbers(texts[:100], name)).all():
            read_numbers(texts, name)
    except InputError:
        return False
    return True


def _present(texts: pa.Array) -> pa.Array:
    """Without padding, and with null for each of the ways to write that there is no value."""
    texts = pc.utf8_trim_whitespace(texts)
    return pc.if_else(pc.match_substring_regex(texts, _MISSING), pa.nulls(len(texts), texts.type), texts)


def _floats(column: pa.Array) -> Floats:
    values = np.full(len(column), np.nan)
    values[to_numpy(column.is_valid())] = to_numpy(column.drop_null().cast(pa.float64(), safe=False))
    values[np.isinf(values)] = np.nan
    return values


def _read_dates(texts: pa.Array, name: str) -> Floats:
    """Both readings, [2, texts]. Clocks are read by Arrow, and only the few distinct days by Python."""
    for zone in (None, "UTC"):  # ISO 8601, which Arrow reads many times sooner
        with suppress(pa.ArrowException):
            texts[:1].cast(pa.timestamp("us", zone))  # fails fast
            return np.stack([read_times(texts.cast(pa.timestamp("us", zone)), name).day_first] * 2)
    present = texts.drop_null()
    with_clock = pc.replace_substring_regex(present, r"^([^:]*)$", r"\1 0:00")
    parts = pc.extract_regex(with_clock, _CLOCK)

    def number(field: str) -> Floats:
        return _floats(pc.replace_substring(pc.utf8_lpad(parts.field(field), 1, "0"), ",", "."))

    def has(field: str, pattern: str) -> NDArray[np.bool_]:
        return to_numpy(pc.match_substring_regex(parts.field(field), pattern))

    bad = to_numpy(parts.is_null())
    if not bad.any():
        hours = np.where(has("half", "."), number("hour") % 12 + 12 * has("half", "[pP]"), number("hour"))
        offsets = np.where(has("sign", "-"), -1, 1) * (60 * number("hours") + number("minutes"))
        clocks = 60 * (60 * hours + number("minute") - offsets) + number("second")
        spaces = pc.utf8_lpad(pc.utf8_slice_codeunits(parts.field("after"), 0, 0), 1)
        days = pc.binary_join_element_wise(parts.field("before"), parts.field("after"), spaces)
        days = days.dictionary_encode()
        midnights = np.array(list(map(_read_day, days.dictionary.to_pylist()))).T
        seconds = midnights[:, to_numpy(days.indices)] + clocks
        bad = np.isnan(seconds).all(axis=0)
    if bad.any():
        raise InputError(
            f"Column {name!r} must hold only numbers, or only dates such as 2011-11-15 08:26. "
            f"Received: {present[int(bad.argmax())].as_py()!r:.60}"
        )
    readings = np.full((2, len(texts)), np.nan)
    readings[:, to_numpy(texts.is_valid())] = seconds
    return readings


@lru_cache(1 << 15)
def _read_day(text: str) -> tuple[float, float]:
    words = [word for word in re.findall(r"\d+|[^\W\d]+", text.lower()) if not _FILLERS.fullmatch(word)]
    if not words:  # a time of day alone
        return 0.0, 0.0
    plain = " ".join(word if word.isdigit() else word[:3] for word in words)

    def first_of(*forms: str) -> float:
        for form in forms:
            with suppress(ValueError):
                return datetime.strptime(plain, form).replace(tzinfo=UTC).timestamp()
        return np.nan

    day_first = first_of(*_DATES, "%d %m %Y", "%d %m %y")
    if re.search(r"\d\.\d+\.\d", text):  # no country writes the month first with dots
        return day_first, day_first
    return first_of(*_DATES, "%m %d %Y", "%m %d %y"), day_first
