"""The names and keys under which the detector's parts are stored, in models and in audits."""

from labelsieve.data import Part, Targets, tabular
from labelsieve.detect.annotations import Annotations
from labelsieve.detect.detector import Detector, Grouping
from labelsieve.detect.findings import Findings
from labelsieve.models._bins import Bins
from labelsieve.models._committee import Committee
from labelsieve.models._densities import Densities
from labelsieve.models._forest import Forest
from labelsieve.models._linear import Linear
from labelsieve.models._trees import Nodes
from labelsieve.models._verdicts import Verdicts
from labelsieve.models._views import Layout, Space
from labelsieve.noise.blending import Blend
from labelsieve.noise.votes import Votes

COMMITTEE_PARTS = {
    "Preparer": Part(tabular.Preparer, "inputs kinds embeddings encoder"),
    "Embedding": Part(tabular.Embedding, "model fingerprint column"),
    "TableEncoder": Part(tabular.TableEncoder, "scales categories vocabularies"),
    "Scale": Part(tabular.Scale, "name aspect middle spread mean deviation"),
    "Levels": Part(tabular.Levels, "name levels is_hashed are_codes"),
    "Vocabulary": Part(tabular.Vocabulary, "name kind parts"),
    "Terms": Part(tabular.Terms, "kept weights"),
    "Committee": Part(
        Committee,
        "layout space bins points targets forest densities linear bayes blend kriged holds_rows",
    ),
    "Layout": Part(Layout, "levels gappy topics"),
    "Space": Part(Space, "sizes centre axes evening"),
    "Bins": Part(Bins, "levels cuts"),
    "Forest": Part(Forest, "starts nodes places values"),
    "Nodes": Part(Nodes, "child feature low high"),
    "Densities": Part(Densities, "whitening centres offsets"),
    "Linear": Part(Linear, "weights"),
    "Blend": Part(Blend, "weights biases matrix is_undecided blur"),
}
FINDINGS_PARTS = COMMITTEE_PARTS | {
    "Findings": Part(Findings, "classes verdicts notes detector annotations filter"),
    "Verdicts": Part(
        Verdicts,
        "given proba posterior p_wrong flagged suggested kind copies unassessed_classes "
        "is_predictable is_undecided chosen",
    ),
    "Detector": Part(
        Detector, "prepared grouping points neighbours scores bins axis_scales telling"
    ),
    "Prepared": Part(tabular.Prepared, "preparer features columns left_out clocks"),
    "Features": Part(tabular.Features, "numbers codes terms"),
    "Grouping": Part(Grouping, "copies groups times"),
    "Annotations": Part(Annotations, "targets votes names notes proba"),
    "Targets": Part(Targets, "classes given"),
    "Votes": Part(Votes, "rows annotators labels shape"),
}
