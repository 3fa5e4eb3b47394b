"""Our learners as River estimators."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from labelsieve.online._settings import unlearned
from labelsieve.online.checkpoints import KINDS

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

    def __init__(self, kind: Any, **settings: Any) -> None:
        self.kind, self.settings = kind, settings
        self.__dict__.update(settings)  # River clones a nested estimator by its attribute
        self.learner = kind(**unlearned(settings))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("settings", ()):
            setattr(self.learner, name, value)
            self.settings[name] = value
        super().__setattr__(name, value)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        """For River's estimator checks."""
        yield {"kind": KINDS["RADVoting"]}

    @property
    def _multiclass(self) -> bool:
        return True

    def learn_one(self, x: Mapping[Any, Any], y: Hashable) -> None:
        self.learner.learn_one(x, y)

    def predict_proba_one(self, x: Mapping[Any, Any], **kwargs: Any) -> dict[Any, float]:
        proba: dict[Any, float] = self.learner.predict_proba_one(x)
        return proba

    def __str__(self) -> str:
        return str(self.kind.__name__)
