"""The learners that `--method` names."""

from collections.abc import Callable
from functools import partial

from labelsieve.errors import InputError
from labelsieve.online._learner import Learner
from labelsieve.online._plain import AROW, SGD, KernelSVM, PassiveAggressive, Perceptron, RADSlim
from labelsieve.online._published import PublishedRAD
from labelsieve.online._rad import RAD
from labelsieve.online._voting import RADVoting

METHODS: dict[str, Callable[..., Learner]] = {
    "voting": RADVoting,
    "rad": RAD,
    "slim": RADSlim,
    "perceptron": Perceptron,
    **{form: partial(PassiveAggressive, form) for form in ("pa", "pa1", "pa2")},
    "sgd": SGD,
    **{f"sgd-{loss}": partial(SGD, loss) for loss in ("huber", "tukey", "gce", "symmetric")},
    "arow": AROW,
    "svm": KernelSVM,
    **{f"published-{form}": partial(PublishedRAD, form) for form in ("rad", "voting", "slim")},
}


def is_method(method: str) -> bool:
    name = method.lower().removeprefix("rad-")
    is_shielded = name != method.lower()
    return name in METHODS and not (is_shielded and name.startswith(("rad", "voting", "published")))


def learner_named(method: str, seed: int) -> Learner:
    """`rad-NAME` puts RAD in front of the learner NAME."""
    name = method.lower().removeprefix("rad-")
    if not is_method(method):
        raise InputError(
            f"There is no method {method!r}. Choose from {', '.join(METHODS)}, "
            "or rad- before a plain learner, as in rad-arow."
        )
    learner = METHODS[name](seed=seed)
    return learner if name == method.lower() else RAD(learner, seed=seed)
