"""Binary trees with a word at each leaf."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np


class WordTree(NamedTuple):
    """`len(counts) - 1` inner nodes, numbered from the root down: parents before children.

    Attributes:
        children: [nodes, 2]. A child below `nodes` is a node; any other is the word `child - nodes`.
    """

    children: np.ndarray

    @classmethod
    def huffman(cls, counts: np.ndarray) -> Self:
        """The tree with the least mean depth. Its nodes are numbered from the most visited down."""
        size = len(counts)
        # A floor keeps words that were never seen from forming a chain as deep as they are many.
        floor = max(counts[counts > 0].min(), counts.sum() / 2**40)
        order = np.argsort(counts, kind="stable")
        leaves = [*np.maximum(counts[order], floor).tolist(), np.inf]
        words = (order + size - 1).tolist()
        joined = [np.inf] * size
        children: list[int] = []
        leaf = node = 0
        for made in range(size - 1):  # both queues stay sorted, so the lightest is at the head of one
            weight = 0.0
            for _ in range(2):
                if leaves[leaf] <= joined[node]:
                    weight += leaves[leaf]
                    children.append(words[leaf])
                    leaf += 1
                else:
                    weight += joined[node]
                    children.append(size - 2 - node)
                    node += 1
            joined[made] = weight
        return cls(np.array(children).reshape(-1, 2)[::-1])

    @classmethod
    def balanced(cls, size: int) -> Self:
        return cls(np.arange(1, 2 * size - 1).reshape(-1, 2))

    def paths(self) -> np.ndarray:
        """[words, depth]: the turns from the root to each word, as `2 * node + side`, then -1s."""
        nodes = len(self.children)
        turns = np.full(2 * nodes + 1, -1)
        turns[self.children.ravel()] = np.arange(2 * nodes)
        upward = [turns[nodes:]]
        while (upward[-1] >= 2).any():
            upward.append(np.where(upward[-1] >= 0, turns[upward[-1] // 2], -1))
        table = np.stack(upward, 1)
        from_root = (table >= 0).sum(1, keepdims=True) - 1 - np.arange(table.shape[1])
        return np.where(from_root >= 0, np.take_along_axis(table, from_root, 1), -1).astype(np.int32)

    def levels(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """For each depth: its nodes; the places of nodes, and of words, among their children; those words.

        The left children come first, then the right.
        """
        nodes = np.zeros(1, np.int64)
        while len(nodes):
            below = self.children[nodes].T.ravel()
            is_node = below < len(self.children)
            yield (
                nodes,
                np.flatnonzero(is_node),
                np.flatnonzero(~is_node),
                below[~is_node] - len(self.children),
            )
            nodes = below[is_node]
