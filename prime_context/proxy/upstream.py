"""The one server that a proxy forwards to."""

import ipaddress
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from prime_context.errors import BadInput

SECRET_HEADER = "x-prime-context-secret"
# These describe one hop. Bodies are passed on decoded, but for a request in a coding that the proxy does not read.
ONE_HOP = {
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer"),
    *("transfer-encoding", "upgrade", "expect", "host", "content-length", "content-encoding", "accept-encoding"),
    SECRET_HEADER,
}


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in ONE_HOP)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def open_session() -> aiohttp.ClientSession:
    """It adds nothing of its own: no cookie, no header, and no limit on connections or on a reply's time."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=30),
        skip_auto_headers=("User-Agent", "Accept", "Content-Type"),
    )


@dataclass(frozen=True, slots=True)
class Upstream:
    origin: str
    path: str
    """Without a last slash."""
    via: str | None
    """The network's own proxy, from `HTTPS_PROXY` and its kin."""

    @classmethod
    def parse(cls, text: str) -> "Upstream":
        try:
            url = URL(text.strip())
        except ValueError:
            url = URL()
        if url.user or url.password or url.query_string or url.fragment:
            raise BadInput("the upstream URL must have no user, password or query; the client sends its own key")
        if url.scheme not in ("http", "https") or not url.host:
            raise BadInput(f"the upstream must be a URL such as https://api.openai.com/v1, not {text!r}")
        direct = is_loopback(url.host) or urllib.request.proxy_bypass(url.host)
        via = None if direct else urllib.request.getproxies().get(url.scheme)
        return cls(str(url.origin()), url.raw_path.rstrip("/"), via)

    def url(self, target: str) -> URL:
        """Where a path and query go. A client may be given the upstream's own path, or just `/v1`, or none."""
        if not target.startswith(f"{self.path}/"):
            versioned = self.path.endswith("/v1") and target.startswith("/v1/")
            target = self.path + (target.removeprefix("/v1") if versioned else target)
        return URL(self.origin + target, encoded=True)
