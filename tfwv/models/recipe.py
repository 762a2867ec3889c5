"""The settings that a model trains with unless told otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self


@dataclass(frozen=True)
class Recipe:
    """Defaults measured for one encoder with one objective.

    Attributes:
        learning_rate, accumulator, rate_scales: For `RowAdagrad`, on a loss that is summed over the batch.
        window, subsample: For `tfwv.data.windows`.
        usual_batch: Centers a step at dim 100, unless the dataset has a `batch_size` or the corpus is small.
            The quickest is about the largest whose rows stay in a core's cache.
        negatives: Noise words a pair, for negative sampling and NCE.
        num_sampled: Noise words drawn for each block of 32 centers, or tree nodes for each target.
        sampled_ngrams: For `SubwordEmbedding`.
        word_rate, ngram_rate: With subwords, the shares of the rate for a word's own row and for its n-grams.
            The first is low, so that the n-grams take up whatever spelling can explain.
        use_bias: Whether the objective has a bias for each word.
        output_share: How much of its output vector is added to a word's input vector in `word_vectors`.
        word_share: With subwords, how much of a word's own row is in its result.
        centered: Whether `word_vectors` subtracts the mean vector.
        whitening: If above 0, it then evens out the directions' variances, fully at 0.5. See `whitener`.
    """

    learning_rate: float
    accumulator: float
    rate_scales: Mapping[str, float] = field(default_factory=dict)
    epochs: int = 5
    window: int = 5
    subsample: float = 1e-3
    usual_batch: int = 2048
    negatives: int = 5
    num_sampled: int = 16
    sampled_ngrams: int = 8
    word_rate: float = 0.1
    ngram_rate: float = 3.0
    use_bias: bool = False
    output_share: float = 0.0
    word_share: float = 1.0
    centered: bool = False
    whitening: float = 0.0
    steps_per_execution: int = 64

    def changed(self, changes: Mapping[str, Any]) -> Self:
        """With those of `changes` that are not None."""
        return replace(self, **{name: value for name, value in changes.items() if value is not None})
