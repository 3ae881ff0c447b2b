"""Writes messages as their senders' programs did, and files them as each store does."""

import base64
import gzip
import itertools
import random
import re
import textwrap
from collections import defaultdict
from datetime import datetime, timedelta, timezone
from email.utils import format_datetime
from pathlib import Path
from urllib.parse import quote

from world import DOMAIN, NAMES, STAFF, Copy, Message

from kit import write

ZONES = {"+0100": 1, "+0200 (CEST)": 2, "-0000": 0, "GMT": 0, "EST": -5, "PDT": -7, "CET": 1, "CEST": 2, "+0530": 5.5}
BODIES = [
    "Thank you, that suits us.\n\nFrom what I can see the sewing is sound.\n",
    "The cloth samples went out today. Could you confirm the lettering?\n",
    "Here is what the mill wrote:\n\nFrom mill@example.org Tue Mar  1 09:12:44 2022\nFrom: mill@example.org\n"
    "Message-ID: <pasted@example.org>\nDate: Tue, 1 Mar 2022 09:12:44 +0000\nSubject: Greyboard\n\nBack in stock.\n",
    "Please see my notes.\n\n> Is there any news?\n\nKind regards\n",
]


def words(data: list[bytes], charset: str, quoted: bool) -> str:
    def encoded(piece: bytes) -> str:
        if quoted:
            return "Q?" + "".join(chr(b) if bytes([b]).isalnum() else "_" if b == 32 else f"={b:02X}" for b in piece)
        return "B?" + base64.b64encode(piece).decode()

    return "\n ".join(f"=?{charset}?{encoded(piece)}?=" for piece in data)


def header_text(text: str, style: int) -> str:
    """Raw bytes come out as Latin-1 characters, as everywhere in this module."""
    if text.isascii():
        return "\n\t".join(textwrap.wrap(text, 60, break_on_hyphens=False))
    local = next(name for name in ("cp1252", "koi8-r", "iso-2022-jp") if text.encode(name, "replace").count(b"?") == 0)
    pieces = [text[n : n + 16] for n in range(0, len(text), 16)]
    if style == 0:
        return text.encode("cp1252" if local == "cp1252" else "utf-8").decode("latin-1")
    if style == 1:
        return text.encode().decode("latin-1")
    if style == 2:
        return words([text.encode()[n : n + 21] for n in range(0, len(text.encode()), 21)], "UTF-8", quoted=False)
    if style == 3:
        return words(
            [piece.encode(local) for piece in pieces], local.replace("cp1252", "iso-8859-1"), local == "cp1252"
        )
    return words([piece.encode() for piece in pieces], "utf-8", quoted=True)


def in_zone(moment: datetime, hours: float) -> datetime:
    return moment.astimezone(timezone(timedelta(hours=hours)))


def date_header(message: Message, rng: random.Random) -> str:
    zone = rng.choice(list(ZONES))
    local = in_zone(message.sent, ZONES[zone])
    if message.role == "form":
        return local.isoformat()
    if message.good_date:
        shapes = ["%a, %d %b %Y %H:%M:%S"] * 3 + ["%d %b %y %H:%M:%S", "%a, %d %b %Y %H:%M"]
        return f"{local:{rng.choice(shapes)}} {zone}"
    future = f"{local:%d %b} 2099 10:00:00 +0100"
    return rng.choice(
        ["", "Thu, 01 Jan 1970 00:00:07 +0000", future, f"{local:%d.%m.%Y %H:%M}", f"{local:%a, %d %b %Y %T}"]
    )


def address(email: str, rng: random.Random) -> str:
    name = f"{rng.choice(NAMES)}, {email[0].upper()}."
    shown = f'"{name}"' if name.isascii() else words([name.encode()], "utf-8", quoted=True)
    return rng.choice([email, f"{shown} <{email}>", f"{shown} <{email.title()}>"])


