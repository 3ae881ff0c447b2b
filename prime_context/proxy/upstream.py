"""The one server that a proxy forwards to."""

from dataclasses import dataclass

import aiohttp
from yarl import URL

from prime_context.errors import BadInput
from prime_context.wire.forwarding import http_proxy_for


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
    """The network's own proxy, from `HTTPS_PROXY` and the like."""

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
        return cls(str(url.origin()), url.raw_path.rstrip("/"), http_proxy_for(str(url)))

    def url(self, target: str) -> URL:
        """Where a path and query go. A client may be given the upstream's own path, or just `/v1`, or none."""
        if not target.startswith(f"{self.path}/"):
            versioned = self.path.endswith("/v1") and target.startswith("/v1/")
            target = self.path + (target.removeprefix("/v1") if versioned else target)
        return URL(self.origin + target, encoded=True)
