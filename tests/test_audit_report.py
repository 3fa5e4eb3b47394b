"""The audit's page, in Chromium."""

import json

import polars as pl
import pytest
from tables_for_tests import blobs, noisy, run, tickets

import labelsieve as ls


@pytest.fixture
def opened(browser):
    """Opens a file offline, and checks that it asks for nothing else and raises no complaint."""
    page, asked, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))

    def open_file(path):
        page.goto(path.as_uri())
        assert [url for url in asked if not url.startswith("data:")] == [path.as_uri()]
        assert not complaints
        for width in (1280, 360):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        return page

    yield open_file
    page.close()


def test_the_finding_comes_first_and_cells_stay_text(opened, tmp_path):
    markup = '<script>alert(1)</script><img src="x.png">'
    table = tickets()[0].with_columns(pl.col("note") + markup, pl.col("label") + '"><hr>')
    table.write_csv(tmp_path / "t.csv")
    run("audit", tmp_path / "t.csv", "--label", "label", "--out", tmp_path)
    ranked = pl.read_csv(tmp_path / "ranked.csv", schema_overrides={"ticket": pl.String})
    page = opened(tmp_path / "report.html")
    floor = json.loads((tmp_path / "summary.json").read_bytes())["errors_revealed"]
    assert page.inner_text("h1").startswith(f"At least {floor:.0f} of 400 labels")
    assert page.inner_text(".checked code") == f"labelsieve review {tmp_path}"
    assert page.locator("script, img, hr").count() == 0
    first, second = (page.locator(".suspect").nth(place) for place in (0, 1))
    assert markup in first.inner_text() and ranked["ticket"][0] in first.inner_text()
    assert not second.locator("li").first.is_visible()
    second.locator("summary").click()
    assert second.locator("li").first.is_visible()
    assert "--use ticket" in page.inner_text("main")


def test_the_demo_shows_its_digits(opened, tmp_path):
    run("demo", "--out", tmp_path)
    page = opened(tmp_path / "report.html")
    sizes = page.eval_on_selector_all(
        ".suspect img", "images => images.map(image => image.naturalWidth)"
    )
    assert len(sizes) == 30 * 6 and all(sizes)


@pytest.mark.parametrize(("apart", "rate"), [(0, 0), (1, 0.2), (9, 0)])
def test_no_page_calls_a_table_clean(opened, tmp_path, apart, rate):
    X, truth = blobs(1500, 2, apart)
    ls.write_report(ls.audit(X, noisy(truth, rate)), tmp_path / "page.html")
    page = opened(tmp_path / "page.html")
    assert page.inner_text("h1").startswith(("At least", "The data alone cannot show"))
    assert "floor" in page.inner_text(".checked") and "next_rows" in page.inner_text(".checked")
    assert ("they cannot show which are wrong. That" in page.inner_text("main")) == (apart == 0)
