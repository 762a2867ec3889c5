"""Character n-grams, hashed into buckets (Bojanowski et al. 2017)."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from tfwv.checks import check_whole

HASH_START = 0x811C9DC5
FNV_PRIME = 16_777_619
MAX_N = 32
MAX_WORD_LENGTH = 1_000  # characters; a longer unseen word is given no vector


def mix(state: Any, code_points: Any, mask: int = 0xFFFFFFFF) -> Any:
    """Feed one character into a 32-bit hash held in 64 bits, where no step overflows.

    It uses only operators that NumPy arrays, TensorFlow tensors and Python's integers share, so all hash with
    this code. A long integer holds many hashes side by side, given a `mask` that covers each.
    """
    state = ((state ^ code_points) * 0x7FEB352D) & mask
    state = (((state ^ (state // 2**15)) & mask) * 0x2C1B3C6D) & mask
    return (state ^ (state // 2**16)) & mask


@lru_cache(256)
def _lanes(size: int, min_n: int, max_n: int) -> tuple[int, np.ndarray]:
    """For `size` characters: a 1 in each 64-bit lane, and where each n-gram is among [sizes, size] lanes."""
    sizes = range(min_n, max_n + 1)
    places = [(n - min_n) * size + start for start in range(size) for n in sizes if start + n <= size]
    return int.from_bytes(np.ones(size, "<u8"), "little"), np.array(places, np.intp)


@dataclass(frozen=True)
class Subwords:
    """Which n-grams stand for a word: those of `min_n` to `max_n` characters in `<word>`.

    Args:
        buckets: The number of rows that the n-grams share.

    >>> len(Subwords(3, 4).word_ids("cat"))  # <ca <cat cat cat> at>
    5
    """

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
        size = int(lengths.sum())
        text = "<" + "><".join(words) + ">" + " " * self.max_n
        code_points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4")

        # Each pass lengthens the n-gram at every position by a character.
        hashes = np.empty((size, self.max_n - self.min_n + 1), np.int32)
        state: Any = HASH_START
        for n in range(1, self.max_n + 1):
            state = mix(state, code_points[n - 1 : n - 1 + size])
            if n >= self.min_n:
                hashes[:, n - self.min_n] = state % self.buckets
        return self._by_word(hashes, lengths)

    def _by_word(self, rows: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of `rows` [characters, sizes] that are not -1 and lie inside a word, and their offsets."""
        ends = np.cumsum(lengths)
        room = np.repeat(ends, lengths) - np.arange(len(rows))
        used = np.flatnonzero((np.arange(self.min_n, self.max_n + 1) <= room[:, None]) & (rows >= 0))
        return rows.take(used), np.searchsorted(used, np.concatenate([[0], ends]) * rows.shape[1])

    def word_ids(self, word: str) -> np.ndarray:
        """`ids` for one word, without the fixed cost of many NumPy calls."""
        size = len(word) + 2
        ones, places = _lanes(size, self.min_n, self.max_n)
        spread = ("<\0" + "\0".join(word) + "\0>").encode("utf-32-le", "surrogatepass")
        code_points, state, mask, hashes = (
            int.from_bytes(spread, "little"),
            HASH_START * ones,
            0xFFFFFFFF * ones,
            b"",
        )
        for n in range(1, self.max_n + 1):
            state = mix(state, code_points, mask)
            code_points >>= 64
            if n >= self.min_n:
                hashes += state.to_bytes(8 * size, "little")
        return np.frombuffer(hashes, "<i8")[places] % self.buckets

    def get_config(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_config(config: dict[str, Any]) -> "Subwords":
        settings = dict(config)
        return {None: Subwords, "fasttext": FastTextSubwords}[settings.pop("hashing", None)](**settings)


@dataclass(frozen=True)
class FastTextSubwords(Subwords):
    """The n-grams of a fastText model: FNV-1a over signed UTF-8 bytes, with no `<` or `>` on its own.

    Args:
        hashes: The number of buckets before pruning, if the model was pruned.
        kept: Then the bucket that each row stands for. An n-gram in any other is left out.
    """

    hashes: int | None = None
    kept: Sequence[int] = ()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hashes is not None:
            check_whole("hashes", self.hashes)
        object.__setattr__(self, "kept", tuple(self.kept))

    @cached_property
    def sorted_kept(self) -> tuple[np.ndarray, np.ndarray]:
        """The buckets that pruning kept, in order and followed by one past them all; and the row of each."""
        rows = np.argsort(self.kept)
        return np.append(np.take(self.kept, rows), 2**32), np.append(rows, -1)

    def _rows(self, hashes: np.ndarray) -> np.ndarray:
        if self.hashes is None:
            return hashes % self.buckets
        (kept, rows), buckets = self.sorted_kept, hashes % self.hashes
        places = np.searchsorted(kept, buckets)
        return np.where(kept[places] == buckets, rows[places], -1)

    def ids(self, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        return self.byte_ids([_encoded(word) for word in words])

    def byte_ids(self, words: Sequence[bytes]) -> tuple[np.ndarray, np.ndarray]:
        """`ids` for words as a model stores them, which need not be UTF-8."""
        text = np.frombuffer(b"".join(b"<%b>" % word for word in words) + b" " * (self.max_n + 1), np.int8)
        signed, starts = text.astype(np.uint32), np.flatnonzero(text >= -64)  # the rest continue a character
        ends = np.searchsorted(starts, np.cumsum([len(word) + 2 for word in words]))
        lengths, widths = np.diff(ends, prepend=0), np.diff(starts)
        size = int(lengths.sum())

        rows = np.empty((size, self.max_n - self.min_n + 1), np.int32)
        state = np.full(size, HASH_START, np.uint32)
        for n in range(1, self.max_n + 1):
            first, width = starts[n - 1 :][:size], widths[n - 1 :][:size]
            state = (state ^ signed[first]) * FNV_PRIME
            for byte in range(1, width.max(initial=1)):
                wide = np.flatnonzero(width > byte)
                state[wide] = (state[wide] ^ signed[first[wide] + byte]) * FNV_PRIME
            if n >= self.min_n:
                rows[:, n - self.min_n] = self._rows(state)
        if self.min_n == 1:
            rows[ends - 1, 0] = rows[ends - lengths, 0] = -1
        return self._by_word(rows, lengths)

    def word_ids(self, word: str) -> np.ndarray:
        characters = [memoryview(_encoded(character)).cast("b").tolist() for character in f"<{word}>"]
        hashes, last = [], len(characters) - 1
        for start in range(last):
            state = HASH_START
            for n, character in enumerate(characters[start : start + self.max_n], 1):
                for byte in character:
                    state = (state ^ byte) * FNV_PRIME & 0xFFFFFFFF
                if n >= self.min_n and (n > 1 or start):
                    hashes.append(state)
        rows = self._rows(np.array(hashes, np.int64))
        return rows if self.hashes is None else rows[rows >= 0]

    def get_config(self) -> dict[str, Any]:
        config = {"min_n": self.min_n, "max_n": self.max_n, "buckets": self.buckets, "hashing": "fasttext"}
        return config | {"hashes": self.hashes, "kept": list(self.kept)}


def _encoded(word: str) -> bytes:
    return word.encode("utf-8", "surrogatepass")
