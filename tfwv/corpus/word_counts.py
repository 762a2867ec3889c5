"""Exact counts of any number of distinct words, in bounded memory."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tfwv.corpus.token_batch import Spool
from tfwv.errors import InputError
from tfwv.io.arrays import string_array, to_arrow, to_numpy

MAX_VOCABULARY = 20_000_000

_EMPTY = pa.Table.from_arrays([string_array([]), to_arrow(np.zeros(0, np.int64))], ["word", "count"])
_ORDER = [("count", "descending"), ("word", "ascending")]


def frequent_words(spool: Spool, min_count: int, limit: int | None, memory: int) -> dict[str, int]:
    """The `limit` most frequent words seen `min_count` times or more; ties are in code point order."""
    kept = _EMPTY
    for counts in _count_ranges(spool, memory):
        kept = pa.concat_tables([kept, counts.filter(_at_least(counts["count"], min_count))])
        if limit is not None and len(kept) > limit:
            kept = kept.take(pc.sort_indices(kept, _ORDER)[:limit])
        if len(kept) > MAX_VOCABULARY:
            raise InputError(
                f"More than {MAX_VOCABULARY:,} words, a vocabulary's limit, are seen {min_count} times or "
                "more. Raise --min-count or set --max-vocab."
            )
    kept = kept.sort_by(_ORDER)
    return dict(zip(kept["word"].to_pylist(), kept["count"].to_pylist(), strict=True))


def _at_least(counts: pa.Array, least: int) -> pa.BooleanArray:
    return pc.greater_equal(counts, to_arrow(np.array([least]))[0])


def _footprint(tally: pa.Table | pa.RecordBatch) -> int:
    """The bytes that `_add_up` needs for it: copies of the words, and a hash table as it doubles."""
    return 4 * tally.nbytes + 128 * len(tally)


def _count_ranges(spool: Spool, memory: int) -> Iterator[pa.Table]:
    """Yields the counts of one alphabetical range of words after another.

    A pass over the spool counts the words from `lower` on. Whenever they outgrow `memory`, it leaves the
    later ones to the next pass. Natural text takes one pass.
    """
    lower = string_array(["\0"])[0]  # "" stands for a word that was left out before
    while lower is not None:
        upper, held, footprint = None, [], 0
        for tally in spool.tallies():
            wanted = pc.and_(_at_least(tally["count"], 1), pc.greater_equal(tally["word"], lower))
            if upper is not None:
                wanted = pc.and_(wanted, pc.less(tally["word"], upper))
            held.append(pa.Table.from_batches([tally.filter(wanted)]))
            footprint += _footprint(held[-1])
            if footprint > memory:
                counts = _add_up(held)
                while _footprint(counts) > 0.7 * memory and len(counts) > 1:
                    sample = counts["word"].take(np.arange(0, len(counts), len(counts) // 1024 + 1)).sort()
                    upper = sample[len(sample) * 2 // 3]
                    counts = counts.filter(pc.less(counts["word"], upper))
                held, footprint = [counts], _footprint(counts)
        yield _add_up(held)
        lower = upper


def _add_up(tallies: list[pa.Table]) -> pa.Table:
    table = pa.concat_tables([_EMPTY, *tallies])
    words, counts = (pa.concat_arrays(column.chunks) for column in table.columns)
    words = words.dictionary_encode()
    counts = np.bincount(to_numpy(words.indices), to_numpy(counts), len(words.dictionary))
    return pa.Table.from_arrays([words.dictionary, to_arrow(counts.astype(np.int64))], ["word", "count"])
