"""The rows whose answers would tell most of the other doubtful rows."""

import numpy as np
from numpy.typing import NDArray

from labelsieve.compiled import one_blas_thread
from labelsieve.detect.similarity import Rows, Similarity

_MOST_ANSWERS = 400  # that are taken into account, since the cost is their cube
_ANSWER_PRECISION = 0.08  # of a logit: about p·(1 − p), once the model has learned the answer
_LEAST_PRECISION = 0.05


def most_telling(
    similarity: Similarity, rows: Rows, chances: NDArray[np.float64], answered: Rows, count: int
) -> Rows:
    """`count` places among `rows`, whose `chances` these are, each given those before it.

    A row gains by its own doubt, and by the variance that it takes from the logits of the others
    in the Gaussian process. So a batch covers the common kinds of doubtful row, each once.
    """
    second, first = np.partition(chances, -2, axis=1)[:, -2:].T.astype(np.float32)
    closeness, noise = 1 - first + second, 1 / np.maximum(first * (1 - first), _LEAST_PRECISION)
    answered = answered[:: 1 + len(answered) // _MOST_ANSWERS]
    both, own, others = np.r_[rows, answered], slice(len(rows)), slice(len(rows), None)
    chosen = np.empty(min(count, len(rows)), np.intp)
    with one_blas_thread():
        kernel = similarity.between(both, both)
        told = kernel[others, others] + np.eye(len(answered), dtype=np.float32) / _ANSWER_PRECISION
        covariance = kernel[own, own] - kernel[own, others] @ np.linalg.solve(
            told, kernel[others, own]
        )
        for turn in range(len(chosen)):
            variances = covariance.diagonal().clip(0)
            gains = closeness**2 / np.sqrt(variances + 2) @ covariance**2 / (variances + noise)
            worth = 2 * (1 - first) + closeness * gains / (gains.mean() + 1e-30)
            worth[chosen[:turn]] = -1
            chosen[turn] = best = worth.argmax()
            covariance -= np.outer(covariance[best], covariance[best] / (variances + noise)[best])
    return chosen
