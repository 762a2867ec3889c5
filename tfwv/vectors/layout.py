"""Placing a few hundred words on a page."""

import numpy as np

_PERPLEXITY = 12
_STEPS = 500


def tsne(vectors: np.ndarray) -> np.ndarray:
    """Exact t-SNE (van der Maaten and Hinton 2008) to [n, 2], started from PCA and so deterministic."""
    count = len(vectors)
    left, strengths, _ = np.linalg.svd(vectors - vectors.mean(axis=0, dtype=np.float64), full_matrices=False)
    points = np.pad(left * strengths, ((0, 0), (0, 2)))[:, :2]
    if count < 8:  # too few to have neighborhoods
        return points
    affinities = _affinities(_squared_distances(vectors.astype(np.float64)), min(_PERPLEXITY, count / 3))
    points, velocity = points * 1e-2, np.zeros_like(points)
    for step in range(_STEPS):
        kernel = 1 / (1 + _squared_distances(points))
        np.fill_diagonal(kernel, 0)
        exaggeration = 4 if step < _STEPS // 4 else 1.5
        pull = (exaggeration * affinities - kernel / kernel.sum()) * kernel
        velocity = 0.8 * velocity - count / 4 * (pull.sum(axis=1)[:, None] * points - pull @ points)
        points = points + velocity
    return points


def separate(points: np.ndarray, sizes: np.ndarray, page: np.ndarray) -> np.ndarray:
    """Centers for boxes of `sizes`: `points` stretched over the `page`, then pushed clear of each other."""
    span = np.ptp(points, axis=0)
    spread = np.divide(points - points.min(axis=0), span, out=np.full_like(points, 0.5), where=span > 1e-9)
    centers = (0.1 + 0.8 * spread) * page
    needed = (sizes[:, None] + sizes) / 2
    order = np.sign(np.subtract.outer(np.arange(len(points)), np.arange(len(points))))[..., None]
    for _ in range(_STEPS):
        centers = centers.clip(sizes / 2, page - sizes / 2)
        offsets = centers[:, None] - centers + 1e-6 * order  # parts boxes that coincide
        overlap = needed - np.abs(offsets)
        colliding = (overlap > 0).all(axis=2, keepdims=True) & (order != 0)
        if not colliding.any():
            break
        shorter_way = overlap == overlap.min(axis=2, keepdims=True)
        centers = centers + (np.sign(offsets) * (0.3 * overlap + 0.5) * (colliding & shorter_way)).sum(axis=1)
    return centers


def _squared_distances(points: np.ndarray) -> np.ndarray:
    squares = (points**2).sum(axis=1)
    return np.maximum(squares[:, None] + squares - 2 * points @ points.T, 0)


def _affinities(distances: np.ndarray, perplexity: float) -> np.ndarray:
    """Symmetric neighbor probabilities, with each point's bandwidth found by bisection."""
    distances = distances + np.diag(np.full(len(distances), np.inf))
    distances -= distances.min(axis=1, keepdims=True)
    low, high = np.full((2, len(distances), 1), [[[-10.0]], [[20.0]]])
    for _ in range(30):
        middle = (low + high) / 2
        weights = np.exp(-distances * np.exp(middle))
        weights /= weights.sum(axis=1, keepdims=True)
        too_flat = -(weights * np.log(weights + 1e-30)).sum(axis=1, keepdims=True) > np.log(perplexity)
        low, high = np.where(too_flat, middle, low), np.where(too_flat, high, middle)
    return (weights + weights.T) / (2 * len(weights))
