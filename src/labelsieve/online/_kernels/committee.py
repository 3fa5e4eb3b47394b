"""`RADVoting`'s model: sixteen members, the vote, and the transition matrix."""

from typing import NamedTuple

import numpy as np

from labelsieve.compiled import Entry, Floats, Pinned, unpin, zeros
from labelsieve.compiled.maths import copy
from labelsieve.features.stream_encoder import Rows
from labelsieve.online._kernels import discriminant, forest, neighbours, networks, recent, stacker
from labelsieve.online._kernels.calls import (
    AMEND,
    PREDICT,
    SKIP,
    STOP,
    Answers,
    Supervision,
    first_row,
    settle_label,
)
from labelsieve.online._kernels.inputs import Inputs, learn_scale, new_inputs, read_row, row_tokens
from labelsieve.online._kernels.memory import Memory, new_memory, read_current, relabel, remember
from labelsieve.online._kernels.transition import Noise, new_noise, refit_noise
from labelsieve.online._kernels.trends import Trends, learn_trends, new_trends, read_trends

# Each member's relative weight at the start, and whether it counts given labels.
_MEMBERS = {
    "recent forest": (1.1, True),
    "long forest": (0.5, True),
    "cleaned forest": (1.2, False),
    "near labels": (1.4, True),
    "wider labels": (1.5, True),
    "fresh labels": (0.6, True),
    "fresh posteriors": (1.1, False),
    "slow discriminant": (2.7, False),
    "quick discriminant": (3.5, False),
    "centroids": (3.0, False),
    "linear": (1.3, False),
    "network": (0.7, False),
    "table": (0.9, False),
    "quick shares": (1.3, False),
    "slow shares": (0.4, False),
    "succession": (0.9, False),
}
_NEIGHBOURS, _DISCRIMINANTS, _NETWORKS, _SHARES, _SUCCESSION = (
    list(_MEMBERS).index(first)
    for first in ("near labels", "slow discriminant", "linear", "quick shares", "succession")
)


class Committee(NamedTuple):
    inputs: Inputs
    trends: Trends
    memory: Memory
    forest: forest.Forest
    neighbours: neighbours.Neighbours
    discriminant: discriminant.Discriminant
    networks: networks.Networks
    shares: Floats
    succession: recent.Succession
    votes: Floats  # [member, class]
    stacker: stacker.Stacker
    proba: Floats
    noise: Noise


def new_committee(features: int, classes: int, seed: int) -> Committee:
    random = np.random.default_rng(seed)
    return Committee(
        new_inputs(features),
        new_trends(features),
        new_memory(features),
        forest.new_forest(features, classes, random),
        neighbours.new_neighbours(features, classes),
        discriminant.new_discriminant(features, classes),
        networks.new_networks(features, classes, random),
        recent.new_shares(classes),
        recent.new_succession(classes),
        zeros(stacker.MEMBERS, classes),
        stacker.new_stacker(classes, *zip(*_MEMBERS.values(), strict=True)),
        zeros(classes),
        new_noise(classes),
    )


@Entry
def advance(
    state: Pinned, rows: Rows, supervision: Supervision, out: Answers, classes: int, steps: int
) -> None:
    # One flat function: each further level of calls would add seconds of compiling.
    model: Committee = unpin(state)
    inputs, trends, memory, noise = model.inputs, model.trends, model.memory, model.noise
    trees, near, nets, votes = model.forest, model.neighbours, model.networks, model.votes
    z, posterior, width = inputs.z, noise.posterior, rows.values.shape[1]
    network_votes = votes[_NETWORKS:_SHARES]
    for i in range(first_row(supervision, steps), len(rows.values)):
        row = inputs.rows[0]
        if steps & PREDICT:
            read_row(inputs, rows.values[i])
        tokens = row_tokens(inputs, rows, i)

        if steps & PREDICT:
            if refit_noise(noise, classes):
                stacker.refit_unmixing(model.stacker, noise.likelihood, classes)
            read_trends(trends, z)
            read_current(memory, inputs, trends)
            forest.vote_forests(trees.nodes, trees.leaves, memory.current, votes[:_NEIGHBOURS])
            neighbours.vote_neighbours(near, memory, inputs, votes[_NEIGHBOURS:_DISCRIMINANTS])
            discriminant.vote_discriminant(
                model.discriminant, z, width, classes, votes[_DISCRIMINANTS:_NETWORKS]
            )
            networks.vote_networks(
                nets, inputs, trends.extended, width, tokens, classes, network_votes
            )
            for speed in range(len(model.shares)):
                copy(model.shares[speed], votes[_SHARES + speed])
            recent.vote_succession(model.succession, classes, votes[_SUCCESSION])
            stacker.combine(model.stacker, votes, classes, model.proba)

        label, is_answered = settle_label(
            noise, model.proba, supervision, out, i, row, classes, steps
        )
        if label == STOP:
            return
        if label == SKIP:
            continue

        networks.learn_networks(
            nets, inputs, trends.extended, width, tokens, noise, label, network_votes
        )
        if steps & AMEND:
            relabel(memory, supervision.query[0].learned, row, label)
            neighbours.revise_neighbour(near, supervision.query[0].learned, row, posterior)
            continue
        # An answer teaches twice: what the vote missed, and what the vote and the label missed.
        for again in range(1 + is_answered):
            belief = noise.unanswered if again else model.proba
            stacker.learn_weights(model.stacker, belief, posterior, classes, row)
        trust = posterior[label]
        recent.learn_shares(model.shares, label, posterior)
        recent.learn_succession(model.succession, classes, row, posterior)
        remember(memory, row, label, trust)
        forest.learn_forests(trees, memory, trends.gate, row, label, posterior)
        neighbours.learn_neighbours(near, row, posterior)
        discriminant.learn_discriminant(model.discriminant, z, width, classes, row, label, trust)
        learn_trends(trends, z, row)
        if learn_scale(inputs):
            discriminant.relearn_discriminant(model.discriminant, memory, inputs, width, classes)
            importance = trees.workspace.importance
            neighbours.refit_metric(near, memory, inputs, importance, trends.gate, width)
    supervision.query[0].row = len(rows.values)
