"""Who sells labels, and how wrong the vote of several of them is."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from labelsieve.errors import InputError
from labelsieve.noise.spec import CONFUSABLE_CLASSES

Kind = Literal["even", "confusable", "measured"]

_DRAWS = 100_000  # simulated items, for a standard error under 0.002
# The part of a crowd's mistakes that all its annotators share. It is the median of the parts at
# which `vote_noise` matches the real error of three votes in five crowds: music genres 0, CIFAR-10N
# 0.32, sentence polarity 0.51, income 0.86 and leaves 0.88.
_USUALLY_SHARED = 0.5


@dataclass(frozen=True)
class Tier:
    """A source of labels, with its price and its noise.

    Parameters
    ----------
    name : str
        For the advice and the report.
    price : float
        Of one label.
    noise : float or "measured", default=0
        The share of its labels that are wrong; or `"measured"`, to take the pilot's own votes for
        a sample of this tier's work.
    kind : {"even", "confusable"}, default="even"
        A wrong label is any other class, or one of the three that are most like the right one.
    shared : float, optional
        The share of items on which all its annotators make the same mistake, so that no number of
        votes helps. It is part of `noise`, and by default half of it, as is usual in real crowds.

    Examples
    --------
    >>> crowd = Tier("crowd", price=0.01, noise=0.3)
    >>> crowd.shared, round(crowd.vote_noise(votes=3, classes=2), 2)
    (0.15, 0.22)
    """

    name: str
    price: float
    noise: float | Literal["measured"] = 0.0
    kind: Kind = "even"
    shared: float | None = None

    def __post_init__(self) -> None:
        if not self.name:
            raise InputError("Every tier needs a name.")
        if isinstance(self.shared, str):
            raise InputError(f"The shared mistakes of tier {self.name!r} must be a share, as 0.05.")
        if self.shared is None:
            usual = 0.0 if isinstance(self.noise, str) else _USUALLY_SHARED * self.noise
            object.__setattr__(self, "shared", usual)
        if self.noise == "measured":
            object.__setattr__(self, "kind", "measured")
        elif isinstance(self.noise, str) or not 0 <= (self.shared or 0) <= self.noise < 1:
            raise InputError(
                f"Tier {self.name!r} needs a noise from 0 to below 1, such as 0.3, or 'measured'. "
                "Its shared mistakes are a part of that."
            )
        elif self.kind not in ("even", "confusable"):
            raise InputError(f"The kind of tier {self.name!r} must be 'even' or 'confusable'.")
        if not 0 < self.price < math.inf:
            raise InputError(f"Tier {self.name!r} needs a price above 0.")

    def __str__(self) -> str:
        return self.name

    def vote_noise(self, votes: int, classes: int) -> float:
        """How often the commonest of so many labels is wrong. Not for a measured tier."""
        assert not isinstance(self.noise, str) and self.shared is not None
        if votes == 1:
            return self.noise
        wrong_classes = (
            min(classes - 1, CONFUSABLE_CLASSES) if self.kind == "confusable" else classes - 1
        )
        own, random = (self.noise - self.shared) / (1 - self.shared), np.random.default_rng(0)
        is_wrong = random.random((_DRAWS, votes)) < own
        drawn = is_wrong * random.integers(1, wrong_classes + 1, (_DRAWS, votes))
        return self.shared + (1 - self.shared) * float(np.mean(plurality(drawn, random) > 0))


def plurality(votes: NDArray[np.integer], random: np.random.Generator) -> NDArray[np.integer]:
    """The commonest of each row's votes, with ties drawn at random. -1 is no vote."""
    backing = (votes[:, :, None] == votes[:, None]).sum(axis=2) * (votes >= 0)
    return votes[np.arange(len(votes)), (backing + random.random(votes.shape) / 2).argmax(axis=1)]


# Gharawi, Alsubhi and Ramaswamy (2023), in dollars. They assumed the pairing of price and noise.
PUBLISHED_TIERS = tuple(
    Tier(f"{'expert' if percent <= 10 else 'non-expert'} {percent}%", price, percent / 100)
    for price, percent in [
        (0.01, 30),
        (0.02, 25),
        (0.03, 20),
        (0.18, 15),
        (0.2, 10),
        (0.4, 5),
        (0.8, 3),
    ]
)
