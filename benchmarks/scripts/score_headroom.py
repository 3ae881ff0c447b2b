"""Scores headroom-ai's proxy, at its defaults, with the measure of `pcbench replay`.

    python -m venv /tmp/headroom && /tmp/headroom/bin/pip install 'headroom-ai[proxy,code]==0.42.0'
    python benchmarks/scripts/score_headroom.py /tmp/headroom PATH...

Each logged request goes through the real proxy to a stand-in provider on loopback, and what arrives there is the view.
Headroom runs offline, with telemetry off and a home folder of its own. Offline it lacks Kompress, the model with which
it shortens prose. It is no dependency of this project.
"""

import argparse
import json
import os
import socket
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

from tenacity import Retrying, retry_if_exception, stop_after_delay, wait_fixed

from harness.models.tokens import SimulatedCache
from harness.replay.policies import Policy, standard
from harness.replay.totals import Totals, find_logs
from prime_context import Config
from prime_context.wire import chat
from prime_context.wire.records import Assistant, Json, Message, Reply, System

MODEL = "gpt-5.4"
QUIET = {"HEADROOM_OFFLINE": "1", "HEADROOM_TELEMETRY": "off", "HEADROOM_BEACON": "off", "DO_NOT_TRACK": "1"}
QUIET |= {"ORT_DISABLE_TELEMETRY": "1"}


class Provider(BaseHTTPRequestHandler):
    """Keeps the last request, and reports cache hits, from which Headroom learns what it must not rewrite."""

    received: Json
    cache: SimulatedCache

    def do_POST(self) -> None:
        Provider.received = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        said = Assistant("ok")
        usage = Provider.cache.usage(chat.read_request(Provider.received), said)
        body = json.dumps(chat.write_reply(Reply(said, usage), MODEL, "reply")).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


def fetch(request: Request | str) -> Json:
    with build_opener(ProxyHandler({})).open(request, timeout=300) as response:
        return dict(json.load(response))


@contextmanager
def headroom(venv: Path, options: list[str]) -> Iterator[str]:
    """The address of a running proxy."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # Its dependency litellm carries the vocabulary that it would otherwise download.
    [vocabularies] = venv.glob("lib/*/site-packages/litellm/litellm_core_utils/tokenizers")
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as provider, tempfile.TemporaryDirectory() as home:
        threading.Thread(target=provider.serve_forever, daemon=True).start()
        upstream = f"http://127.0.0.1:{provider.server_port}"
        command = [venv / "bin/headroom", "proxy", "--host", "127.0.0.1", "--port", str(port), *options]
        command += ["--openai-api-url", upstream, "--anthropic-api-url", upstream]
        # A replay is faster than any agent, and would meet the rate limit.
        command += ["--no-rate-limit"]
        environment = QUIET | {"HOME": home, "PATH": os.defpath, "TIKTOKEN_CACHE_DIR": str(vocabularies)}
        with subprocess.Popen(command, cwd=home, env=environment, stdout=subprocess.DEVNULL) as process:
            try:
                url = f"http://127.0.0.1:{port}"
                alive = retry_if_exception(lambda _: process.poll() is None)
                Retrying(retry=alive, stop=stop_after_delay(180), wait=wait_fixed(1))(fetch, f"{url}/livez")
                yield url
            finally:
                process.terminate()
                provider.shutdown()


class Conversation:
    def __init__(self, url: str) -> None:
        self._url = url
        self._headers = {"Content-Type": "application/json", "x-headroom-session-id": str(uuid.uuid4())}
        Provider.cache = SimulatedCache()

    def project(self, messages: list[Json]) -> list[Json]:
        Provider.received = {}
        body = json.dumps({"model": MODEL, "messages": messages}).encode()
        fetch(Request(f"{self._url}/v1{chat.PATH}", body, self._headers))
        # Its recovery tool is paid for from the call at which it is added. Tools stand first in a prompt.
        tools = [{"role": "system", "content": json.dumps(tool)} for tool in Provider.received.get("tools", ())]
        return [*tools, *Provider.received["messages"]]

    def view(self, request: list[Message], window: int | None) -> list[Message]:
        view = list(map(chat.read_message, self.project(list(map(chat.write_message, request)))))
        if len(view) < len(request) or not all(isinstance(m, System) for m in view[: len(view) - len(request)]):
            raise SystemExit("Headroom added or dropped a message, which this measure cannot follow")
        return view


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("venv", type=Path)
    parser.add_argument("paths", type=Path, nargs="+")
    parser.add_argument("--option", action="append", default=[], help="for the proxy, as in --option=--lossless")
    args = parser.parse_args()
    venv = args.venv.absolute()
    with headroom(venv, args.option) as url:
        version = fetch(f"{url}/livez").get("version")
        policies = {**standard(Config()), "headroom": lambda: nullcontext(Policy(Conversation(url).view))}
        totals = Totals(policies, top=0)
        for path in find_logs(args.paths):
            totals.add(path)
    report = totals.report()
    facts = {"headroom": version, "options": args.option, "transcripts": len(report["transcripts"])}
    print(json.dumps(facts | {key: report[key] for key in ("calls", "policies", "damaged", "skipped")}, indent=2))


if __name__ == "__main__":
    main()
