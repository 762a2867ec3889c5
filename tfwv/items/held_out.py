"""Sessions that training did not see, as questions: given the items so far, which comes next?"""

import copy
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np

from tfwv.corpus.corpus import Corpus
from tfwv.errors import InputError
from tfwv.io.events import Log, SessionBatch
from tfwv.io.paths import StrPath
from tfwv.io.scratch import ScratchArray
from tfwv.io.tables import is_paths, read_table
from tfwv.io.values import sentences
from tfwv.text import END, RESERVED, START, UNKNOWN

MOST_QUERIES = 50_000  # enough for a recall to within half a point


@dataclass(repr=False)
class HeldOut:
    """One query a session: its last new item is the target, and all that came before is the history.

    Of over 50,000 sessions, an even sample is kept.

    Attributes:
        histories, targets: The queries.
        sessions: How many sessions had two different items, and so a query.
        counts: How often each item is in all that was read.
        past: With `split_at`, the sessions before it.

    >>> HeldOut.read([["a", "b", "c", "a"], ["d"]]).histories
    [['a', 'b']]
    """

    histories: list[list[str]] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    sessions: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    past: list[list[str]] = field(default_factory=list)

    @classmethod
    def read(
        cls,
        data: Any,
        *,
        column: Any = None,
        group_by: Any = None,
        order_by: Any = None,
        gap: Any = None,
        split_at: Any = None,
        encoding: str | None = None,
        work_dir: StrPath | None = None,
        keep_past: bool = True,
    ) -> Self:
        """Reads lists of items, a table with a `column` of such lists, or a log as `tfwv.train` does.

        With `split_at`, only targets from that time on are asked for. `keep_past=False` saves the memory of
        the events before it, which serve only to count baselines for vectors that store none.
        """
        if isinstance(data, cls):
            return data
        if any(value is not None for value in (group_by, order_by, gap, split_at)):
            log = Log(column, group_by, order_by, gap, None, split_at)
            rows = read_table(data, log.columns, raw=True, encoding=encoding, work_dir=work_dir)
            found = _whole_sessions(log.sessions(rows, work_dir, later=True))
        else:
            found = ((items, 0) for items in _lists(data, column, encoding))
        held, stride = cls(), 1
        for items, earlier in found:
            held.counts.update(items)
            if earlier and keep_past:
                held.past.append(items[:earlier])
            if earlier == len(items) or (cut := items.index(next(reversed(dict.fromkeys(items))))) < max(
                earlier, 1
            ):
                continue
            if held.sessions % stride == 0:
                held.histories.append(items[:cut])
                held.targets.append(items[cut])
            held.sessions += 1
            if len(held.targets) > MOST_QUERIES:
                held.histories, held.targets, stride = held.histories[::2], held.targets[::2], 2 * stride
        if not held.targets:
            since = "" if split_at is None else f", one of them from {split_at} on"
            raise InputError(f"There is nothing to score: no session has two different items{since}.")
        return held


def _lists(data: Any, column: Any, encoding: str | None) -> Iterator[list[str]]:
    if column is None and not is_paths(data):
        cells: Iterable[Any] = sentences(data, "sessions")
    else:
        batches = read_table(data, [column or 1], encoding=encoding)
        cells = (cell for batch in batches for cell in batch.column(0).to_pylist() if cell)
    for items in cells:
        if isinstance(items, str):
            raise InputError(
                "Sessions are lists of items. For a log with one event a row, name its items with --column "
                f"and its sessions with --group-by. Received: {items!r:.60}"
            )
        yield list(filter(None, items))


def _whole_sessions(batches: Iterable[SessionBatch]) -> Iterator[tuple[list[str], int]]:
    """The items of each session, and how many of them come before the log's split."""
    items: list[str] = []
    earlier = 0
    for batch in batches:
        keys = np.array(batch.words.to_pylist(), object)[batch.ids].tolist()
        before = np.cumsum(
            np.r_[0, np.zeros(len(keys), int) if batch.later is None else ~batch.later]
        ).tolist()
        for piece, (start, stop) in enumerate(
            pairwise([0, *np.flatnonzero(batch.starts).tolist(), len(keys)])
        ):
            if piece and items:
                yield items, earlier
                items, earlier = [], 0
            items += keys[start:stop]
            earlier += before[stop] - before[start]
    yield items, earlier


def hold_out(corpus: Corpus, work_dir: StrPath | None = None) -> tuple[Corpus, HeldOut]:
    """Hides the last item of every third session, or fewer of a large corpus. Returns the rest, and those."""
    stride = max(3, corpus.sentences // 10_000)
    words, held = corpus.vocabulary.words, HeldOut()
    ids, counts, start, number = ScratchArray(np.int32, work_dir), corpus.counts.copy(), 0, 0
    while len(chunk := corpus.read(start, start + (1 << 22))):
        firsts, ends = np.flatnonzero(chunk == START), np.flatnonzero(chunk == END)
        ends = ends[ends > firsts[0]] if len(firsts) else firsts
        whole = np.column_stack([firsts[: len(ends)] + 1, ends - 1])
        for first, last in whole[-number % stride :: stride].tolist():
            history, target = chunk[first:last].tolist(), int(chunk[last])
            if history and (target == UNKNOWN or target not in history):
                held.histories.append([words[item] for item in history if item >= RESERVED])
                held.targets.append(words[target] if target >= RESERVED else "")
                chunk[last] = UNKNOWN
                counts[target] -= 1
                counts[UNKNOWN] += 1
        ids.append(chunk)
        start, number = start + len(chunk), number + len(whole)
    held.sessions = len(held.targets)
    if held.sessions < 20:
        raise InputError("The log has too few sessions to hold some out. Give others with --evaluate.")
    vocabulary = copy.copy(corpus.vocabulary)  # popularity, too, must not know of the targets
    vocabulary.counts = corpus.vocabulary.counts - corpus.counts + counts
    return corpus.with_ids(ids, counts, vocabulary), held
