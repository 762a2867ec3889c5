"""New vectors from old ones, with all that goes with them."""

from collections.abc import Callable

import numpy as np

from tfwv.text import RESERVED, Vocabulary
from tfwv.vectors.run import Table


def derived(table: Table, size: int, change: Callable[[np.ndarray], np.ndarray] = np.asarray) -> Table:
    """The first `size` words of `table`, with `change` applied to each of its tables."""
    old, ids = table.vocabulary, slice(RESERVED + size)
    return table.from_vocabulary(
        Vocabulary(old.words[ids], old.counts[ids], old.tokenizer, old.phrases),
        table.by_id(change(table.vectors[:size])),
        None if table.output_vectors is None else table.by_id(change(table.output_vectors[:size])),
        table.subwords,
        None if table.subword_vectors is None else change(table.subword_vectors),
        lower_case_fallback=table.lower_case_fallback,
        neighbors=table.neighbors,
    )
