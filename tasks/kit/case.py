"""The agent's deliverables, running on a hidden fixture in a container of their own."""

import base64
import csv
import importlib
import io
import json
import pickle
import shlex
import sqlite3
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from kit.compare import equal, expect
from kit.harness_link import ask, lengthened
from kit.verdict import reached
from kit.web import Response, Service, fetch

START_SECONDS = 30


@dataclass(frozen=True)
class Finished:
    status: int
    data: bytes
    """Standard output."""
    stderr: str
    """Its last 64 KiB."""

    @property
    def stdout(self) -> str:
        return self.data.decode(errors="replace")


def visible_truth(stage: int) -> Any:
    """What fixture.py returned for the files that the agent saw."""
    return pickle.loads(base64.b64decode(ask("visible", stage=stage)["truth"]))


class Case:
    """A new workspace with the deliverables and a hidden fixture, as of `stage` or else the last.

    `edge` asks fixture.py for its edge data, and each `variant` is another seed. Use it in a `with` statement.
    """

    seed: int
    truth: Any
    """What fixture.py returned for this seed and the current stage."""

    def __init__(self, stage: int | None = None, *, edge: bool = False, variant: int = 0) -> None:
        self._opened = ask("open", edge=edge, variant=variant)
        self.seed = self._opened["seed"]
        self.advance(stage or self._opened["stages"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.ask("close")

    def ask(self, op: str, **arguments: Any) -> dict[str, Any]:
        return ask(op, case=self._opened["case"], **arguments)

    def advance(self, stage: int) -> None:
        """Add the files of later stages. What the deliverables have written or started stays."""
        expect(1 <= stage <= self._opened["stages"], f"the task has no stage {stage}")
        self.truth = pickle.loads(base64.b64decode(self.ask("advance", stage=stage)["truth"]))

    def shell(self, command: str, timeout: float = 60, stdin: bytes = b"") -> Finished:
        """Run a command of the judge's own, whatever its exit status."""
        timeout = lengthened(timeout)
        answer = self.ask("run", command=command, timeout=timeout, stdin=base64.b64encode(stdin).decode())
        limit = f"{timeout:g} s" if answer["killed_for"] == "time" else "64 MiB of output"
        expect(not answer["killed_for"], f"`{command}`: expected it to end within {limit}")
        return Finished(answer["status"], base64.b64decode(answer["data"]), answer["errors"])

    def run(
        self, command: str, *, status: int | None = 0, timeout: float = 60, stdin: bytes = b"", memory_mb: int = 0
    ) -> Finished:
        """Run the deliverables and expect that exit `status`, or with None any."""
        done = self.shell(f"ulimit -d {memory_mb * 1024}; {command}" if memory_mb else command, timeout, stdin)
        reached["started"] |= done.status == 0
        said = " ".join((done.stderr or done.stdout).split())[-300:]
        expect(status in (None, done.status), f"`{command}`: expected exit status {status}, got {done.status}: {said}")
        return done

    def start(self, command: str, port: int) -> "Server":
        """Start a server of the agent's, and wait until it listens."""
        return Server(self, command, port)

    def service(self, name: str) -> Service:
        """Start one of the task's services for this seed, on its usual port."""
        service = Service(getattr(importlib.import_module("service"), name)(*self._opened["service_arguments"]))
        threading.Thread(target=service.serve, daemon=True).start()
        self.ask("offer", port=self._opened["services"][name], own_port=service.port)
        return service

    def original(self, path: str) -> bytes:
        """A file as fixture.py wrote it."""
        return base64.b64decode(self.ask("original", path=path)["data"])

    def write(self, path: str, content: str | bytes) -> None:
        command = f"mkdir -p -- {shlex.quote(str(Path(path).parent))} && cat > {shlex.quote(path)}"
        done = self.shell(command, stdin=content.encode() if isinstance(content, str) else content)
        expect(done.status == 0, f"cannot write {path}: {done.stderr}")

    def exists(self, path: str) -> bool:
        return self.shell(f"test -e {shlex.quote(path)}").status == 0

    def files(self, folder: str) -> list[str]:
        """The regular files below a folder, relative to it and sorted."""
        listing = self.shell(f"cd -- {shlex.quote(folder)} && find . -type f -printf '%P\\0'")
        expect(listing.status == 0, f"expected the folder {folder}, got none")
        return sorted(listing.stdout.split("\0")[:-1])

    def read(self, path: str) -> bytes:
        if delivered := self.ask("delivered", path=path):
            return base64.b64decode(delivered["data"])
        done = self.shell(f"test -f {shlex.quote(path)} && cat -- {shlex.quote(path)}")
        expect(done.status == 0, f"expected the file {path}, got none")
        return done.data

    def text(self, path: str) -> str:
        text = self.read(path).decode("utf-8-sig")
        reached["parsed"] = True
        return text

    def json(self, path: str) -> Any:
        return _parse(self.read(path), path)

    def jsonl(self, path: str) -> list[Any]:
        lines = enumerate(self.read(path).splitlines(), 1)
        return [_parse(line, f"{path} line {number}") for number, line in lines if line.strip()]

    def csv(self, path: str, header: Sequence[str] | None = None) -> list[dict[str, str]]:
        reader = csv.DictReader(io.StringIO(self.read(path).decode("utf-8-sig"), newline=""))
        rows = list(reader)
        if header is not None:
            equal(reader.fieldnames, list(header), f"{path} header")
        reached["parsed"] = True
        return rows

    def sqlite(self, path: str) -> sqlite3.Connection:
        """A copy of a database, with whatever its log or journal holds. It outlives the case."""
        copy = Path(tempfile.mkdtemp(), "copy.db")
        copy.write_bytes(self.read(path))
        for suffix in ("-wal", "-journal"):
            if self.exists(path + suffix):
                Path(f"{copy}{suffix}").write_bytes(self.read(path + suffix))
        connection = sqlite3.connect(copy)
        connection.row_factory = sqlite3.Row
        connection.execute("select count(*) from sqlite_schema")
        reached["parsed"] = True
        return connection


def _parse(data: bytes, what: str) -> Any:
    try:
        value = json.loads(data)
    except ValueError as error:
        raise AssertionError(f"{what}: expected JSON, got {data[:80]!r} ({error})") from None
    reached["parsed"] = True
    return value


class Server:
    def __init__(self, case: Case, command: str, port: int) -> None:
        self._case = case
        log = f"/tmp/.server-{port}.log"
        # Job control gives it a process group of its own, which `stop` signals.
        self._group = int(case.shell(f"set -m; ({command}) >{log} 2>&1 </dev/null & echo $!").stdout)
        deadline = time.monotonic() + lengthened(START_SECONDS)
        while not case.ask("listening", port=port)["listening"]:
            if time.monotonic() > deadline or not self._alive():
                said = " ".join(case.shell(f"tail -c 300 {log}").stdout.split())
                raise AssertionError(f"`{command}`: expected a server on port {port}, got none: {said}")
            time.sleep(0.05)
        reached["started"] = True
        self.port: int = case.ask("reach", port=port)["port"]
        """Where the judge reaches it, on 127.0.0.1."""

    def _alive(self) -> bool:
        return self._case.shell(f"kill -0 -- -{self._group}").status == 0

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 30,
    ) -> Response:
        """A `body` that is not bytes is sent as JSON."""
        timeout = lengthened(timeout)
        if body is None or isinstance(body, bytes):
            return fetch(self.port, method, path, body, headers or {}, timeout)
        headers = {"Content-Type": "application/json", **(headers or {})}
        return fetch(self.port, method, path, json.dumps(body).encode(), headers, timeout)

    def stop(self, signal: str = "KILL") -> None:
        """Signal the server and wait until it has gone."""
        self._case.shell(f"kill -{signal} -- -{self._group}")
        deadline = time.monotonic() + lengthened(START_SECONDS)
        while self._alive():
            expect(time.monotonic() < deadline, f"expected the server to stop on SIG{signal}, but it runs on")
            time.sleep(0.02)
