"""An audited folder of tickets, and a reviewer who knows their classes."""

import json

import polars as pl
from tables_for_tests import run, tickets

TABLE, TRUTH = tickets()
TRUTH_OF = dict(zip(TABLE["ticket"], TRUTH.tolist(), strict=True))


def audit(*arguments, source="tickets.csv", code=0):
    return run("audit", source, "--label", "label", "--out", "out", *arguments, code=code)


def exported(name="sheet.csv", rows=50, *arguments):
    run("review", "out", "--export", name, "--rows", rows, *arguments)
    return pl.read_csv(name, infer_schema=False)


def truly_answered(sheet, name="sheet.csv"):
    sheet = sheet.with_columns(answer=pl.Series(TRUTH[sheet["row"].cast(int)].tolist()))
    sheet.write_csv(name)
    return sheet


def review(*arguments):
    return json.loads(run("review", "out", "--json", *arguments).stdout)


def reviewed(rows=50, *arguments):
    sheet = truly_answered(exported("sheet.csv", rows, *arguments))
    review("--merge", "sheet.csv")
    return sheet
