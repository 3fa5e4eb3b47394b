"""Any other estimator than the default, as a skops file within the model's.

skops names a class by its module. Ours are given the names of `_PARTS` instead, so that they can
move. Files of formats 1 and 2 have the same names, after a module that is ignored.
"""

import copy
import io
import json
import zipfile
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any

from labelsieve.detect.schema import COMMITTEE_PARTS
from labelsieve.errors import InputError
from labelsieve.features.attributes import Attributes
from labelsieve.io import Part
from labelsieve.models.c45_tree import Tree
from labelsieve.models.default_model import DefaultModel
from labelsieve.models.estimator_checks import check_arrays
from labelsieve.models.estimators import keeps_rows, objects_in
from labelsieve.models.schema import ESTIMATORS, Estimator

SCIKIT_LEARN = version("scikit-learn")

Node = dict[str, Any]

_OURS = "labelsieve"
_PARTS: dict[str, Part | Estimator] = {
    **COMMITTEE_PARTS,
    **ESTIMATORS,
    "Attributes": Part(
        Attributes, "inputs kinds numbers topics categories means deviations", wordy="text_encoder"
    ),
    "Tree": Part(Tree, "nodes thresholds counts shares"),
}
_NAMES = {part.path: name for name, part in _PARTS.items()}
# These hold data, and run no code.
_TRUSTED = (
    *("sklearn.tree._tree.Tree", "sklearn.utils._bunch.Bunch"),
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    *_NAMES,
)


def dumped(estimators: dict[str, Any], with_rows: bool) -> bytes:
    if not with_rows:
        _refuse_rows(estimators["estimator_"])
    estimators = copy.deepcopy(estimators)
    for part in objects_in(estimators):
        if name := _NAMES.get(f"{type(part).__module__}.{type(part).__name__}"):
            for attribute in vars(part).keys() - set(_PARTS[name].fields.values()):
                del vars(part)[attribute]
    return _rewritten(_skops().dumps(estimators), _as_stored)


def loaded(content: bytes, scikit_learn: str, trusted_types: Sequence[str]) -> dict[str, Any]:
    if '"sklearn.' in zipfile.Path(io.BytesIO(content), "schema.json").read_text("utf-8"):
        _check_scikit_learn(scikit_learn)
    content, trusted = _rewritten(content, _as_installed), [*trusted_types, *_TRUSTED]
    if unknown := _untrusted_types(content, trusted):
        raise InputError(
            f"The model's estimator holds types that could run code. If you trust its source, load "
            f"it in Python with trusted_types={unknown}."
        )
    estimators = dict(_skops().loads(content, trusted=trusted))
    for part in objects_in(estimators["estimator_"]):
        check_arrays(part)
    return estimators


def check_loadable(estimator: Any) -> None:
    """That `labelsieve predict`, which trusts no further types, could open it once it is saved."""
    _refuse_rows(estimator)
    if unknown := _untrusted_types(_skops().dumps(estimator), _TRUSTED):
        raise InputError(
            f"This model holds {', '.join(unknown)}, which a file could use to run code, so "
            "`labelsieve predict` would not open it. Choose another model, or save a "
            "RobustClassifier of it in Python and load that with trusted_types."
        )


def _refuse_rows(estimator: Any) -> None:
    for part in objects_in(estimator, lambda part: not getattr(part, "is_aggregated_", False)):
        if default := DefaultModel.within(vars(part)):
            default.refuse_rows()
        if keeps_rows(part) and any(name.endswith("_") for name in vars(part)):
            raise InputError(
                f"A fitted {type(part).__name__} holds its training rows, and so would the file. "
                'The models "knn" and "svm" hold only means of several rows. To save the rows all '
                "the same, call RobustClassifier.save(path, with_rows=True)."
            )


def _untrusted_types(content: bytes, trusted: Sequence[str]) -> list[str]:
    return sorted(set(_skops().get_untrusted_types(data=content)) - set(trusted))


def _rewritten(content: bytes, change: Callable[[Node], None]) -> bytes:
    """With each mention of our classes changed."""

    def changed(node: Node) -> Node:
        if str(node.get("__module__")).partition(".")[0] == _OURS:
            change(node)
        return node

    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            member = old.read(name)
            is_schema = name == "schema.json"
            new.writestr(
                name, json.dumps(json.loads(member, object_hook=changed)) if is_schema else member
            )
    return file.getvalue()


def _as_stored(node: Node) -> None:
    if (name := _NAMES.get("{__module__}.{__class__}".format_map(node))) is None:
        raise InputError(f"A model that holds {node['__class__']} cannot be saved.")
    node.update({"__module__": _OURS, "__class__": name})
    _rename_keys(node, {field: key for key, field in _PARTS[name].fields.items()})


def _as_installed(node: Node) -> None:
    part = _PARTS[node["__class__"]]
    node["__module__"], node["__class__"] = part.path.rsplit(".", 1)
    _rename_keys(node, part.fields)


def _rename_keys(node: Node, names: Mapping[str, str]) -> None:
    if node["__loader__"] == "ObjectNode":
        state = node["content"]
        state["content"] = {names.get(key, key): one for key, one in state["content"].items()}


def _check_scikit_learn(needed: str) -> None:
    if needed.split(".")[:2] != SCIKIT_LEARN.split(".")[:2]:
        raise InputError(
            f"The model wraps an estimator of scikit-learn {needed}, and {SCIKIT_LEARN} is "
            "installed. Install that version, or fit the model again."
        )


def _skops() -> Any:
    try:
        import skops.io
    except ImportError as error:
        raise InputError("A wrapped estimator is stored with skops: pip install skops") from error
    return skops.io
