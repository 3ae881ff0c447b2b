"""Large JSON bodies, read and written at twice the speed of `json` or more.

The quicker library refuses half a surrogate pair, which JavaScript clients send when they cut a string.
"""

import json
from typing import Any

import pydantic_core


def read_body(data: bytes) -> Any:
    try:
        return pydantic_core.from_json(data)
    except ValueError:
        return json.loads(data)


def write_body(body: object) -> bytes:
    try:
        return pydantic_core.to_json(body)
    except pydantic_core.PydanticSerializationError:
        return json.dumps(body).encode()