def thread_headers(message: Message, rng: random.Random) -> dict[str, str]:
    ids = [f"<{ancestor.id}>" for ancestor in message.named]
    if not ids:
        return {}
    both = {
        "In-Reply-To": ids[-1] + rng.choice(["", "", " (your message of last week)"]),
        "References": "\n\t".join(ids),
    }
    if message.named[-1] is message.parent and rng.random() < 0.2:
        return {"In-reply-to": ids[-1]}
    return {"References": "".join(ids)} if rng.random() < 0.1 else both


def file_part(name: str, content: bytes, style: int) -> str:
    quoted = name.replace("\\", "\\\\") if name.isascii() else words([name.encode()], "utf-8", quoted=False)
    head, tail = quote(name[:6], ""), quote(name[6:], "")
    disposition = [
        f'\nContent-Disposition: attachment; filename="{quoted}"',
        f"\nContent-Disposition: attachment;\n filename*0*=utf-8''{head};\n filename*1*={tail}",
        f'\nContent-Disposition: inline; filename="{quoted}"',
        "",
    ][style]
    kind = "application/octet-stream" + ("" if disposition else f'; name="{quoted}"')
    encoded = base64.encodebytes(content).decode()
    return f"Content-Type: {kind}{disposition}\nContent-Transfer-Encoding: base64\n\n{encoded}"


def body_of(message: Message, copy: Copy, rng: random.Random) -> tuple[str, str]:
    text, style = rng.choice(BODIES), rng.randrange(4)
    if message.role == "bounce":
        kind = "multipart/report; report-type=delivery-status"
        parts = [
            "\nYour message could not be delivered: mailbox full.\n",
            "Content-Type: message/delivery-status\n\nReporting-MTA: dns; example.org\n\nStatus: 5.2.2\n",
            f"Content-Type: text/rfc822-headers\n\nMessage-ID: <{message.named[-1].id}>\n",
        ]
    elif message.files:
        kind, parts = "multipart/mixed", [f"Content-Type: text/plain\n\n{text}"]
        for name, content in message.files:
            stub = f'Content-Type: text/x-moz-deleted; name="Deleted: {quote(name)}"\n\nYou deleted an attachment.\n'
            parts.append(stub if copy.stripped else file_part(name, content, style))
        logo = "Content-ID: <logo@example.org>\n" + file_part("logo.png", b"\x89PNG logo", 2)
        parts += rng.choice([[], [logo], [file_part("smime.p7s", rng.randbytes(90), 0)]])
    else:
        return "text/plain; charset=us-ascii", text
    return f'{kind};\n boundary="=_part"', "".join(f"--=_part\n{part}\n" for part in parts) + "--=_part--\n"


def render(message: Message, copy: Copy) -> tuple[dict[str, str], str]:
    # Seeded by the message, so that its copies agree in what the sender wrote.
    rng = random.Random(message.id)
    headers = {}
    if copy.store not in ("sent", "list"):
        times = [format_datetime(in_zone(copy.arrived, 1)), format_datetime(message.sent)]
        hops = [
            f"from relay.example.net (helo=relay; tls) by mx.{DOMAIN};\n\t{times[0]}",
            f"by relay.example.net; {times[1]}",
        ]
        headers["Received"] = "\nReceived: ".join(hops)
    tag = (
        "[guild-l] " if message.role == "post" else "[EXT] " * (copy.store == "server" and message.sender not in STAFF)
    )
    subject = header_text(message.prefix + message.subject, rng.randrange(5))
    headers |= {
        "From": address(message.sender, rng),
        "To": address(message.recipients[0], rng),
        "Cc": ", ".join(address(email, rng) for email in message.recipients[1:]),
        "Date": date_header(message, rng),
        "Subject": (tag + subject).strip(),
        rng.choice(["Message-ID", "Message-Id"]): rng.choice(["", "\n "]) + f"<{message.id}>"
        if message.role != "form"
        else "",
        **thread_headers(message, rng),
    }
    if message.role == "auto":
        headers |= rng.choice(
            [{"Auto-Submitted": "auto-replied"}, {"X-Autoreply": "yes"}, {"Precedence": "auto_reply"}]
        )
    elif message.role == "letter" and rng.random() < 0.1:
        headers["Auto-Submitted"] = "no"
    if copy.store == "list":
        headers |= {"From": f"{message.sender.replace('@', ' at ')} (Guild member)", "To": ""}
    elif message.role == "post":
        headers["List-Id"] = "Bookbinders' guild <guild-l.lists.example.net>"
    headers["MIME-Version"] = "1.0"
    headers["Content-Type"], body = body_of(message, copy, rng)
    return headers, body


