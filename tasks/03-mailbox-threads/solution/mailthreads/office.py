"""Who is waiting, and what they sent."""

import re
from collections.abc import Iterator
from pathlib import Path

from mailthreads.headers import Letter, decode


class Staff:
    def __init__(self, path: Path) -> None:
        self.entries = re.sub("#.*", "", path.read_text("utf-8")).lower().split()

    def __contains__(self, address: str) -> bool:
        domains = [entry[1:] for entry in self.entries if entry.startswith("@")]
        return address in self.entries or any(address.endswith((f"@{name}", f".{name}")) for name in domains)


def is_bounce(letter: Letter) -> bool:
    return letter.sender.startswith("mailer-daemon@")


def is_machine(letter: Letter) -> bool:
    header = letter.copies[0].header
    marked = header("auto-submitted").lower() not in ("", "no") or header("precedence").lower() == "auto_reply"
    return marked or bool(header("x-autoreply")) or is_bounce(letter)


def unanswered(thread: list[Letter], staff: Staff) -> list[Letter]:
    if any(copy.store == "list" or copy.header("list-id") for letter in thread for copy in letter.copies):
        return []
    bounced = {letter.parent for letter in thread if is_bounce(letter)}
    waiting = []
    for letter in thread:
        if is_machine(letter):
            continue
        if letter.sender not in staff:
            waiting.append(letter)
        elif letter.id not in bounced and any(address not in staff for address in letter.recipients):
            waiting.clear()
    return waiting


def attachments(letter: Letter) -> Iterator[tuple[str, bytes]]:
    mails = [copy.mail for copy in letter.copies]
    whole = min(mails, key=lambda mail: sum(part.get_content_subtype() == "x-moz-deleted" for part in mail.walk()))
    for part in whole.walk():
        name = re.split(r"[/\\]", decode(part.get_filename("")))[-1]
        is_logo = part.get_content_disposition() == "inline" and "Content-ID" in part
        content = part.get_payload(decode=True)
        if name not in ("", ".", "..", "smime.p7s") and not is_logo and isinstance(content, bytes):
            yield name, content


def save_files(thread: list[Letter], folder: Path) -> None:
    saved: dict[bytes, Path] = {}
    for name, content in (found for letter in thread for found in attachments(letter)):
        if content in saved:
            continue
        path, count = folder / name, 1
        while path in saved.values():
            count += 1
            path = (folder / name).with_stem(f"{Path(name).stem} ({count})")
        saved[content] = path
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
