"""What a log's column of times means, which is known only once all of it has been read."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tfwv.errors import InputError
from tfwv.io.arrays import to_arrow, to_numpy
from tfwv.io.times import Duration, Moment, read_duration, read_moment, read_times

# The time is stored as its month-first reading and what the day-first one adds, which is mostly 0.
_READINGS = ("moment", "(moment + swap)")
_DIGIT_DATES = {"%Y%m%d": 1, "%Y%m%d%H%M%S": 10**6}


class Timeline:
    """Reads a column of times batch by batch, and then settles how they are written.

    Attributes:
        gap, split_at: None if not given; after `settle`, in the unit of the times.
    """

    def __init__(self, name: str, gap: Duration | None, split_at: Moment | None) -> None:
        self._name = name
        self.gap: float | None
        self.gap, self._gap_in_seconds = (None, False) if gap is None else read_duration(gap, "--gap")
        self._split = None if split_at is None else read_moment(split_at, "--split-at")
        self.split_at: float | None = None
        self._are_dates: set[bool] = set()
        self._refuted: dict[int, str] = {}  # a date that rules out each reading
        self._two_faced = ""  # a date that the readings disagree on

    def add(self, cells: pa.Array) -> tuple[dict[str, pa.Array], NDArray[np.bool_]]:
        """The fields to store for `cells`, and which of them hold a time."""
        month_first, day_first, are_dates = read_times(cells, self._name)
        moment = np.where(np.isnan(month_first), day_first, month_first)
        swap = np.nan_to_num(day_first - moment)
        present = ~np.isnan(moment)
        if present.any():
            self._are_dates.add(are_dates)
        for reading, times in enumerate((month_first, day_first)):
            if (impossible := present & np.isnan(times)).any():
                self._refuted[reading] = cells[int(impossible.argmax())].as_py()
        if swap.any():
            self._two_faced = cells[int(np.abs(swap).argmax())].as_py()
        fields = {
            "moment": moment,
            "swap": swap.round().astype(np.int32),
            "residue": _residues(cells, moment),
        }
        return {name: to_arrow(values) for name, values in fields.items()}, present

    def settle(self, database: Any, groups: str) -> str:
        """The SQL for the time of a row of `events`, whose sessions are told apart by `groups`."""
        if len(self._are_dates) > 1:
            raise InputError(f"Column {self._name!r} holds dates in some rows and numbers in others.")
        if len(self._refuted) > 1:
            raise InputError(
                f"Column {self._name!r} has the day first in {self._refuted[0]!r} and the month first in "
                f"{self._refuted[1]!r}. Write its dates in one way, such as 2011-11-15."
            )
        readings = [reading for reading in range(2) if reading not in self._refuted]
        if self._split:
            splits = {float(self._split[reading][0]) for reading in readings}  # type: ignore[index]
            splits = {split for split in splits if not np.isnan(split)}
            if len(splits) != 1:
                raise InputError("--split-at has no one reading as day and month. Write it as 2011-11-15.")
            self.split_at = splits.pop()
        if True not in self._are_dates:
            return self._settle_numbers(database)
        if self._split and not self._split.are_dates:
            raise InputError(f"Column {self._name!r} holds dates, so --split-at must be one: 2011-11-15.")
        if len(readings) == 2 and self._two_faced and self._readings_differ(database, groups):
            raise InputError(
                f"Column {self._name!r} does not show whether the day or the month comes first, as in "
                f"{self._two_faced!r}, and the sessions depend on it. Write its dates as 2011-11-15."
            )
        return _READINGS[readings[0]]

    def _settle_numbers(self, database: Any) -> str:
        """Numbers need a unit only to meet a date or a length of time. Their size gives it away."""
        split_is_date = bool(self._split and self._split.are_dates)
        if not (self._gap_in_seconds or split_is_date):
            return "moment"
        least, most = database.sql("SELECT min(moment), max(moment) FROM events").fetchall()[0]
        if 25_569 < least <= most < 73_050 and (least % 1 or most % 1):  # 1970 to 2100
            raise InputError(
                f"Column {self._name!r} holds numbers such as {least}, which may be seconds or a "
                "spreadsheet's days. Save it as dates, or give --gap and --split-at as plain numbers."
            )
        a_second = 1000 ** sum(most > bound for bound in (1e11, 1e14, 1e17))
        for form, scale in _DIGIT_DATES.items():
            if 19_000_101 * scale <= least <= most < 21_000_101 * scale:
                seconds = f"epoch(try_strptime({{}}::BIGINT::VARCHAR, '{form}'))"
                if not database.sql(
                    f"FROM events WHERE {seconds.format('moment')} IS NULL LIMIT 1"
                ).fetchall():
                    if self.split_at is not None and not split_is_date:
                        (self.split_at,) = database.sql(f"SELECT {seconds.format(self.split_at)}").fetchone()
                    return seconds.format("moment")
        if self.gap is not None and self._gap_in_seconds:
            self.gap *= a_second
        if self.split_at is not None and split_is_date:
            self.split_at *= a_second
        return "moment"

    def _readings_differ(self, database: Any, groups: str) -> bool:
        """Whether the two readings order, cut or split any session differently."""
        tests = ["other < 0"]
        if self.gap is not None:
            tests.append(f"(pause > {self.gap!r}) != (other > {self.gap!r})")
        if self.split_at is not None:
            tests.append(f"(moment < {self.split_at!r}) != (moment + swap < {self.split_at!r})")
        pauses = (
            "SELECT moment, swap, moment - lag(moment) OVER w AS pause, "
            "pause + swap - lag(swap) OVER w AS other "
            f"FROM events WINDOW w AS (PARTITION BY {groups} ORDER BY moment)"
        )
        return bool(database.sql(f"FROM ({pauses}) WHERE {' OR '.join(tests)} LIMIT 1").fetchall())


def _residues(cells: pa.Array, moments: NDArray[np.float64]) -> NDArray[np.int16]:
    """What floats round off from nanoseconds and other 64-bit counters, which still orders them."""
    residues = np.zeros(len(cells), np.int16)
    if (large := (moments >= 2**53) & (moments < 2**63)).any():
        try:
            exact = cells.filter(to_arrow(large))
            exact = exact if pa.types.is_integer(exact.type) else pc.utf8_trim_whitespace(exact)
            residues[large] = to_numpy(exact.cast(pa.int64())) - moments[large].astype(np.int64)
        except pa.ArrowException:
            pass  # they were floats already
    return residues
