"""What a container with a network needs from the host: names, certificates, and where packages come from."""

import functools
import os
import re
import ssl
import subprocess
import sys
from pathlib import Path

import certifi

from harness.log import log
from harness.scratch import own_scratch

CERTIFICATES = "/etc/pcbench-certificates.pem"
NAME_SOURCES = b"passwd: files\ngroup: files\nhosts: files dns\n"
# Each tool has its own name for the same setting.
TRUST = dict.fromkeys(
    ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS"),
    CERTIFICATES,
)
PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
INDEXES = (
    *("PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST"),
    *("UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL"),
    *("NPM_CONFIG_REGISTRY", "GOPROXY"),
)


def name_files() -> dict[str, Path]:
    """The host's files for looking up names, by their path in a container."""
    return {name: Path(name).resolve() for name in ("/etc/resolv.conf", "/etc/hosts") if Path(name).exists()}


@functools.cache
def network_files() -> dict[str, Path]:
    """Files that a container with a network mounts, by their path there."""
    # The host's authorities may include a company's own.
    trusted = Path(ssl.get_default_verify_paths().cafile or certifi.where()).read_bytes()
    files = {}
    # The runtime's own nsswitch.conf rules out DNS.
    for path, content in ((CERTIFICATES, trusted), ("/etc/nsswitch.conf", NAME_SOURCES)):
        files[path] = own_scratch() / Path(path).name
        files[path].write_bytes(content)
        files[path].chmod(0o644)
    return files


def package_settings() -> dict[str, str]:
    """The user's proxies and package indexes, as a `Spec.environment` in which to install dependencies.

    A setting that may hold a password is left out, because installing runs other people's code.
    """
    wanted = {name: value for name, value in os.environ.items() if name.upper() in PROXIES + INDEXES}
    settings = {}
    for name, value in {**_pip_settings(), **wanted}.items():
        if re.search(r"[@?]", value):
            log.warning("%s may hold a password, so containers do not get it", name)
        # An index in a folder of the host is not there in a container.
        elif remote := [word for word in value.split() if not word.startswith(("file:", "/"))]:
            settings[name] = " ".join(remote)
    return settings


@functools.cache
def _pip_settings() -> dict[str, str]:
    """What pip's configuration files say of indexes, under the names of its variables."""
    listed = subprocess.run([sys.executable, "-m", "pip", "config", "list"], capture_output=True, text=True).stdout
    found = re.findall(r"^(?:global|install)\.([a-z-]+)='(.*)'$", listed, re.MULTILINE)
    settings = {f"PIP_{key.upper().replace('-', '_')}": value.replace(r"\n", " ") for key, value in found}
    return {name: value for name, value in settings.items() if name in INDEXES}
