"""The whole week by quarter hours, and one day at another step."""

from collections.abc import Callable

from site_model import Row, stamp

from fixture import HEADER
from kit import Case, check, close, edge_check, equal, same_items, scenario

type Run = tuple[Row, Row]

GAP_HEADER = ["point", "start", "end", "seconds"]


def resampled(edge: bool) -> tuple[list[Run], dict[str, str]]:
    runs = []
    with Case(edge=edge) as case:
        for window, expected in case.truth["runs"].items():
            out = f"results/step-{window.minutes}"
            span = f"--from {stamp(window.start)} --to {stamp(window.end)} --step {window.minutes}"
            case.run(f"python resample.py --data inputs {span} --out {out}", timeout=180)
            got = {"series": case.csv(f"{out}/series.csv", HEADER), "gaps": case.csv(f"{out}/gaps.csv", GAP_HEADER)}
            runs.append((got, expected))
        return runs, case.truth["kinds"]


@scenario
def usual() -> tuple[list[Run], dict[str, str]]:
    return resampled(edge=False)


def key(row: Row) -> str:
    return f"{row['point']} at {row['start']}"


def same_order(got: list[Row], expected: list[Row], what: str) -> None:
    same_items(map(key, got), map(key, expected), f"{what} rows")
    for number, (row, wanted) in enumerate(zip(got, expected, strict=True), 1):
        equal(key(row), key(wanted), f"{what} row {number}")


def same_cells(runs: list[Run], part: str, columns: list[str], chosen: Callable[[Row], bool] = bool) -> None:
    for got, expected in runs:
        found = {key(row): row for row in got[part]}
        for wanted in filter(chosen, expected[part]):
            name = key(wanted)
            for column in columns:
                cell, value = found.get(name, {}).get(column), wanted.get(column, "")
                if not isinstance(value, float):
                    equal(cell, value, f"{part}.csv, {name}: {column}")
                elif cell != f"{value:.3f}":
                    close(cell, value, 0.0016, f"{part}.csv, {name}: {column}")


def measured(*kinds: str) -> None:
    runs, kind_of = usual()
    columns = ["status", "mean", "min", "max"]
    same_cells(runs, "series", columns, lambda row: row["status"] == "measured" and kind_of[row["point"]] in kinds)


def same_gaps(runs: list[Run]) -> None:
    for got, expected in runs:
        same_order(got["gaps"], expected["gaps"], "gaps.csv")
    same_cells(runs, "gaps", GAP_HEADER[2:])


@check
def grid_and_coverage() -> None:
    runs, _ = usual()
    for got, expected in runs:
        same_order(got["series"], expected["series"], "series.csv")
    same_cells(runs, "series", ["covered_seconds"])


@check
def wired_temperatures() -> None:
    measured("hub")


@check
def radio_and_logger_temperatures() -> None:
    measured("radio", "logger")


@check
def filled_and_missing() -> None:
    same_cells(usual()[0], "series", ["status", "mean", "min", "max"], lambda row: row["status"] != "measured")


@check
def gaps() -> None:
    same_gaps(usual()[0])


@edge_check
def file_cut_short() -> None:
    runs, _ = resampled(edge=True)
    same_cells(runs, "series", HEADER[2:])
    same_gaps(runs)
