"""A Student's t density for each class: it ranks the unlikely classes, where votes are all 0."""

from dataclasses import dataclass

import numpy as np

from labelsieve.compiled import Floats, stretches

_FREEDOM = 5  # the usual degrees of freedom for heavy tails with a finite kurtosis
_ROWS_A_CLASS = 2000  # 30 for each of the most axes, which settles a covariance
_CELLS_AT_ONCE = 2**19  # a few megabytes of scratch for each thread


@dataclass(frozen=True)
class Densities:
    whitening: Floats  # axis, class, whitened axis
    centres: Floats  # class, whitened axis
    offsets: Floats

    @classmethod
    def of(cls, points: Floats, targets: Floats) -> "Densities":
        """Each row counts for its likeliest class, by its target's weight on that class."""
        classes, width = targets.shape[1], points.shape[1]
        likeliest = targets.argmax(axis=1)
        weights = targets[np.arange(len(targets)), likeliest]
        by_class = np.split(
            np.argsort(likeliest.astype(np.int16), kind="stable"),
            np.cumsum(np.bincount(likeliest, minlength=classes))[:-1],
        )
        sizes, means = np.zeros(classes), np.zeros((classes, width))
        scatters = np.zeros((classes, width, width))
        for k, rows in enumerate(by_class):
            rows = rows[:: 1 + len(rows) // _ROWS_A_CLASS]
            sizes[k] = weights[rows].sum()
            means[k] = weights[rows] @ points[rows] / max(sizes[k], 1e-9)
            centred = points[rows] - np.float32(means[k])
            scatters[k] = (centred.T * weights[rows]) @ centred
        pooled = scatters.sum(axis=0) / max(sizes.sum(), 1)
        pooled += np.eye(width) * (0.01 * np.trace(pooled) / width + 1e-4)
        # As many imagined rows as there are axes draw each class's shape to the common one.
        roots = np.linalg.cholesky((scatters + width * pooled) / (sizes + width)[:, None, None])
        whitening = np.linalg.inv(roots)
        return cls(
            np.ascontiguousarray(whitening.transpose(2, 0, 1), np.float32),
            np.einsum("kij,kj->ki", whitening, means).astype(np.float32),
            -np.log(np.einsum("kii->ki", roots)).sum(axis=1).astype(np.float32),
        )

    def logs(self, points: Floats) -> Floats:
        """Row, class."""
        width = points.shape[1]
        apart = np.empty((len(points), len(self.centres)), np.float32)
        for rows in stretches(len(points), 1 + _CELLS_AT_ONCE // self.centres.size):
            white = points[rows] @ self.whitening.reshape(width, -1) - self.centres.ravel()
            white = white.reshape(-1, *self.centres.shape)
            apart[rows] = np.einsum("ikj,ikj->ik", white, white)
        return self.offsets - (width + _FREEDOM) / 2 * np.log1p(apart / _FREEDOM)
