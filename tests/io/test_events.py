import random
from datetime import datetime, timedelta
from itertools import groupby

import numpy as np
import pyarrow as pa
import pytest

from tfwv.errors import InputError
from tfwv.io import events
from tfwv.io.events import Log


def sessions(log, rows, size=1000, **options):
    batches = [
        pa.record_batch(list(map(pa.array, zip(*rows[at : at + size], strict=True))), log.columns)
        for at in range(0, len(rows), size)
    ]
    found = []
    for batch in log.sessions(batches, **options):
        for item, starts in zip(batch.words.take(batch.ids).to_pylist(), batch.starts, strict=True):
            found += [[]] if starts else []
            found[-1].append(item)
    return found


def by_time(times, **options):
    """The sessions of one visitor, each event named by its row."""
    rows = [(str(row), "visitor", time) for row, time in enumerate(times)]
    return ["".join(items) for items in sessions(Log("item", "user", "time", **options), rows, size=2)]


def test_sessions_match_a_plain_sort(monkeypatch):
    monkeypatch.setattr(events, "_BATCH", 7)
    draw = random.Random(0)
    items = ["007", "7", "a b", " a", "A", "NA"]
    rows = [
        (draw.choice(items), draw.choice("abc"), draw.choice("xy"), draw.randrange(60)) for _ in range(200)
    ]
    expected = []
    for _, group in groupby(sorted(rows, key=lambda row: row[1:]), lambda row: row[1:3]):
        before = -9
        for item, _, _, time in group:
            expected += [[]] if time - before > 2 else []
            expected[-1].append(item)
            before = time
    assert sessions(Log("item", ["user", "shop"], "time", gap=2), rows, size=64) == expected


MOMENTS = [datetime(2011, 1, 13, 0, 20), datetime(2010, 12, 2, 13, 5), datetime(2011, 1, 12, 23, 55)]
FORMS = [
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d %H:%M", "%m/%d/%Y %H:%M", "%d/%m/%Y %H:%M"),
    *("%d.%m.%y %H:%M", "%-m/%-d/%y %-I:%M %p", "%d-%b-%Y %H:%M", "%B %-d, %Y at %I:%M%p", "%Y%m%d%H%M%S"),
    *("%a %b %d %H:%M:%S UTC %Y", "[%d/%b/%Y:%H:%M:%S +0000]", "%a, %d %b %Y %H:%M:%S GMT", " %s "),
    *("%s000", "%s000000", "%s.5", "%s,5"),
]


@pytest.mark.parametrize("form", [None, *FORMS])
def test_times_as_people_write_them(form):
    times = [moment.strftime(form) if form else moment for moment in MOMENTS]
    assert by_time(times, gap="30m") == ["1", "20"]


@pytest.mark.parametrize(
    ("times", "options", "expected"),
    [
        (["10", "9", "9", "-1"], {}, ["3120"]),
        (["2020-01-01T09:00+02:00", "2020-01-01T08:00Z", "2020-01-01T01:30-0600"], {}, ["021"]),
        (["9:30", "12:05 AM", "12:05 PM"], {"gap": timedelta(hours=3)}, ["1", "02"]),
        ([2**62 + 2, 2**62 + 1, 2**62], {}, ["210"]),
        ([20200201, 20200131, 20200203], {"gap": "1d"}, ["10", "2"]),
        ([moment.date() for moment in MOMENTS], {"gap": "1 day"}, ["1", "20"]),
        (["03/04/2020 9:00", "03/04/2020 8:00"], {}, ["10"]),
        (MOMENTS, {"split_at": "2011-01-13"}, ["12"]),
        ([1294963200000, 1294790400000], {"split_at": "13 Jan 2011"}, ["1"]),
        ([3, 2, 1], {"split_at": 3}, ["21"]),
    ],
)
def test_order_gap_and_split(times, options, expected):
    assert by_time(times, **options) == expected


@pytest.mark.parametrize(
    ("times", "options", "message"),
    [
        (["03/04/2020", "04/03/2020"], {}, "day or the month"),
        (["03/04/2020", "03/05/2020"], {"gap": "2d"}, "day or the month"),
        (["13/04/2020", "04/13/2020"], {}, "day first in '13/04/2020'"),
        (["2020-01-01", "soon"], {}, "'soon'"),
        (["2020-01-01", "2020-01-01 27:00"], {}, "27:00"),
        (["2020-01-01", "2020-01-02", "5"], {}, "dates in some rows"),
        ([40862.35, 40862.5], {"gap": "30m"}, "spreadsheet"),
        ([1, 2], {"gap": "3 months"}, "30m"),
        ([1, 2], {"split_at": 0}, "no event before"),
        (MOMENTS, {"split_at": "03/04/2011"}, "no one reading"),
    ],
)
def test_times_that_cannot_be_trusted_are_refused(times, options, message):
    with pytest.raises(InputError, match=message):
        by_time(times, **options)


def test_incomplete_rows_are_skipped_and_counted(tmp_path):
    rows = [("a", "1", "1", "2"), (None, "1", "2", "1"), ("b", " ", "3", "1"), ("c", "1", "NULL", "1")]
    rows += [("d", "1", "4", "-1"), ("e", "1", "5", None), ("f", "1", "6", "0,5")]
    log = Log("item", "user", "time", weight="quantity")
    table = pa.record_batch(list(map(pa.array, zip(*rows, strict=True))), log.columns)
    with pytest.warns(UserWarning, match="Skipped 5 of 7 rows"):
        (batch,) = log.sessions([table], tmp_path)
    assert batch.words.take(batch.ids).to_pylist() == ["a", "f"]
    np.testing.assert_array_equal(batch.weights, [2, 0.5])
    assert not list(tmp_path.iterdir())
