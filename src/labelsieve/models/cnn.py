"""A small convolutional network that bears wrong labels. It needs PyTorch."""

import math
from collections.abc import Hashable
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from labelsieve.errors import InputError, checked_choice
from labelsieve.features.pixels import pixels_of
from labelsieve.io import NO_LABEL, Table, Targets, pairs_rows
from labelsieve.models.estimators import MatchesColumns, column_names, in_fitted_order

_BATCH, _LEAST_STEPS = 128, 500  # a table too small for so many steps gets more epochs
# After each convolution. More channels would learn finer detail, but slowly without a GPU.
_CHANNELS, _POOLS = (16, 32, 32, 64), (True, False, True, True)
_FEWEST_EPOCHS, _MOST_EPOCHS = 8, 12  # with more, any loss learns wrong labels by heart
_WARM_UP = 0.2  # of the steps, by cross-entropy: a robust loss is slow to start
# The values published with each loss; for the symmetric one, those for CIFAR-10.
_GCE_Q, _SYMMETRIC_ALPHA, _SYMMETRIC_A, _HUBER_DELTA, _TUKEY_C = 0.7, 0.1, 4.0, 1.345, 4.685
LOSSES = ("gce", "symmetric", "mae", "huber", "tukey", "cross_entropy")


class CNN(MatchesColumns, ClassifierMixin, BaseEstimator):
    """Four convolutions, trained from scratch on slightly shifted images; on a GPU if there is one.

    `X` is an array of images, with any colours last; or rows of the pixels of a square image, grey
    or RGB; or a table with a column of image paths, which are read at 32 by 32 pixels. For photos,
    `RobustClassifier(embed=...)` is far more accurate.

    Parameters
    ----------
    loss : {"gce", "symmetric", "mae", "huber", "tukey", "cross_entropy"}, default="gce"
        All but the last limit how much a wrong label can count.
    epochs : int, optional
        By default 8, or up to 12 for a small table.
    rate : float, default=0.004
        The peak of the learning rate.
    images : str or Path, optional
        The folder or archive that paths start from.
    random_state : int or None, default=0
        Fixes the first weights, the order of the rows and their shifts.

    References
    ----------
    Zhang and Sabuncu (2018), for the generalised cross-entropy, and Wang et al. (2019), for the
    symmetric one.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> X, y = load_digits(n_class=2, return_X_y=True)
    >>> CNN().fit(X[:100], y[:100]).score(X[100:], y[100:]) > 0.9
    True
    """

    def __init__(
        self,
        loss: str = "gce",
        epochs: int | None = None,
        rate: float = 0.004,
        images: str | Path | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.loss, self.epochs, self.rate = loss, epochs, rate
        self.images, self.random_state = images, random_state

    @pairs_rows
    def fit(self, X: Any, y: Any) -> Self:
        """Train the network.

        Parameters
        ----------
        X : array or table
            Images, in one of the forms that the class takes.
        y : array-like of shape (n_rows,)
            The given labels.

        Returns
        -------
        self
        """
        checked_choice("loss", self.loss, LOSSES)
        torch, pictures = _torch(), self._pictures(X, None)
        names = column_names(X)
        self.columns_ = names if names and len(names) == pictures[0].size else None
        targets = Targets.of(y, len(pictures))
        pictures, labels = (part[targets.given != NO_LABEL] for part in (pictures, targets.given))
        self.classes_, self.shape_ = targets.classes, pictures.shape[1:]
        sample = pictures[:: 1 + len(pictures) // 5000].astype(float)
        self.scale_ = float(sample.mean()), float(sample.std()) or 1.0
        batches = math.ceil(len(labels) / _BATCH)
        epochs = self.epochs or np.clip(_LEAST_STEPS // batches, _FEWEST_EPOCHS, _MOST_EPOCHS)
        random, steps = np.random.default_rng(self.random_state), int(epochs * batches)
        network = self._network(random).train()
        optimiser = torch.optim.AdamW(network.parameters(), self.rate, weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, self.rate, total_steps=steps + 4)
        for epoch in range(epochs):
            for batch, rows in enumerate(np.array_split(random.permutation(len(labels)), batches)):
                scores = network(self._tensor(_shifted(pictures[rows], random)))
                loss = "cross_entropy" if epoch * batches + batch < _WARM_UP * steps else self.loss
                optimiser.zero_grad()
                given = torch.as_tensor(labels[rows], device=scores.device).long()
                _loss(loss, scores, given).backward()
                optimiser.step()
                schedule.step()
        self.weights_ = {name: one.cpu().numpy() for name, one in network.state_dict().items()}
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """The chances of the `classes_` for each row of `X`."""
        check_is_fitted(self)
        torch, network = _torch(), self._network(None).eval()
        pictures = self._pictures(X, getattr(self, "columns_", None))
        if pictures.shape[1:] != tuple(self.shape_):
            raise InputError(
                f"The images are {pictures.shape[1:]}, and those learned {self.shape_}."
            )
        network.load_state_dict({name: torch.tensor(one) for name, one in self.weights_.items()})
        with torch.no_grad():
            parts = np.array_split(pictures, math.ceil(len(pictures) / 256))
            return np.vstack(
                [network(self._tensor(p)).double().softmax(1).cpu().numpy() for p in parts]
            )

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row of `X`, which has the columns that were fitted."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _pictures(self, X: Any, columns: list[Hashable] | None) -> NDArray[Any]:
        """Image, row, column, colour. A table of pixels is put in the order of `columns`."""
        if getattr(X, "ndim", 2) in (3, 4):
            return np.asarray(X).reshape(*X.shape[:3], -1)
        flat = pixels_of(X, self.images)
        flat = np.asarray(Table(in_fitted_order(X, columns, "CNN")).data) if flat is None else flat
        for colours in (1, 3) if flat.dtype.kind in "biuf" and flat.ndim == 2 else ():
            side = math.isqrt(flat.shape[1] // colours)
            if side >= 8 and side * side * colours == flat.shape[1]:
                return np.nan_to_num(flat).reshape(-1, side, side, colours)
        raise InputError(
            "A CNN needs images: a column of their paths, or columns that are just the pixels of a "
            "square of at least 8 by 8."
        )

    def _tensor(self, pictures: NDArray[Any]) -> Any:
        scaled = (pictures.astype(np.float32) - self.scale_[0]) / self.scale_[1]
        return _torch().as_tensor(scaled, device=_device()).permute(0, 3, 1, 2)

    def _network(self, random: np.random.Generator | None) -> Any:
        torch = _torch()
        nn, (height, width, colours) = torch.nn, self.shape_
        layers: list[Any] = []
        for (into, out), pools in zip(pairwise((colours, *_CHANNELS)), _POOLS, strict=True):
            layers += [nn.Conv2d(into, out, 5 if not layers else 3, padding="same", bias=False)]
            if pools and min(height, width) >= 8 - (out == 64):
                layers, height, width = [*layers, nn.MaxPool2d(2)], height // 2, width // 2
            layers += [nn.BatchNorm2d(out), nn.ReLU()]
        network = nn.Sequential(
            *layers, nn.Flatten(), nn.Linear(64 * height * width, len(self.classes_))
        )
        # From our own generator: PyTorch's is shared by all threads.
        for name, weights in network.named_parameters() if random else ():
            if random and (weights.ndim > 1 or name.endswith("bias")):
                bound = (weights.ndim > 1) / math.sqrt(weights[0].numel())
                weights.data = torch.tensor(random.uniform(-bound, bound, weights.shape)).float()
        return network.to(_device(), memory_format=torch.channels_last)


def _shifted(pictures: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
    """Each by up to a twelfth of its side."""
    count, height, width, _ = pictures.shape
    rows, columns = (
        np.clip(
            np.arange(size) + random.integers(-(size // 12), size // 12 + 1, (count, 1)),
            0,
            size - 1,
        )
        for size in (height, width)
    )
    return pictures[np.arange(count)[:, None, None], rows[:, :, None], columns[:, None, :]]


def _loss(name: str, scores: Any, labels: Any) -> Any:
    log_own = scores.log_softmax(1).gather(1, labels[:, None])
    if name in ("huber", "tukey"):
        rivals = scores.scatter(1, labels[:, None], -math.inf).amax(1, keepdim=True)
        shortfall = (1 - scores.gather(1, labels[:, None]) + rivals).relu()
        if name == "tukey":
            return (_TUKEY_C**2 / 6 * (1 - (1 - (shortfall / _TUKEY_C) ** 2).relu() ** 3)).mean()
        capped = shortfall.clamp(max=_HUBER_DELTA)
        return (capped * (shortfall - capped / 2)).mean()
    losses = {
        "cross_entropy": -log_own,
        "gce": (1 - (_GCE_Q * log_own).exp()) / _GCE_Q,
        "mae": 2 * (1 - log_own.exp()),
        "symmetric": _SYMMETRIC_A * (1 - log_own.exp()) - _SYMMETRIC_ALPHA * log_own,
    }
    return losses[name].mean()


def _device() -> Any:
    return _torch().accelerator.current_accelerator(check_available=True) or "cpu"


def _torch() -> Any:
    try:
        import torch
    except ModuleNotFoundError as error:
        raise InputError("The CNN needs PyTorch: pip install torch pillow") from error
    return torch
