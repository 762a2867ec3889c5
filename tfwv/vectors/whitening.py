"""Keeping a few strong directions, which mostly tell how common a word is, from ruling every cosine."""

import numpy as np


def mean_vector(vectors: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    if weights is None:
        return vectors.mean(0, dtype=np.float64)
    return (weights / weights.sum()).astype(vectors.dtype) @ vectors


def whitener(centered: np.ndarray, weights: np.ndarray, strength: float) -> np.ndarray:
    """The weighted covariance of `centered`, at a mean variance of 1, to the power of -`strength`.

    The matrix is symmetric, so it stretches the vectors without turning them.
    """
    scaled = centered * np.sqrt(weights, dtype=centered.dtype)[:, None]
    variances, axes = np.linalg.eigh((scaled.T @ scaled).astype(np.float64))
    # With few words some directions are empty, and must not be blown up.
    relative = np.maximum(variances / max(variances.mean(), 1e-30), 0.01)
    return (axes * relative**-strength @ axes.T).astype(centered.dtype)
