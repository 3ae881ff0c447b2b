"""Opens a log that may be compressed."""

import bz2
import gzip
import lzma
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any, cast

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".zst": zstd.open, ".xz": lzma.open, ".bz2": bz2.open}
DAMAGED = (gzip.BadGzipFile, zlib.error, zstd.ZstdError, lzma.LZMAError, EOFError)
"""What unpacking a damaged file raises."""


def open_log(path: Path) -> IO[bytes]:
    return cast(IO[bytes], OPENERS.get(path.suffix.lower(), open)(path, "rb"))
