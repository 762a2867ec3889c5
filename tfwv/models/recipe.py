"""The settings that a model trains with unless told otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Recipe:
    """Defaults measured for one encoder with one objective.

    Attributes:
        learning_rate, accumulator, rate_scales: For `RowAdagrad`, on a loss that is summed over the batch.
        window, subsample: For `tfwv.data.windows`.
        negatives: Noise words a pair, for negative sampling and NCE.
        num_sampled: Noise words drawn for each block of 32 centers, or tree nodes for each target.
        sampled_ngrams: For `SubwordEmbedding`.
        use_bias: Whether the objective has a bias for each word.
        output_share: How much of its output vector is added to a word's input vector in `word_vectors`.
        centered: Whether `word_vectors` subtracts the mean vector.
    """

    learning_rate: float
    accumulator: float
    rate_scales: Mapping[str, float] = field(default_factory=dict)
    epochs: int = 5
    window: int = 5
    subsample: float = 1e-3
    negatives: int = 5
    num_sampled: int = 16
    sampled_ngrams: int = 8
    use_bias: bool = False
    output_share: float = 0.0
    centered: bool = False
    steps_per_execution: int = 64
