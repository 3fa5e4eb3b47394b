"""Near-duplicates and outliers, in an audit's outputs."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from tables_for_tests import blobs, run

import labelsieve as ls

ODD_COLUMNS = ["duplicate_group", "outlier_score", "outlier"]


def spoilt():
    """Row 300 copies row 0 with another label, 301 nearly copies row 1, and 302 is of no class."""
    X, truth = blobs(300)
    X = np.vstack([X, X[0], X[1] + 1e-4, [[20, -20, 20, -20, 20]]])
    return X, np.r_[truth, (truth[0] + 1) % 3, truth[1], 0]


@pytest.fixture(scope="module")
def found():
    return ls.audit(*spoilt())


def test_the_audit_names_groups_and_outliers(found):
    assert found.duplicate_group[[0, 300, 1, 301, 2]].tolist() == [0, 0, 1, 1, -1]
    assert found.outlier[302] and found.outlier_score.argmax() == 302
    table = found.table()
    assert table.columns[5:] == ["kind", *ODD_COLUMNS]
    assert table["duplicate_group"][:3].to_list() == [0, 1, None]


def test_the_evidence_starts_with_a_rows_copies(found):
    evidence = found.evidence([300, 0, 5])
    assert evidence["row"].to_list() == [300] * 5 + [0] * 5 + [5] * 5
    assert evidence["near_row"][[0, 5]].to_list() == [0, 300]
    assert not evidence.is_duplicated().any()


def test_every_output_has_them_and_labels_stay_text(tmp_path):
    X, labels = spoilt()
    table = pl.DataFrame(X).with_columns(label="<hr>" + pl.Series(labels).cast(pl.String))
    table.write_csv(tmp_path / "t.csv")
    printed = run("audit", tmp_path / "t.csv", "--label", "label", "--out", tmp_path).stderr
    counts = json.loads((tmp_path / "summary.json").read_bytes())["oddities"]
    ranked = pl.read_csv(tmp_path / "ranked.csv")
    assert counts == {
        "duplicate_groups": 2,
        "duplicate_rows": ranked["duplicate_group"].count(),
        "disagreeing_groups": 1,
        "outliers": ranked["outlier"].sum(),
    }
    assert "4 rows in 2 groups" in printed and "Outliers" in printed
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    groups, outliers = page.split('id="duplicates"')[1].split('id="outliers"')
    assert groups.index("row 300") < groups.index("row 301") and "row 302" in outliers
    assert "<hr>" not in page


def test_an_audit_without_features_leaves_the_columns_blank():
    truth = blobs(100)[1]
    found = ls.audit(y=truth, proba=0.7 * np.eye(3)[truth] + 0.1)
    assert found.table()["outlier_score"].count() == 0 and found.summary().oddities is None


def test_a_folder_of_an_earlier_release_gets_them(tmp_path):
    shutil.copytree(Path(__file__).parent / "stored" / "review-3", tmp_path / "old")
    loaded = ls.Audit.load(tmp_path / "old" / "out")
    assert np.isfinite(loaded.outlier_score).any() and loaded.table().columns[-3:] == ODD_COLUMNS
