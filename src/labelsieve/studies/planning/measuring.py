"""The runs that a plan needs, and the curves through them.

All models run on two folds and two sizes. Only those that could still win get the rest.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import joblib
import numpy as np
from numpy.typing import NDArray

from labelsieve.models.triples import best_triple, vote_of
from labelsieve.studies.planning.curves import Cell, Curve, signal
from labelsieve.studies.planning.pilot import Labelling, Pilot, PilotSetting, pilot_runs
from labelsieve.studies.running import Measures, Runner, Task
from labelsieve.studies.study import fingerprint_of
from labelsieve.studies.table_runs import FOLDS, held_out

# These are judgements. docs/benchmarks.md measures the choices and the time they give.
CHECKED = (1 / 3, 1.0)  # the rows that an expert sees, over the wrong labels among all rows

_SHARES = (1.0, 0.5, 0.25, 0.125, 0.0625)  # halving, so that together they cost under two fits
_FEWEST_ROWS_A_CLASS, _FEWEST_ROWS = 6, 30  # fewer would be too early on the curve to extrapolate
# The first round's folds, and how many models go on from it if they are this close to the best.
# More would miss a winner less often, and each finalist takes every further run.
_FIRST_FOLDS, _MOST_FINALISTS, _CLOSE = 2, 3, 0.02
_CHECKING_DOUBT = 0.2  # of the share of the loss that checking wins back, before it is measured
_LEAST_WORTH = 0.2  # of an error that an audit finds, to a model that already ignores those
_USUAL = "robust"  # another model must beat it by more than the pilot's luck

Place = tuple[Labelling, float, int]  # with the share of the rows, and the fold


@dataclass(frozen=True)
class Fit:
    """A model under one kind of noise."""

    model: str
    curve: Curve
    won_back: NDArray[np.float64]  # of the loss to noise, for each of `CHECKED`


class Trials:
    def __init__(self, pilot: Pilot, models: dict[str, Any], runner: Runner, seed: int) -> None:
        self._pilot, self._models, self._runner, self._seed = pilot, models, runner, seed
        study = pilot.study
        self._folds, self._classes = held_out(study, FOLDS, seed), len(study.classes)
        fewest = max(_FEWEST_ROWS, _FEWEST_ROWS_A_CLASS * self._classes)
        self._shares = [s for i, s in enumerate(_SHARES) if i < 3 or 0.8 * s * len(study) >= fewest]
        self._own = Labelling("own", pilot.noise)
        self._done: dict[tuple[Place, str], Measures] = {}
        crowd = pilot.crowd and pilot.crowd.votes
        self._data = joblib.hash((study.fingerprint(), pilot.noise, crowd)) if runner.cache else ""

    def fits(
        self, noise_levels: dict[str, list[Labelling]], checks: bool, reach: float
    ) -> dict[str, list[Fit]]:
        """For each kind of noise, from its labellings, noisiest last. `reach` is the most items."""
        noise_levels = {kind: [self._own, *some] for kind, some in noise_levels.items()}
        ends = {some[i] for some in noise_levels.values() for i in (0, -1)}
        finalists = (
            self._finalists(sorted(ends), reach) if len(self._models) > 1 else [*self._models]
        )
        every = sorted({labelling for some in noise_levels.values() for labelling in some})
        places: list[Place] = list(product(every, self._shares, range(FOLDS)))
        for *_, worst in noise_levels.values() if checks else ():
            places += product(self._checkings(worst), [1.0], range(FOLDS))
        self._run(places, [part for name in finalists for part in self._members(name)])
        return {
            kind: [
                Fit(name, self._curve(name, some), self._won_back(name, some[-1], checks))
                for name in finalists
            ]
            for kind, some in noise_levels.items()
        }

    def _finalists(self, labellings: list[Labelling], reach: float) -> list[str]:
        folds, smaller = range(_FIRST_FOLDS), self._shares[2]
        self._run(list(product(labellings, (1.0, smaller), folds)), list(self._models))
        names, first = list(self._models), list(product(labellings, [1.0], folds))
        if len(voters := [name for name in names if "+" not in name]) >= 3:
            guesses = {
                n: np.concatenate([self._predicted(place, n) for place in first]) for n in voters
            }
            truth = np.concatenate(
                [self._pilot.study.truth[self._folds[fold]] for *_, fold in first]
            )
            names.append(best_triple(guesses, truth)[0])
        # A model that is still improving fast may overtake, so each is carried half the way.
        stretch = np.clip(np.log(reach / len(self._pilot.study)) / np.log(1 / smaller) / 2, 0, 1)
        behind = np.zeros((len(labellings), len(names)))
        for (i, labelling), (j, name) in product(enumerate(labellings), enumerate(names)):
            large, small = (
                self._errors(labelling, s, name, folds).mean() + 1e-3 for s in (1.0, smaller)
            )
            behind[i, j] = large * min(1, large / small) ** stretch
        # The triple was picked on these very rows, and costs three fits.
        behind[:, len(self._models) :] += _CLOSE / 2
        behind -= behind.min(axis=1, keepdims=True)
        ranked = np.lexsort((behind.mean(axis=0), behind.min(axis=0)))[:_MOST_FINALISTS]
        close = [names[j] for j in ranked if behind[:, j].min() <= _CLOSE]
        return list(dict.fromkeys([_USUAL] * (_USUAL in names) + close))[:_MOST_FINALISTS]

    def _members(self, name: str) -> list[str]:
        return [name] if name in self._models else name.split("+")

    def _checkings(self, labelling: Labelling) -> list[Labelling]:
        excess = labelling.noise - self._pilot.noise
        return [
            labelling._replace(checked=times * labelling.noise) for times in CHECKED if excess > 0
        ]

    def _run(self, places: list[Place], names: list[str]) -> None:
        tasks: list[Task] = []
        keyed: dict[tuple[Place, str], str] = {}
        fingerprints = {name: fingerprint_of(self._models[name]) for name in names}
        for place in places:
            labelling, share, fold = place
            setting = PilotSetting(self._folds[fold], share, labelling, 1000 * self._seed + fold)
            key = joblib.hash((self._data, tuple(setting)[1:]))
            keys = {
                name: f"{key} {fingerprints[name]}"
                for name in names
                if (place, name) not in self._done
            }
            tasks.append(
                Task(setting, {one: (name, self._models[name]) for name, one in keys.items()})
            )
            keyed |= {(place, name): one for name, one in keys.items()}
        found = self._runner.run(
            pilot_runs, self._pilot, sorted(tasks, key=lambda t: -t.setting.share)
        )
        self._done |= {run: found[key] for run, key in keyed.items()}

    def _predicted(self, place: Place, name: str) -> NDArray[np.intp]:
        votes = [np.array(self._done[place, member]["predicted"]) for member in self._members(name)]
        return votes[0] if len(votes) == 1 else vote_of(*votes)

    def _errors(
        self, labelling: Labelling, share: float, name: str, folds: range = range(FOLDS)
    ) -> Any:
        truth = self._pilot.study.truth
        return np.array(
            [
                np.mean(self._predicted((labelling, share, f), name) != truth[self._folds[f]])
                for f in folds
            ]
        )

    def _curve(self, name: str, labellings: list[Labelling]) -> Curve:
        pilot, places = self._pilot, list(product(labellings, self._shares))
        errors = pilot.true_error(np.array([self._errors(*place, name) for place in places]))
        # A fold that is hard is hard at every size, which says nothing against the curve's shape.
        variances = (errors - errors.mean(axis=0)).var(axis=1, ddof=1) / FOLDS
        rows = len(pilot.study) * (1 - 1 / FOLDS)
        cells = [
            Cell(share * rows, labelling.noise, max(error, 0), (variance + variances.mean()) / 2)
            for (labelling, share), error, variance in zip(
                places, errors.mean(1), variances, strict=True
            )
        ]
        observed = np.clip(self._errors(self._own, 1.0, name).mean(), 0.01, 0.99)
        true = np.clip(pilot.true_error(observed), 0.01, 0.99)
        widening = np.sqrt(observed * (1 - observed) / (true * (1 - true))) / signal(
            pilot.noise, self._classes
        )
        sampling = widening / np.sqrt(4 * len(pilot.study))
        is_even = all(labelling.kind in ("own", "even") for labelling in labellings)
        return Curve.of(
            cells, self._classes, sampling, is_even, self._selection_bias(name, labellings[-1])
        )

    def _selection_bias(self, name: str, labelling: Labelling) -> float:
        """The standard error of a model's lead over the usual one."""
        if _USUAL not in self._models:
            return 0.0
        differing = 0
        for fold, rows in enumerate(self._folds):
            own, usual = (self._predicted((labelling, 1.0, fold), one) for one in (name, _USUAL))
            truth = self._pilot.study.truth[rows]
            differing += np.sum((own == truth) != (usual == truth))
        return float(np.sqrt(differing) / len(self._pilot.study))

    def _won_back(self, name: str, worst: Labelling, checks: bool) -> NDArray[np.float64]:
        """Measured, and drawn toward the share of the errors that the expert finds."""
        checkings = self._checkings(worst) if checks else []
        if not checkings:
            return np.array(CHECKED) / 2
        noisy, shares = self._errors(worst, 1.0, name), []
        loss = max(np.mean(noisy - self._errors(self._own, 1.0, name)), 1e-4)
        for labelling in checkings:
            gains, member = noisy - self._errors(labelling, 1.0, name), self._members(name)[0]
            found = np.mean(
                [self._done[(labelling, 1.0, f), member]["found"] for f in range(FOLDS)]
            )
            doubt = (gains.var(ddof=1) + 1e-5) / FOLDS / loss**2
            trust = _CHECKING_DOUBT**2 / (_CHECKING_DOUBT**2 + doubt)
            worth = min(_LEAST_WORTH + loss / worst.noise, 1)
            shares.append(trust * gains.mean() / loss + (1 - trust) * worth * found)
        return np.maximum.accumulate(np.clip(shares, 0, 1))
