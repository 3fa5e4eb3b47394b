"""The charts and tables of a stress test's report."""

from typing import TYPE_CHECKING, Any

from labelsieve.reports.charts import Line, share_chart

if TYPE_CHECKING:
    from labelsieve.studies.stress_result import Stress

_LINES = 10  # more cannot be told apart in one chart
_COLOURS = 8  # in the style sheet
# Each measure's heading and format.
_COLUMNS = {
    "clean": ("At 0%", "{:.1%}"),
    "accuracy": ("Accuracy", "{:.1%}"),
    "gain": ("Filter's gain", "{:+.1%}"),
    "macro_f1": ("Macro-F1", "{:.3f}"),
    "kappa": ("Kappa", "{:.3f}"),
    "rla": ("RLA", "{:.3f}"),
    "ela": ("ELA", "{:.3f}"),
    "slope": ("Slope", "{:.2f}"),
    "recovery_rows": ("Recovery, rows", "{:,.0f}"),
    "stability": ("Stability", "{:.3f}"),
    "forgetting": ("Forgetting", "{:.3f}"),
    "update_us": ("Update, µs", "{:,.0f}"),
    "latency_us": ("Latency, µs", "{:,.0f}"),
    "leaves": ("Leaves", "{:,.0f}"),
    "kilobytes": ("Size, kB", "{:,.0f}"),
}


def stress_page(found: "Stress") -> tuple[str, dict[str, Any]]:
    from labelsieve.studies.complexity import MEANINGS

    models = found.table["model"].unique(maintain_order=True).to_list()
    sections = [_section(found, noise, models) for noise in found.noises]
    return "stress.html", {"sections": sections, "meanings": MEANINGS}


def _section(found: "Stress", noise: str, models: list[str]) -> dict[str, Any]:
    standings, accuracy = (
        found.standings(noise),
        found.table.filter(noise=noise, measure="accuracy"),
    )
    has_one_filter, lines = found.table["filter"].n_unique() <= 2, []
    for place, one in enumerate(standings):
        is_filtered = one["filter"] != "none"
        one["name"] = one["model"] + f" after {one['filter']}" * is_filtered
        one["kilobytes"] = one.get("bytes") and one["bytes"] / 1000
        curve = accuracy.filter(model=one["model"], filter=one["filter"]).sort("level")
        one["low"], one["high"] = curve.select("low", "high").row(-1)
        colour = models.index(one["model"]) if has_one_filter and len(models) <= _COLOURS else place
        style = f"colour-{colour % _COLOURS}" + " dashed" * is_filtered
        spans = curve.select("level", "low", "high").drop_nulls().rows()
        lines.append(Line(one["name"], style, curve.select("level", "mean").rows(), spans))
    levels = accuracy["level"].unique().sort().to_list()
    ticks = [(level, f"{level:.0%}") for level in levels]
    # The best, and the worst for scale.
    shown = lines if len(lines) <= _LINES else [*lines[: _COLOURS - 1], lines[-1]]
    columns = {
        name: how
        for name, how in _COLUMNS.items()
        if any(one.get(name) is not None for one in standings)
    }
    return {
        "noise": noise,
        "level": levels[-1],
        "standings": standings,
        "columns": columns,
        "chart": share_chart(shown, ticks, levels[-1]),
    }
