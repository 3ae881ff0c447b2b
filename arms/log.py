"""What a host or a proxy printed, kept in the attempt's folder."""

from pathlib import Path

HOST_LOG = "host.log"


def last_words(log: Path) -> str:
    with log.open("rb") as file:
        file.seek(max(log.stat().st_size - 250, 0))
        return " ".join(file.read().decode(errors="replace").split()) or "it printed nothing"
