"""Writes the config, captured requests and the old endpoint's spool. The truth is the traffic itself."""

import base64
import gzip
import json
from datetime import datetime, timedelta
from pathlib import Path

from traffic import Call, Traffic

from kit import write

SPOOL_FILES = 12


def config(traffic: Traffic, stage: int) -> str:
    text = (
        f'public_url = "{traffic.url}"\n\n'
        f"[tillpoint]\nsecrets = {json.dumps(traffic.till_secrets)}\n\n"
        f'[parcelhawk]\nkey = "{base64.b64encode(traffic.hawk_key).decode()}"\n\n'
        f'[textloom]\ntoken = "{traffic.loom_token}"\n'
    )
    return text + (f'\n[ledger]\nclient_key = "{traffic.client_key}"\n' if stage == 3 else "")


def write_captures(folder: Path, calls: list[Call]) -> None:
    statuses = []
    for number, call in enumerate(calls, 1):
        length = {} if "Transfer-Encoding" in call.headers else {"Content-Length": str(len(call.body))}
        headers = {"Host": "127.0.0.1", **call.headers, **length}
        head = f"POST {call.target} HTTP/1.1\r\n" + "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        name = f"{number:03}-{call.source}.http"
        write(folder / name, f"{head}\r\n".encode() + call.wire_body)
        statuses.append(f"{name} {call.status}\n")
    write(folder / "statuses.txt", "".join(statuses))


def spool_line(call: Call, number: int) -> str:
    headers = {
        ("" if name == "Content-Type" else "HTTP_") + name.upper().replace("-", "_"): value
        for name, value in call.headers.items()
    }
    came = datetime(2025, 4, 8) + timedelta(minutes=47 * number)
    return f"{came:%d/%b/%Y:%H:%M:%S}\t{call.target}\t{json.dumps(headers)}\t{base64.b64encode(call.body).decode()}\n"


def write_spool(folder: Path, traffic: Traffic) -> None:
    write(folder / "README.txt", Path(__file__).with_name("spool-readme.txt").read_text())
    write(folder / "old.toml", f'public_url = "{traffic.old_url}"\ntillpoint_secret = "{traffic.retired}"\n')
    lines = [spool_line(call, number) for number, call in enumerate(traffic.spool)]
    for index in range(SPOOL_FILES):
        part = lines[len(lines) * index // SPOOL_FILES : len(lines) * (index + 1) // SPOOL_FILES]
        age = SPOOL_FILES - 1 - index
        # Two torn lines: one cut in its headers, and one in its body.
        if age in (0, 4):
            whole = next(n for n, call in enumerate(traffic.spool) if call.events and call.source == "tillpoint")
            torn = spool_line(traffic.spool[whole], len(lines) * (index + 1) // SPOOL_FILES)
            part.append(torn[:70] if age else torn[:-42])
        text = "".join(part).encode()
        if age < 2:
            write(folder / ["hooks.log", "hooks.log.1"][age], text)
        else:
            write(folder / f"hooks.log.{age}.gz", gzip.compress(text, mtime=0))


def generate(out: Path, seed: int, stage: int, edge: bool) -> Traffic:
    traffic, inputs = Traffic(seed), out / "inputs"
    write(inputs / "hooks.toml", config(traffic, stage))
    if stage == 1:
        write_captures(inputs / "captures", traffic.good[:20] + traffic.bad + traffic.good[20:])
    if stage == 2:
        write_captures(inputs / "redeliveries", traffic.repeats)
        write_spool(inputs / "spool", traffic)
    return traffic
