"""Find the wrong labels in your data, and learn a good model in spite of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelsieve.errors import InputError

if TYPE_CHECKING:
    from labelsieve import filters, metrics, noise, online
    from labelsieve.data import ReadOptions
    from labelsieve.models._batch_rad import BatchRAD
    from labelsieve.models._tuning import Tuned
    from labelsieve.models.c45 import C45
    from labelsieve.models.catalogue import named_model
    from labelsieve.models.cnn import CNN
    from labelsieve.models.robust import RobustClassifier
    from labelsieve.models.triples import best_triple
    from labelsieve.review.audit import Audit, audit
    from labelsieve.review.auditing import audit_file
    from labelsieve.review.cleaning import clean
    from labelsieve.review.session import Review
    from labelsieve.studies._complexity import complexity
    from labelsieve.studies._stress import stress
    from labelsieve.studies.planning._plan import plan
    from labelsieve.studies.planning._tiers import PUBLISHED_TIERS, Tier
    from labelsieve.web import write_report
    from labelsieve.web.server import serve_review
    from labelsieve.workflows._corrupting import corrupt_file
    from labelsieve.workflows._demo import demo
    from labelsieve.workflows._predicting import predict
    from labelsieve.workflows._studying import plan_file, stress_file
    from labelsieve.workflows._training import train
    from labelsieve.workflows.streaming._learning import learn
    from labelsieve.workflows.streaming.review import StreamReview

__version__ = "0.3.0"
__all__ = [
    "C45",
    "CNN",
    "PUBLISHED_TIERS",
    "Audit",
    "BatchRAD",
    "InputError",
    "ReadOptions",
    "Review",
    "RobustClassifier",
    "StreamReview",
    "Tier",
    "Tuned",
    "audit",
    "audit_file",
    "best_triple",
    "clean",
    "complexity",
    "corrupt_file",
    "demo",
    "filters",
    "learn",
    "metrics",
    "named_model",
    "noise",
    "online",
    "plan",
    "plan_file",
    "predict",
    "serve_review",
    "stress",
    "stress_file",
    "train",
    "write_report",
]

# Imported on first use, so that each command waits only for the libraries that it needs.
_HOMES = {
    "C45": "models.c45",
    "ReadOptions": "data",
    "Review": "review.session",
    "RobustClassifier": "models.robust",
    "StreamReview": "workflows.streaming.review",
    "Audit": "review.audit",
    "audit": "review.audit",
    "audit_file": "review.auditing",
    "clean": "review.cleaning",
    "BatchRAD": "models._batch_rad",
    "complexity": "studies._complexity",
    "corrupt_file": "workflows._corrupting",
    "named_model": "models.catalogue",
    "stress": "studies._stress",
    "stress_file": "workflows._studying",
    "plan": "studies.planning._plan",
    "plan_file": "workflows._studying",
    "Tier": "studies.planning._tiers",
    "PUBLISHED_TIERS": "studies.planning._tiers",
    "CNN": "models.cnn",
    "Tuned": "models._tuning",
    "best_triple": "models.triples",
    "demo": "workflows._demo",
    "learn": "workflows.streaming._learning",
    "predict": "workflows._predicting",
    "serve_review": "web.server",
    "train": "workflows._training",
    "write_report": "web",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"labelsieve.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"labelsieve.{name}")
    raise AttributeError(f"module 'labelsieve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
