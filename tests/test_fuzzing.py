"""Each parser of ours reads any text or explains it. `FUZZ=50` tries fifty times as much, anew."""

import datetime as dt
import json
import os
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from labelsieve import InputError, ReadOptions
from labelsieve.io import Dialect, Live, read_blocks, read_classes, read_table
from labelsieve.io.broker import Address
from labelsieve.io.rewriting import LabelledFile
from labelsieve.noise import corrupt
from labelsieve.review.exchange import read_replies
from labelsieve.studies.planning.prices import read_tiers

FUZZ = int(os.environ.get("FUZZ", 0))
fuzzed = settings(
    max_examples=80 * (FUZZ or 1),
    deadline=None,
    derandomize=not FUZZ,
    database=None,
    suppress_health_check=list(HealthCheck),
)
SIGNS = [*",;\t\"'\\\n\r {}[]:%?-+.01e#", "é", "²", "\0", "null", "1,5", "9" * 25, "01/02/2024"]
SAMPLES = {
    "csv": 'x,when,note,label\n1.5,2024-01-31 10:00,"a, b",u\n(2),5 Jan 24,$3,v\n,,c,u\n',
    "jsonl": '{"x": 1, "a": {"b": [1, 2]}, "label": "u"}\n{"x": "2", "c": ["d"], "label": "v"}\n',
    "json": '[{"x": 1, "a": {"b": [1]}, "label": "u"},\n{"x": null, "label": 2}]',
    "arff": "@relation r\n@attribute 'x y' real\n@attribute d date 'yyyy-MM'\n"
    "@attribute label {u,'v'}\n@data\n1,2024-01,u % why\n{0 2, 2 'v'}\n",
    "svm": "1 qid:1 1:0.5 3:1 # why\n-1 2:1e3\n",
}


@st.composite
def mutated(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        new = draw(st.lists(st.sampled_from([*SIGNS, text[start : start + 12]]), max_size=3))
        text = text[:start] + "".join(new) + text[start + draw(st.integers(0, 4)) :]
    return text


def written(folder, name, text):
    (folder / name).write_bytes(text.encode())
    return folder / name


def cells_of(path, **options):
    return read_table(path, ["label"], [], ReadOptions(**options), print).features["x"].to_list()


@pytest.mark.slow
@pytest.mark.parametrize("ending", SAMPLES)
@fuzzed
@given(data=st.data())
def test_a_damaged_table_is_read_and_rewritten_or_explained(tmp_path, ending, data):
    path = written(tmp_path, f"t.{ending}", data.draw(mutated(SAMPLES[ending])))
    try:
        table = read_table(path, ["label"], [], ReadOptions(), print)
        assert len(read_classes(table.roles["label"], "auto", print)) == table.height > 0
        file = LabelledFile.read(path, "label", "label", ReadOptions())
        assert len(file.cells) == table.height
        file.write(tmp_path / f"copy.{ending}", {0: table.height - 1})
    except InputError as error:
        assert "\0line" not in str(error)


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["csv", "jsonl"])
@fuzzed
@given(data=st.data())
def test_a_live_stream_sets_damage_aside(tmp_path, ending, data):
    head, _, body = SAMPLES[ending].partition("\n")
    path = written(tmp_path, f"t.{ending}", f"{head}\n{body}{data.draw(mutated(body))}")
    live = Live(Dialect(rows=1), print)
    assert sum(block.height for block in read_blocks(path, ["label"], live=live)) > 0


@fuzzed
@given(st.lists(st.text('ab,;"\n ', max_size=6).map("x{}x".format), min_size=1, max_size=6))
def test_text_survives_csv_and_json(tmp_path, cells):
    table = pl.DataFrame({"x": cells, "label": cells})
    for text in (table.write_csv(), "\n".join(map(json.dumps, table.to_dicts()))):
        assert cells_of(written(tmp_path, "t", text)) == cells


@fuzzed
@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=4),
    st.sampled_from([(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")]),
    st.sampled_from(["{}", "{} kg", "€{}", "{}%"]),
)
def test_numbers_are_read_as_they_were_meant(tmp_path, cents, marks, form):
    spelling = str.maketrans(dict(zip(",.", marks, strict=True)))
    rows = [form.format(f"{one / 100:,.2f}".translate(spelling)) + ";a\n" for one in cents]
    assert cells_of(written(tmp_path, "t", "x;label\n" + "".join(rows))) == [c / 100 for c in cents]


@pytest.mark.slow
@fuzzed
@given(
    st.lists(
        st.datetimes(dt.datetime(1970, 1, 1), dt.datetime(2068, 1, 1)), min_size=1, max_size=4
    ),
    st.sampled_from(["%Y-%m-%dT%H:%M", "%d/%m/%y %H:%M", "%b %d, %Y %I:%M %p", "%d.%m.%Y %H:%M"]),
)
def test_dates_are_read_as_they_were_meant(tmp_path, moments, form):
    text = "x;label\n" + "".join(f"{one:{form}};a\n" for one in moments)
    meant = [one.replace(second=0, microsecond=0) for one in moments]
    assert cells_of(written(tmp_path, "t", text), dates="day-first") == meant


@fuzzed
@given(mutated("tier,price,noise,kind,shared\ncrowd,$0.01,30%,confusable,5%\nexpert,0.8,0,,\n"))
def test_a_price_list_gives_sound_tiers_or_is_explained(tmp_path, text):
    with suppress(InputError):
        for tier in read_tiers(written(tmp_path, "t.csv", text), ReadOptions()):
            assert tier.price > 0 and 0 <= tier.shared <= tier.noise < 1


REPLIES = {
    "csv": "review_code,answer\n1,u\n2,none of these\n",
    "json": '[{"data": {"review_code": "1"}, "annotations": [{"result": [{"from_name": "label",'
    '"value": {"choices": ["v"]}}]}]}, {"review_code": "2", "label": "u"}]',
}


@pytest.mark.parametrize("ending", REPLIES)
@fuzzed
@given(data=st.data())
def test_replies_give_known_answers_or_are_explained(tmp_path, ending, data):
    path = written(tmp_path, f"t.{ending}", data.draw(mutated(REPLIES[ending])))
    with suppress(InputError):
        replies = read_replies(path, "utf-8", ["u", "v"], hash)
        assert set().union(*replies.values()) <= set(range(-3, 2))


@fuzzed
@given(mutated("even:0.1..0.4,nar,burst=0.6@5+5") | mutated("gaussian:10%,sigma=1,columns=x,exact"))
def test_noise_is_planted_or_explained(text):
    with suppress(InputError):
        noisy = corrupt(pl.DataFrame({"x": [0.5, 1.5, 2.5] * 4}), [0, 1] * 6, text)
        assert set(noisy.y) <= {0, 1} and noisy.X["x"].is_finite().all()


@fuzzed
@given(mutated("@127.0.0.1:6379/in?db=2"))
def test_an_address_never_shows_its_password(rest):
    try:
        shown = str(Address.of(f"redis://:hunter2{rest}"))
    except InputError as error:
        shown = str(error)
    assert "hunter2" not in shown
