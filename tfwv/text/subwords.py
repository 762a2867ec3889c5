"""Character n-grams, hashed into buckets (Bojanowski et al. 2017)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from tfwv.checks import check_whole

HASH_START = 0x811C9DC5
MAX_N = 32
MAX_WORD_LENGTH = 1_000  # characters; a longer unseen word is given no vector


def mix(state: Any, code_points: Any) -> Any:
    """Feed one character into a 32-bit hash held in int64, where no step overflows.

    It uses only operators that NumPy arrays and TensorFlow tensors share, so both hash with this code.
    """
    state = ((state ^ code_points) * 0x7FEB352D) & 0xFFFFFFFF
    state = ((state ^ (state // 2**15)) * 0x2C1B3C6D) & 0xFFFFFFFF
    return state ^ (state // 2**16)


@dataclass(frozen=True)
class Subwords:
    """Which n-grams stand for a word: those of `min_n` to `max_n` characters in `<word>`."""

    min_n: int = 3
    max_n: int = 6
    buckets: int = 500_000

    def __post_init__(self) -> None:
        check_whole("min_n", self.min_n, most=check_whole("max_n", self.max_n, most=MAX_N))
        check_whole("buckets", self.buckets)

    def ids(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the buckets of all n-grams (int32) and offsets into them (int64, one more than words).

        Word `i` has `buckets[offsets[i]:offsets[i + 1]]`, ordered by start and then by length.
        """
        lengths = np.fromiter(map(len, words), np.int64, len(words)) + 2
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        size = int(bounds[-1])
        text = "<" + "><".join(words) + ">" + " " * self.max_n
        code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)

        # Each pass lengthens the n-gram at every position by a character.
        hashes = np.empty((size, self.max_n - self.min_n + 1), np.int32)
        state: Any = HASH_START
        for n in range(1, self.max_n + 1):
            state = mix(state, code_points[n - 1 : n - 1 + size])
            if n >= self.min_n:
                hashes[:, n - self.min_n] = state % self.buckets

        sizes = np.arange(self.min_n, self.max_n + 1)
        room = np.repeat(bounds[1:], lengths) - np.arange(size)
        counts = np.maximum(lengths[:, None] - sizes + 1, 0).sum(axis=1)
        return hashes[sizes <= room[:, None]], np.concatenate([[0], np.cumsum(counts)])

    def get_config(self) -> dict[str, int]:
        return asdict(self)

    @classmethod
    def from_config(cls, config: dict[str, int]) -> Self:
        return cls(**config)
