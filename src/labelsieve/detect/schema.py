"""The names and keys under which the detector's parts are stored, in models and in audits."""

from labelsieve.detect.annotations import Annotations
from labelsieve.detect.changes import Reference
from labelsieve.detect.committee import Committee
from labelsieve.detect.consensus import Votes
from labelsieve.detect.detector import Detector, Grouping, KeptCommittee
from labelsieve.detect.findings import Findings
from labelsieve.detect.members.bins import Bins
from labelsieve.detect.members.densities import Densities
from labelsieve.detect.members.forest import Forest
from labelsieve.detect.members.linear import Linear
from labelsieve.detect.members.space import Layout, Space
from labelsieve.detect.members.trees import Nodes
from labelsieve.detect.oddities import Oddities
from labelsieve.detect.stacking import Stacker
from labelsieve.detect.verdicts import Verdicts
from labelsieve.features.embedding import Embedding
from labelsieve.features.encoder import Features, Levels, Scale, TableEncoder, Vocabulary
from labelsieve.features.preparing import Prepared, Preparer
from labelsieve.features.terms import Terms
from labelsieve.io import Part, Targets

COMMITTEE_PARTS = {
    "Preparer": Part(Preparer, "inputs kinds embeddings encoder"),
    "Embedding": Part(Embedding, "model fingerprint column"),
    "TableEncoder": Part(TableEncoder, "scales categories vocabularies"),
    "Scale": Part(Scale, "name aspect middle spread mean deviation"),
    "Levels": Part(Levels, "name levels is_hashed are_codes"),
    "Vocabulary": Part(Vocabulary, "name kind parts"),
    "Terms": Part(Terms, "kept weights"),
    "Committee": Part(
        Committee,
        "layout space bins points targets forest densities linear bayes kriged holds_rows",
        blend="stacker",
    ),
    "Layout": Part(Layout, "levels gappy topics"),
    "Space": Part(Space, "sizes centre axes", evening="axis_scales"),
    "Bins": Part(Bins, "levels cuts"),
    "Forest": Part(Forest, "starts nodes places values"),
    "Nodes": Part(Nodes, "child feature low high"),
    "Densities": Part(Densities, "whitening centres offsets"),
    "Linear": Part(Linear, "weights"),
    "Blend": Part(Stacker, "weights biases matrix blur", dropped="is_undecided"),
}
FINDINGS_PARTS = COMMITTEE_PARTS | {
    "Findings": Part(
        Findings,
        "classes verdicts notes detector annotations filter trusted_classes oddities reference",
    ),
    "Oddities": Part(Oddities, "groups outlier_scores is_outlier"),
    "Reference": Part(Reference, "name sizes answers repeated outlier_share"),
    "Verdicts": Part(
        Verdicts,
        "given proba posterior p_wrong flagged suggested kind copies unassessed_classes "
        "is_predictable chosen floors spares_classes",
        dropped="is_undecided",
    ),
    "Detector": Part(
        Detector,
        "prepared grouping points neighbours scores axis_scales telling kept",
        dropped="bins",
    ),
    "KeptCommittee": Part(KeptCommittee, "committee rows classes units"),
    "Prepared": Part(Prepared, "preparer features columns left_out clocks"),
    "Features": Part(Features, "numbers codes terms"),
    "Grouping": Part(Grouping, "copies groups times"),
    "Annotations": Part(Annotations, "targets votes names notes proba"),
    "Targets": Part(Targets, "classes given"),
    "Votes": Part(Votes, "rows annotators labels shape"),
}
