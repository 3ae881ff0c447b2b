"""The county's records service."""

import itertools
import json
import time
from collections.abc import Iterable
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen

URL = "http://127.0.0.1:8428"
BATCH = 40
RETRIES = 5

type Record = dict[str, Any]


def get(path: str, retries: int = RETRIES) -> Any:
    try:
        with urlopen(URL + path, timeout=30) as answer:
            return json.load(answer)
    except HTTPError as error:
        if error.code != 503 or not retries:
            raise
        time.sleep(int(error.headers["Retry-After"]))
        return get(path, retries - 1)


def current_parcels(filed: Iterable[str]) -> dict[str, Record]:
    """The active record for each parcel that the county knows, by the number as we write it."""
    apns = {parcel: parcel.replace("-", "") for parcel in filed}
    records: dict[str, Record] = {}
    wanted = set(apns.values())
    while wanted:
        for batch in itertools.batched(sorted(wanted), BATCH):
            records |= {record["apn"]: record for record in get("/v1/parcels?apn=" + ",".join(batch))["parcels"]}
        wanted = {record["successor"] for record in records.values() if "successor" in record} - records.keys()
    current = {}
    for parcel, apn in apns.items():
        if record := records.get(apn):
            while "successor" in record:
                record = records[record["successor"]]
            current[parcel] = record
    return current


def licenses() -> dict[int, Record]:
    found: dict[int, Record] = {}
    path = "/v1/licenses"
    while path:
        page = get(path)
        found |= {int(record["number"]): record for record in page["licenses"]}
        path = page["next"]
    return found
