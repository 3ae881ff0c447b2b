"""The old endpoint's backlog."""

import base64
import gzip
import json
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from hookd.providers import Call, Json, Rejected, receive
from hookd.store import Store

SOURCES = {"pay": "tillpoint", "ship": "parcelhawk", "sms": "textloom"}


def lines(folder: Path) -> Iterator[str]:
    def age(path: Path) -> int:
        return int(path.name.removesuffix(".gz").removeprefix("hooks.log").lstrip(".") or 0)

    for path in sorted(folder.glob("hooks.log*"), key=age, reverse=True):
        content = path.read_bytes()
        yield from (gzip.decompress(content) if path.suffix == ".gz" else content).decode().splitlines()


def load(folder: Path, config: Json, store: Store) -> dict[str, int]:
    old = tomllib.loads((folder / "old.toml").read_text())
    secrets = [*config["tillpoint"]["secrets"], old["tillpoint_secret"]]
    config = config | {"public_url": old["public_url"], "tillpoint": {"secrets": secrets}}
    counts = Counter(accepted=0, duplicates=0, rejected=0)
    for line in lines(folder):
        try:
            _, target, names, body = line.split("\t")
            headers = {name.removeprefix("HTTP_").lower().replace("_", "-"): v for name, v in json.loads(names).items()}
            source = SOURCES.get(dict(parse_qsl(urlsplit(target).query)).get("p", ""), "")
            counts.update(store.add(receive(source, Call(target, headers, base64.b64decode(body)), config)))
        except (ValueError, Rejected):
            counts["rejected"] += 1
    return counts
