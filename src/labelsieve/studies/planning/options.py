"""Every way to spend a sum, and what the curves promise for each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from labelsieve.studies.planning.measuring import CHECKED, Fit
from labelsieve.studies.planning.tiers import Tier


class Offer(NamedTuple):
    """A tier with a number of votes."""

    tier: Tier
    votes: int
    noise: float


@dataclass(frozen=True)
class Purchase:
    """Labels to buy, and the model to train on them.

    Attributes
    ----------
    items, votes, tier
        So many items each get so many labels from that `Tier`, and take the commonest.
    expert_items, expert_tier
        Then that many of them, the first in an audit's ranking, get one label from this tier.
    noise
        The share of wrong labels after the vote, before any such check.
    accuracy, low, high
        On the true classes of new rows, with a 90% interval.
    model, model_name
        Unfitted.
    """

    tier: Tier
    items: int
    votes: int
    expert_tier: Tier | None
    expert_items: int
    cost: float
    noise: float
    accuracy: float
    low: float
    high: float
    model_name: str
    model: Any

    def as_dict(self) -> dict[str, Any]:
        fields = {name: value for name, value in vars(self).items() if name != "model"}
        return fields | {
            "tier": self.tier.name,
            "expert_tier": self.expert_tier and self.expert_tier.name,
        }

    def __str__(self) -> str:
        labels = "one label" if self.votes == 1 else f"{self.votes} votes"
        check = f", have {self.expert_tier} check the {self.expert_items:,} most suspect"
        check = check if self.expert_items else ""
        return (
            f"Buy {labels} from {self.tier} on each of {self.items:,} items{check}, and train "
            f"{self.model_name}: that costs {money(self.cost)}, for about {self.accuracy:.1%} "
            f"accuracy ({self.low:.1%} to {self.high:.1%})."
        )


def money(amount: float) -> str:
    return f"{amount:,.2f}".removesuffix(".00") if amount >= 0.995 else f"{amount:.2g}"


class Option(NamedTuple):
    offer: Offer
    items: int
    expert: Offer | None
    expert_items: int
    fit: Fit
    cost: float
    equivalent_noise: float  # the noise that would do as much harm as what is left
    accuracy: float = 0.0


@dataclass(frozen=True)
class Market:
    offers: Sequence[Offer]
    fits: dict[str, list[Fit]]  # by kind of noise
    pool: int
    model_of: Callable[[str], Any]

    @property
    def dearest(self) -> float:
        """The most that any option costs."""
        most = max(offer.tier.price * offer.votes for offer in self.offers)
        return self.pool * (
            most + max(offer.tier.price for offer in self.offers) * (len(self.offers) > 1)
        )

    def options(self, budget: float) -> list[Option]:
        """Those that spend the budget, or label the whole pool."""
        found = []
        for kind, fits in self.fits.items():
            sizes = [
                size
                for offer in self.offers
                if offer.tier.kind == kind
                for size in self._sizes(offer, budget)
            ]
            for fit in fits if sizes else ():
                some = [_option(fit, *size) for size in sizes]
                accuracies = fit.curve.accuracy(
                    [o.items for o in some], [o.equivalent_noise for o in some]
                )
                found += [
                    o._replace(accuracy=a) for o, a in zip(some, accuracies.tolist(), strict=True)
                ]
        return found

    def purchase(self, option: Option) -> Purchase:
        offer, expert, name = option.offer, option.expert, option.fit.model
        low, high = option.fit.curve.interval(option.items, option.equivalent_noise)
        return Purchase(
            tier=offer.tier,
            items=option.items,
            votes=offer.votes,
            expert_tier=expert.tier if expert else None,
            expert_items=option.expert_items,
            cost=option.cost,
            noise=offer.noise,
            accuracy=option.accuracy,
            low=min(low, option.accuracy),
            high=max(high, option.accuracy),
            model_name=name,
            model=self.model_of(name),
        )

    def _sizes(self, offer: Offer, budget: float) -> Iterator[tuple[Offer, int, Offer | None, int]]:
        each, budget = offer.tier.price * offer.votes, budget * (1 + 1e-12)
        if items := min(self.pool, int(budget / each)):
            yield offer, items, None, 0
        for expert in experts_for(offer, self.offers):
            price, left = expert.tier.price, budget - self.pool * each
            shares = {times * offer.noise for times in CHECKED}
            for share in sorted(shares | {min(left / price / self.pool, 2 * offer.noise, 1)}):
                items = min(self.pool, int(budget / (each + share * price))) if share > 0 else 0
                if checked := int(share * items):
                    yield offer, items, expert, checked


def experts_for(offer: Offer, offers: Sequence[Offer]) -> list[Offer]:
    return [
        one
        for one in offers
        if one.votes == 1 and one.tier != offer.tier and one.noise < offer.noise / 2
    ]


def _option(fit: Fit, offer: Offer, items: int, expert: Offer | None, checked: int) -> Option:
    cost, equivalent_noise = items * offer.votes * offer.tier.price, offer.noise
    if expert is not None:
        places = [0, *CHECKED, max(1 / offer.noise, CHECKED[-1] + 1e-9)]
        won = np.interp(checked / items / offer.noise, places, [0, *fit.won_back, 1])
        cost, equivalent_noise = (
            cost + checked * expert.tier.price,
            equivalent_noise - won * (equivalent_noise - expert.noise),
        )
    return Option(offer, items, expert, checked, fit, round(cost, 9), float(equivalent_noise))
