"""What every server here that passes requests on must agree about."""

import ipaddress
import urllib.request
from collections.abc import Mapping

from multidict import CIMultiDict
from yarl import URL

MOST_BODY = 64 * 2**20
"""Bytes, before and after decompression."""
# These describe one connection, or the coding of a body that is passed on decoded.
HOP_BY_HOP = {
    *("connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te", "trailer"),
    *("transfer-encoding", "upgrade", "expect", "host", "content-length", "content-encoding", "accept-encoding"),
}


def end_to_end(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict((name, value) for name, value in headers.items() if name.lower() not in HOP_BY_HOP)


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def http_proxy_for(url: str) -> str | None:
    """The network's proxy for `url`, from `HTTPS_PROXY` and the like. Loopback is always reached directly."""
    scheme, host = URL(url).scheme, URL(url).host or ""
    return None if is_loopback(host) or urllib.request.proxy_bypass(host) else urllib.request.getproxies().get(scheme)
