"""Who may use the proxy. A client can have the model quote an archive, so only the archive's owner is admitted."""

import hmac
import os
import re
import secrets
import socket
import sys
from functools import lru_cache
from pathlib import Path

from aiohttp import web
from filelock import FileLock

from prime_context.archive.output import encode
from prime_context.errors import BadInput
from prime_context.proxy.marks import digest
from prime_context.wire.forwarding import is_loopback

SECRET_HEADER = "x-prime-context-secret"
SECRET_VARIABLE = "PRIME_CONTEXT_PROXY_SECRET"
SOCKETS = Path("/proc/net/tcp")
ESTABLISHED = "01"
KEY_HEADERS = ("authorization", "x-api-key", "api-key", "x-goog-api-key")


def load_secret(folder: Path) -> str:
    """It is made once, so that the proxy's address stays the same."""
    path = folder / "secret"
    if not (secret := os.environ.get(SECRET_VARIABLE)):
        with FileLock(folder / "lock", mode=0o600):
            path.touch(0o600)
            if not (secret := path.read_text("utf-8-sig", "replace").strip()):
                path.write_text(secret := secrets.token_hex(16))
    if not re.fullmatch(r"[\w-]+", secret, re.ASCII):
        raise BadInput(f"the secret in {SECRET_VARIABLE} or {path} may hold only letters, digits, - and _")
    return secret


def account_of(request: web.Request, secret: str, project: str) -> str:
    """Stands for a request's credentials in a project. No key can be had from it."""
    return digest(secret, project, *(request.headers.get(name, "") for name in KEY_HEADERS))


def _spell(address: tuple[str, int]) -> str:
    return f"{int.from_bytes(socket.inet_aton(address[0]), sys.byteorder):08X}:{address[1]:04X}"


@lru_cache(256)
def _is_own(connection: web.RequestHandler) -> bool:
    """Whether Linux says that the other end of a connection is this user's."""
    if connection.transport is None or not SOCKETS.exists():
        return False
    wanted = [*(_spell(connection.transport.get_extra_info(end)) for end in ("peername", "sockname")), ESTABLISHED]
    rows = map(str.split, SOCKETS.read_text().splitlines())
    return any(row[1:4] == wanted and row[7] == str(os.geteuid()) for row in rows)


def admit(request: web.Request, secret: str) -> str | None:
    """The path and query that the request is for, less the secret; None if it is not the owner's."""
    # A browser sends one of these, or the name that a page has pointed at loopback.
    host = re.sub(r":\d+$", "", request.host).strip("[]")
    if "origin" in request.headers or "sec-fetch-site" in request.headers or not is_loopback(host):
        return None
    target = request.rel_url.raw_path_qs
    first, _, rest = target[1:].partition("/")
    if hmac.compare_digest(encode(first), encode(secret)):
        return f"/{rest}"
    told = hmac.compare_digest(encode(request.headers.get(SECRET_HEADER, "")), encode(secret))
    return target if told or _is_own(request.protocol) else None
