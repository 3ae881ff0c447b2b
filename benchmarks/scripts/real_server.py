"""Runs a task against llama.cpp's server as a live provider, and checks our token counts against the server's own.

    micromamba create -y -p /tmp/llama -c conda-forge 'llama.cpp=*=cpu*'
    python benchmarks/scripts/real_server.py /tmp/llama/bin/llama-server smollm.gguf [OPTION of pcbench run]...

smollm_gguf.py writes the model. The server's side comes from its log, and not from the replies that the gateway reads.
"""

import argparse
import re
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import pandas as pd
from tenacity import Retrying, stop_after_delay, wait_fixed

# Two stages, so that the second call reads the server's cache.
TASK = "02-calendar-merge"
SERVER = ["--host", "127.0.0.1", "--threads", "1", "--parallel", "1", "--ctx-size", "8192"]
# The model rambles, so a reply ends with its first sentence.
SERVER += ["--temp", "0", "--reverse-prompt", ".", "--n-predict", "200"]
# A call's prompt tokens that were worked through, its output, and all that the slot then holds.
CALL = re.compile(
    r"prompt eval time =[^/]+/ +(\d+) tokens.*? eval time =[^/]+/ +(\d+) tokens.*?stop processing: n_tokens = (\d+)",
    re.DOTALL,
)
COLUMNS = ["input_tokens", "cache_read_tokens", "output_tokens"]


@contextmanager
def serving(program: str, model: str, log: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [program, "--model", model, "--port", str(port), *SERVER]
    with log.open("wb") as file, subprocess.Popen(words, stdout=file, stderr=file) as server:
        try:
            patiently = Retrying(stop=stop_after_delay(120), wait=wait_fixed(0.5), reraise=True)
            patiently(build_opener(ProxyHandler({})).open, f"http://127.0.0.1:{port}/health").close()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()


def counted_by_server(log: Path) -> list[list[int]]:
    calls = (map(int, found) for found in CALL.findall(log.read_text(errors="replace")))
    # The last token of a reply is sampled, but never enters the slot.
    return [[fresh, held - fresh - (output - 1), output] for fresh, output, held in calls]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("server")
    parser.add_argument("model")
    parser.add_argument("--task", default=TASK)
    given, more = parser.parse_known_args()
    folder = Path(tempfile.mkdtemp(prefix="real-server-"))
    run, log = folder / "run", folder / "server.log"
    with serving(given.server, given.model, log) as url:
        model = ["--model", "llama/smollm2", "--base-url", url, "--effort", "default"]
        plan = ["--task", given.task, "--arms", "vanilla", "--out", str(run)]
        subprocess.run([sys.executable, "-m", "harness", "run", *model, *plan, *more], check=True)
    ours = pd.read_parquet(run / "calls.parquet")[COLUMNS].to_numpy().tolist()
    theirs = counted_by_server(log)
    print(f"\nOutcome: {', '.join(pd.read_parquet(run / 'attempts.parquet').outcome)}")
    print(f"For each call, {', '.join(COLUMNS)}\n  ours:   {ours}\n  server: {theirs} (from {log})")
    return 0 if ours and ours == theirs else 1


if __name__ == "__main__":
    sys.exit(main())
