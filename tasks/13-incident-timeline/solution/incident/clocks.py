"""Measures the app hosts' clocks against the edge, and the database's against the app hosts."""

from collections.abc import Iterable
from statistics import median

from .logs import Host, Stamp


def typical(differences: Iterable[int]) -> int:
    return round(median(differences) / 100) * 100


class Clocks:
    def __init__(self, hosts: list[Host]) -> None:
        self.initial = {host.name: 0 for host in hosts}
        answered = {hit.rid: hit.answered for host in hosts for hit in host.requests if hit.status < 400}
        apps = [host for host in hosts if host.role == "app"]
        for host in apps:
            self.initial[host.name] = typical(
                stamp.reading - answered[rid] for stamp, rid, _ in host.done if rid in answered and not stamp.after_step
            )
        finished = {txn: self.true_time(host, stamp) for host in apps for stamp, _, txn in host.done if txn}
        for host in hosts:
            if host.role == "database":
                self.initial[host.name] = typical(
                    reading - finished[txn] for txn, reading in host.transactions.items() if txn in finished
                )

    def offset(self, host: Host, after_step: bool) -> int:
        return self.initial[host.name] + (host.step[1] if host.step and after_step else 0)

    def true_time(self, host: Host, stamp: Stamp) -> int:
        return stamp.reading - self.offset(host, stamp.after_step)
