from pathlib import Path
from typing import Any

import click

import labelsieve as ls
from labelsieve.cli import _options as options
from labelsieve.cli._printing import progress_bar, row_printer
from labelsieve.cli._summaries import print_stream


def _budget(text: str) -> float | str:
    return "all" if text.lower() == "all" else options.share(text)


@click.command(short_help="Predict each row of a stream, then learn from it.")
@click.argument("source")
@click.option("--label", required=True, metavar="COLUMN", help="The labels; some may be wrong.")
@click.option(
    "--method",
    default="voting",
    metavar="NAME",
    help="voting (the default, and the most accurate), slim (the fastest), rad, or a plain "
    "learner: perceptron, pa, pa1, pa2, sgd, sgd-huber, sgd-tukey, sgd-gce, sgd-symmetric, arow, "
    "svm. rad-NAME shields a plain learner from wrong labels; rad is rad-sgd. published-rad, "
    "published-voting and published-slim are the forms in the papers.",
)
@click.option("--truth", metavar="COLUMN", help="The true classes, used for scoring only.")
@options.ignore
@options.use
@click.option(
    "--keep-order",
    is_flag=True,
    help="The rows are in the order in which they happened, though that sorts them by class.",
)
@click.option("--trusted", type=options.FILE, help="Rows whose labels are right, to learn first.")
@click.option(
    "--id",
    metavar="COLUMN",
    help="Names each row, so that a later record with the same id can bring its label.",
)
@click.option(
    "--pending",
    type=click.IntRange(min=0),
    default=100_000,
    show_default=True,
    metavar="N",
    help="The most rows that wait for a label.",
)
@click.option(
    "--ask",
    type=_budget,
    metavar="SHARE",
    help="Send up to this share of the rows to an expert, such as 0.05; or all doubtful ones: all.",
)
@click.option("--ask-at-random", is_flag=True, help="Ask as often, but at random, for comparison.")
@click.option(
    "--oracle",
    metavar="COLUMN",
    help="A simulated expert's answers. Without it, a person answers with labelsieve review DIR.",
)
@click.option(
    "--out",
    metavar="FILE",
    help="Write the rows here: .csv, .tsv, .jsonl or .parquet, or redis://host/stream.",
)
@click.option(
    "--state",
    type=options.FOLDER,
    metavar="DIR",
    help="Keep checkpoints here. The same command then goes on where it stopped.",
)
@click.option(
    "--checkpoint-every",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="By default 5, or more if checkpoints would take over 3% of the time.",
)
@click.option("--rejects", type=options.FILE, help="For a live stream's malformed records.")
@click.option("--counters", type=options.FILE, help="Add counters and events here, as JSON lines.")
@click.option("--drain", is_flag=True, help="Stop at the end of a Redis stream.")
@click.option("--report", type=options.FILE, help="Write a page of charts here: .html.")
@options.as_json
@options.seed
@options.labels
@options.reading
def learn(
    source: str, out: str | None, report: Path | None, as_json: bool, **settings: Any
) -> None:
    """Predict each row of SOURCE, then learn from it, and say how likely its label is wrong.

    SOURCE is a CSV, TSV, JSON Lines, Parquet, Excel, ARFF, KEEL or svmlight file, - for standard
    input, or redis://host/stream. The result has the columns row, predicted, confidence and
    p_wrong. It goes to standard output, unless --out or --json is given; from Redis, to the stream
    of the same name with :predictions.
    """
    from labelsieve.io import REPORT_PAGE, check_outputs
    from labelsieve.io.broker import is_broker
    from labelsieve.online.learning.state import own_files

    others = [settings[name] for name in ("trusted", "rejects", "counters")]
    kept = own_files(settings["state"]) if settings["state"] else []
    check_outputs({report: REPORT_PAGE}, [source, None if out == "-" else out, *others, *kept])
    prints = (out == "-" or (out is None and not is_broker(source))) and not as_json
    with progress_bar() as bar, row_printer(bar, source, prints) as on_rows:

        def on_event(event: Any) -> None:
            if source == "-" or is_broker(source):  # a file's are in the summary
                bar.tell(f"Row {event.row:,}: {event.message}")

        try:
            summary = ls.learn(
                source, out=out, on_rows=on_rows, on_note=bar.note, on_event=on_event, **settings
            )
        except KeyboardInterrupt:
            raise SystemExit(130) from None
    if report is not None:
        ls.write_report(summary, report)
    print_stream(summary, as_json)
