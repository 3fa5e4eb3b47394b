"""The names in a learner's checkpoint. They stay as they are when a class or a field is renamed."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from labelsieve.io import Part, StoredFormat
from labelsieve.online._kernels import (
    changes,
    committee,
    discriminant,
    forest,
    inputs,
    layer,
    memory,
    neighbours,
    networks,
    plain,
    recent,
    rules,
    slim,
    splitting,
    stacker,
    support,
    tree,
    trends,
)
from labelsieve.online._kernels.transition import Noise
from labelsieve.online._monitor import Event, Monitor
from labelsieve.online._questions import Doubt, Question

_VERSION = 2

# Each kind of learner, and for each of its stored settings the argument that takes it.
SETTINGS = {
    "AROW": {"r": "r", "seed": "seed"},
    "KernelSVM": {"budget": "budget", "gamma": "gamma", "seed": "seed"},
    "PassiveAggressive": {"form": "form", "C": "C", "seed": "seed"},
    "Perceptron": {"seed": "seed"},
    "PublishedRAD": {
        "form": "form",
        "classifier": "classifier",
        "budget": "budget",
        "seed": "seed",
    },
    "RAD": {
        "classifier": "classifier",
        "quality": "quality",
        "doubtful": "doubtful",
        "seed": "seed",
    },
    "RADActive": {"model": "model", "budget": "budget", "selection": "selection", "seed": "seed"},
    "RADSlim": {"seed": "seed"},
    "RADVoting": {"seed": "seed"},
    "SGD": {"loss": "loss", "rate": "rate", "adaptive": "adaptive", "seed": "seed"},
}
INNER_LEARNERS = ("model", "classifier")  # among those settings

_PARTS = {
    "Doubt": Part(Doubt, "posterior learned"),
    "Question": Part(Question, "row x label doubt"),
    "Event": Part(Event, "row cause named_at is_checked"),
    "Monitor": Part(Monitor, "events rows watch classes doubted_until expert_odds"),
    "Watch": Part(
        changes.Watch,
        "confidences all_confidences seen counts recent counted last_miss repeats odds "
        "strange_odds agreement found_at rest is_down stop",
    ),
}

# A model's arrays are stored under the keys that lead to them, such as `forest.nodes.left`.
_MODEL_PARTS = (
    Part(
        committee.Committee,
        "inputs trends memory forest neighbours discriminant networks shares succession votes "
        "stacker proba noise",
    ),
    Part(
        plain.Plain,
        "recipe inputs layer covariance support slim log_sharpness surprise proba noise",
    ),
    Part(
        inputs.Inputs,
        "raw z is_category is_usual inverse_spread settled spell token_hashes ones token_count "
        "rows spell_start spell_end",
    ),
    Part(inputs.Moments, "rows mean variance"),
    Part(trends.Trends, "extended last level lagged_product square gate"),
    Part(memory.Memory, "cells labels trust current is_category"),
    Part(forest.Forest, "nodes nursery leaves next_recent next_long grown", nursery="workspace"),
    Part(tree.Nodes, "column low high left shares size"),
    Part(tree.Workspace, "rows spare spans class_starts importance dice", dice="draws"),
    Part(splitting.Draws, "state fractions chosen"),
    Part(neighbours.Neighbours, "metric points posteriors position point found weights"),
    Part(neighbours.Metric, "columns weights caps used merits"),
    Part(
        discriminant.Discriminant,
        "scatter scatter_rows precision means pulled_means counts pulled residual replayed scores "
        "next_fit",
    ),
    Part(networks.Networks, "linear hidden activations output table cells cell_hashes"),
    Part(layer.Layer, "weights squares steps token_weights token_squares scores gradient"),
    Part(recent.Succession, "counts last"),
    Part(
        stacker.Stacker,
        "by_class terms counts_labels unmixing weights covariance first_weights first_variances "
        "gradient gain scores",
    ),
    Part(
        Noise,
        "likelihood evidence totals surge_odds surge of_label posterior unanswered rate classes "
        "next_fit trusted_rows",
    ),
    Part(rules.Covariance, "matrix pulled"),
    Part(support.Support, "points directions sizes closeness"),
    Part(slim.Slim, "shares usual unusual quick_weight slow_weight log_rate trail lead"),
)
_PART_OF = {part.kind: part for part in _MODEL_PARTS}


def checkpoint_format(job_parts: Mapping[str, Part] | None = None) -> StoredFormat:
    return StoredFormat("checkpoint", _VERSION, {**_PARTS, **(job_parts or {})})


def stored_arrays(model: Any, prefix: str = "") -> Iterator[tuple[str, NDArray[Any]]]:
    """Every array of a compiled model, with its name in a checkpoint."""
    for key, value in _PART_OF[type(model)].items(model):
        if isinstance(value, np.ndarray):
            yield prefix + key, value
        elif not isinstance(value, plain.Recipe):  # which the settings make again
            yield from stored_arrays(value, f"{prefix}{key}.")
