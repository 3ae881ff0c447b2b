"""Times the engine: on each request of some logs, on one huge result, on a huge archive, and as a conversation grows.

    python benchmarks/scripts/engine_speed.py PATH...

It needs 1.7 GB of temporary disk space.
"""

import json
import multiprocessing
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from prime_context import Engine
from prime_context.wire.chat import write_message
from prime_context.wire.logs.files import read_log
from prime_context.wire.records import Assistant, Json, Message, ToolCall, ToolResult, User

MB = 1_000_000


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def fresh(messages: list[Message]) -> list[Json]:
    """As a request arrives, sharing no object with the last."""
    return list(json.loads(json.dumps(list(map(write_message, messages)))))


def exchange(number: int, text: str) -> list[Message]:
    call = ToolCall(f"call_{number}", "bash", json.dumps({"command": f"./step {number}"}))
    return [Assistant(calls=(call,)), ToolResult(call.id, text)]


def log_lines(count: int, draw: random.Random) -> str:
    return "".join(
        f"12:{n // 60 % 60:02}:{n % 60:02} INFO request {draw.getrandbits(32):08x} served in {draw.randrange(900)} ms\n"
        for n in range(count)
    )


def requests(paths: list[Path], home: Path) -> None:
    times: list[float] = []
    for path in paths:
        for calls in read_log(path).conversations.values():
            engine = Engine(f"log-{len(times)}", home, {})
            times += [1000 * seconds(partial(engine.project, fresh(call.request))) for call in calls]
    cuts = statistics.quantiles(times, n=100)
    print(f"project, {len(times)} requests: median {cuts[49]:.1f} ms, 99th percentile {cuts[98]:.1f} ms")


def huge_result(home: Path, spool: Path) -> str:
    """Runs in a process of its own, whose peak memory says what the work took."""
    engine = Engine("huge", home, {})
    engine.project(fresh([User("Go."), *exchange(0, "Loads the parser.")]))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    cut = log_lines(1000, random.Random(0))
    archived = seconds(lambda: engine.observe("call_1", spool))
    viewed = seconds(lambda: engine.project(fresh([User("Go."), *exchange(1, cut)])))
    extra = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * 1024 / MB
    return (
        f"100 MB result: archived in {archived:.2f} s, its capsule made in {viewed:.2f} s, {extra:.0f} MB more memory"
    )


def huge_archive(home: Path, spool: Path, size: int) -> None:
    engine, history, count = Engine("search", home, {"enabled": False}), [], 1000 * MB // size
    with spool.open() as file:
        text = file.read(size)
    for number in range(count):
        history += exchange(number, text)
    engine.view(history)
    # The first search may have to read the disk. The second finds the files in memory.
    first, again = (seconds(lambda: engine.recover({"action": "search", "query": "served in never"})) for _ in range(2))
    print(f"search for absent text in 1 GB, in {count} outputs: {first:.2f} s, and again {again:.2f} s", flush=True)
    engine.command("cleanup current")


def growth(home: Path) -> None:
    engine, draw, medians = Engine("long", home, {}), random.Random(0), []
    history: list[Message] = [User("Go.")]
    for turns in (100, 1000):
        times = []
        for number in range(len(history) // 2, turns):
            history += exchange(number, log_lines(draw.choice([3, 30, 60]), draw))
            if number < turns - 20:
                engine.view(history)
            else:
                times.append(seconds(partial(engine.project, fresh(history))))
        medians.append(1000 * statistics.median(times))
    short, long = medians
    print(f"project at 100 turns {short:.1f} ms, at 1,000 turns {long:.1f} ms: {long / short:.1f} times")


def main() -> None:
    given = map(Path, sys.argv[1:])
    paths = [file for path in given for file in (sorted(path.glob("*.json*")) if path.is_dir() else [path])]
    with tempfile.TemporaryDirectory() as folder:
        home, spool, draw = Path(folder, "home"), Path(folder, "spool"), random.Random(0)
        with spool.open("w") as file:
            while file.tell() < 100 * MB:
                file.write(log_lines(10_000, draw))
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(pool.submit(huge_result, home, spool).result())
        for size in (100 * MB, MB // 10, MB // 100):
            huge_archive(home, spool, size)
        growth(home)
        if paths:
            requests(paths, home)


if __name__ == "__main__":
    main()
