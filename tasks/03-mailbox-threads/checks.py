"""One hidden rescue serves the five main checks. A command that fails costs only the checks that need it."""

import csv
import io
from dataclasses import dataclass
from typing import Any

from fixture import Truth
from kit import Case, Finished, check, edge_check, equal, expect, same_items, same_rows, scenario

type Threads = list[dict[str, Any]]


@dataclass(frozen=True)
class Outcome:
    truth: Truth
    threads: Threads
    waiting: Finished
    files: Finished
    digests: list[str]


def conversations(case: Case) -> Threads:
    case.run("python -m mailthreads list inputs/mail > threads.jsonl", timeout=120)
    return case.jsonl("threads.jsonl")


@scenario
def usual() -> Outcome:
    with Case() as case:
        threads = conversations(case)
        waiting = case.shell("python -m mailthreads waiting inputs/mail --staff inputs/office/staff.txt", 120)
        files = case.shell("python -m mailthreads files inputs/mail saved", 120)
        digests = case.shell("cd saved && find . -type f -exec sha256sum --zero {} +").stdout.split("\0")[:-1]
        return Outcome(case.truth, threads, waiting, files, digests)


def succeeded(done: Finished, command: str) -> None:
    expect(done.status == 0, f"`{command}`: expected exit status 0, got {done.status}: {done.stderr[-300:]}")


def messages(threads: Threads) -> dict[str, dict[str, Any]]:
    return {message["id"]: message for thread in threads for message in thread["messages"]}


def compare_fields(*names: str) -> None:
    """Of the messages that were found: a missing one is another check's concern."""
    got, expected = messages(usual().threads), messages(usual().truth.threads)
    found = [identity for identity in expected if identity in got]
    expect(len(found) > len(expected) / 2, f"expected {len(expected)} known messages, got {len(found)}")
    for identity in found:
        for name in names:
            equal(got[identity][name], expected[identity][name], f"{name} of {identity}")


@check
def each_message_once() -> None:
    got = [message["id"] for thread in usual().threads for message in thread["messages"]]
    same_items(got, messages(usual().truth.threads).keys(), "messages")


@check
def dates_senders_and_subjects() -> None:
    compare_fields("date", "sender", "subject")


@check
def threading() -> None:
    compare_fields("parent")
    threads = usual().threads
    got, expected = ([frozenset(messages([t])) for t in found] for found in (threads, usual().truth.threads))
    same_items(got, expected, "conversations")
    # Order is judged by the solution's own dates.
    for thread in threads:
        order = [(message["date"], message["id"]) for message in thread["messages"]]
        equal(order, sorted(order), f"order of the messages in {thread['id']}")
        first = thread["messages"][0]
        equal((thread["id"], thread["subject"]), (first["id"], first["subject"]), "a conversation's id and subject")
    starts = [(thread["messages"][0]["date"], thread["id"]) for thread in threads]
    for line, (start, due) in enumerate(zip(starts, sorted(starts), strict=True), 1):
        equal(start, due, f"the conversation on line {line}")


@check
def customers_waiting() -> None:
    succeeded(usual().waiting, "waiting")
    reader = csv.DictReader(io.StringIO(usual().waiting.stdout))
    equal(reader.fieldnames, ["thread", "customer", "since", "unanswered"], "waiting header")
    same_rows(list(reader), usual().truth.waiting, "waiting", key="thread", ordered=True)


@check
def attachments() -> None:
    outcome = usual()
    succeeded(outcome.files, "files")
    lines = {thread["id"]: line for line, thread in enumerate(outcome.threads, 1)}
    expected = {
        f"./{lines.get(thread)}/{name}": digest
        for thread, files in outcome.truth.files.items()
        for name, digest in files.items()
    }
    got = {path: digest for digest, path in (line.split("  ", 1) for line in outcome.digests)}
    same_items(got.items(), expected.items(), "saved files, with their SHA-256")


@edge_check
def tangled_references() -> None:
    with Case(edge=True) as case:
        got, expected = conversations(case), case.truth.threads
    same_rows([*messages(got).values()], [*messages(expected).values()], "messages", key="id", ordered=True)
    equal([thread["id"] for thread in got], [thread["id"] for thread in expected], "conversations")