def join(headers: dict[str, str], body: str) -> str:
    return "".join(f"{name}: {value}\n" for name, value in headers.items() if value) + "\n" + body


def mbox_entry(message: Message, copy: Copy, rng: random.Random) -> tuple[str, str]:
    """The file that the copy is in, and its text there."""
    headers, body = render(message, copy)
    year, envelope = copy.arrived.year, message.sender
    if copy.store == "sun":
        path = f"sun/{rng.choice(['mbox', 'workshop'])}"
        headers["Content-Length"] = str(len(body))
    else:
        body = re.sub("(?m)^From ", ">From ", body)
        path = f"server/{year}.mbox" + ".gz" * (year < 2023)
    if copy.store == "list":
        path, envelope = f"list/{year}-q{(copy.arrived.month + 2) // 3}.txt.gz", envelope.replace("@", " at ") + " "
    elif copy.store in ("thunderbird", "sent"):
        folder = (
            "Sent" if copy.store == "sent" else rng.choice(["Inbox", "Inbox.sbd/Kunden", "Inbox.sbd/Kunden.sbd/Alt"])
        )
        path, envelope = f"thunderbird/{folder}", "-"
        headers = {"X-Mozilla-Status": f"{rng.choice([0x0, 0x1, 0x13, 0x1005]) | 8 * copy.deleted:04x}"} | headers
    text = f"From {envelope} {copy.arrived.ctime()}\n{join(headers, body)}\n"
    return path, text.replace("\n", "\r\n") if envelope == "-" else text


def write_mboxes(mail: Path, copies: list[tuple[Message, Copy]], rng: random.Random) -> None:
    boxes = defaultdict(list)
    for message, copy in copies:
        path, text = mbox_entry(message, copy, rng)
        boxes[path].append(text.encode("latin-1"))
    for path, entries in boxes.items():
        write(mail / path, gzip.compress(b"".join(entries), mtime=0) if path.endswith(".gz") else b"".join(entries))
        if path.startswith("thunderbird"):
            write(
                mail / f"{path}.msf",
                '// <!-- <mdb:mork:z v="1.4"/> -->\n< <(a=c)> (80=ns:msg:db:row:scope:msgs:all)>\n',
            )
    write(mail / "thunderbird/msgFilterRules.dat", 'version="9"\nlogging="no"\n')


def write_maildir(laptop: Path, copies: list[tuple[Message, Copy]], rng: random.Random) -> None:
    # Taken in turn, so that even a small Maildir has `new` and `cur` in every folder.
    folders = ["", ".Customers", ".Customers.Done"]
    kept = itertools.cycle(itertools.product(["new/{}", "cur/{}:2,S", "cur/{}:2,FRS"], folders))
    gone = itertools.cycle(itertools.product(["tmp/{}", "cur/{}:2,ST", "cur/{}:2,RST"], folders))
    for n, (message, copy) in enumerate(copies):
        place, folder = next(gone if copy.deleted else kept)
        name = f"{copy.arrived.timestamp():.0f}.M{n}P{rng.randrange(9999)}.ThinkPad"
        write(laptop / folder / place.format(name), join(*render(message, copy)).encode("latin-1"))
    write(laptop / "dovecot-uidlist", "3 V1641200000 N1\n")
