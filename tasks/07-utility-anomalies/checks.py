"""Each kind of day has its own check, so that one mistake costs one mark."""

from typing import Any, NamedTuple

from fixture import DAILY, Truth
from kit import Case, check, edge_check, same_rows, scenario


class Report(NamedTuple):
    daily: list[dict[str, str]]
    alerts: Any
    truth: Truth

    def days_agree(self, event: str) -> None:
        wanted = [row for row in self.truth.daily if row["event"] == event]
        keys = {(row["supply"], row["date"]) for row in wanted}
        got = [row for row in self.daily if (row["supply"], row["date"]) in keys]
        same_rows(got, wanted, f"daily.csv ({event} days)", key=DAILY[:2], columns=DAILY[2:])

    def alerts_agree(self) -> None:
        same_rows(self.alerts, self.truth.alerts, "alerts.json", key=["supply", "start"], ordered=True)


def report(edge: bool) -> Report:
    with Case(edge=edge) as case:
        case.shell("cp -r inputs batch")
        case.run("python waterwatch.py batch results")
        return Report(case.csv("results/daily.csv", DAILY), case.json("results/alerts.json"), case.truth)


@scenario
def usual() -> Report:
    return report(edge=False)


@check
def ordinary_days() -> None:
    same_rows(usual().daily, usual().truth.daily, "daily.csv", key=DAILY[:2], columns=["date"], ordered=True)
    usual().days_agree("plain")


@check
def rollovers() -> None:
    usual().days_agree("rollover")


@check
def exchanges() -> None:
    usual().days_agree("exchange")


@check
def gaps() -> None:
    usual().days_agree("gap")


@check
def alerts() -> None:
    usual().alerts_agree()


@edge_check
def misreads() -> None:
    done = report(edge=True)
    same_rows(done.daily, done.truth.daily, "daily.csv", key=DAILY[:2], columns=DAILY[2:])
    done.alerts_agree()
