"""Find the wrong labels in your data, and learn a good model in spite of them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelsieve.errors import InputError

if TYPE_CHECKING:
    from labelsieve import filters, metrics, noise, online
    from labelsieve.evaluation.evaluating import evaluate, evaluate_file
    from labelsieve.evaluation.evaluation import Evaluation
    from labelsieve.evaluation.review import EvaluationReview
    from labelsieve.io import ReadOptions
    from labelsieve.models.batch_rad import BatchRAD
    from labelsieve.models.c45 import C45
    from labelsieve.models.catalogue import named_model
    from labelsieve.models.cnn import CNN
    from labelsieve.models.robust import RobustClassifier
    from labelsieve.models.triples import best_triple
    from labelsieve.models.tuning import Tuned
    from labelsieve.noise.files import corrupt_file
    from labelsieve.online.learning.learn import learn
    from labelsieve.online.learning.review import StreamReview
    from labelsieve.reports.pages import write_report
    from labelsieve.review.audit import Audit
    from labelsieve.review.auditing import audit, audit_file
    from labelsieve.review.cleaning import clean
    from labelsieve.review.page import serve_review
    from labelsieve.review.session import Review
    from labelsieve.studies.complexity import complexity
    from labelsieve.studies.demo import demo
    from labelsieve.studies.files import plan_file, stress_file
    from labelsieve.studies.planning.plan import plan
    from labelsieve.studies.planning.tiers import PUBLISHED_TIERS, Tier
    from labelsieve.studies.stress import stress
    from labelsieve.training.predict import predict
    from labelsieve.training.train import train

__version__ = "0.5.0"
__all__ = [
    "C45",
    "CNN",
    "PUBLISHED_TIERS",
    "Audit",
    "BatchRAD",
    "Evaluation",
    "EvaluationReview",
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
    "evaluate",
    "evaluate_file",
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
    "ReadOptions": "io",
    "Review": "review.session",
    "RobustClassifier": "models.robust",
    "StreamReview": "online.learning.review",
    "Audit": "review.audit",
    "audit": "review.auditing",
    "audit_file": "review.auditing",
    "Evaluation": "evaluation.evaluation",
    "EvaluationReview": "evaluation.review",
    "evaluate": "evaluation.evaluating",
    "evaluate_file": "evaluation.evaluating",
    "clean": "review.cleaning",
    "BatchRAD": "models.batch_rad",
    "complexity": "studies.complexity",
    "corrupt_file": "noise.files",
    "named_model": "models.catalogue",
    "stress": "studies.stress",
    "stress_file": "studies.files",
    "plan": "studies.planning.plan",
    "plan_file": "studies.files",
    "Tier": "studies.planning.tiers",
    "PUBLISHED_TIERS": "studies.planning.tiers",
    "CNN": "models.cnn",
    "Tuned": "models.tuning",
    "best_triple": "models.triples",
    "demo": "studies.demo",
    "learn": "online.learning.learn",
    "predict": "training.predict",
    "serve_review": "review.page",
    "train": "training.train",
    "write_report": "reports.pages",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"labelsieve.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"labelsieve.{name}")
    raise AttributeError(f"module 'labelsieve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
