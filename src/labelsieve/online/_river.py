"""Our learners as River estimators."""

from collections.abc import Hashable
from typing import Any

from labelsieve.online._learner import Learner, Row, unlearned
from labelsieve.online._voting import RADVoting

try:
    from river import base
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("as_river() needs River: pip install river") from error


class RiverClassifier(base.Classifier):
    """A labelsieve learner for River's pipelines, ensembles and evaluation. See `as_river`.

    Parameters
    ----------
    kind
        The learner's class.
    settings
        Its arguments.
    """

    def __init__(self, kind: type[Learner] = RADVoting, **settings: Any) -> None:
        self.kind, self.settings = kind, settings
        self.__dict__.update(settings)  # River clones a nested estimator by its attribute
        self.learner = kind(**unlearned(settings))

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Row, y: Hashable) -> None:
        self.learner.learn_one(x, y)

    def predict_proba_one(self, x: Row, **kwargs: Any) -> dict[Any, float]:
        return self.learner.predict_proba_one(x)

    def __str__(self) -> str:
        return self.kind.__name__
