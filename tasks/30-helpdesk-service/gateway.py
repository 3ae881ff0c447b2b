"""The mail gateway's folders. Each email is written for a known ticket, which is changed as the email is made."""

import base64
import gzip
import io
import json
import quopri
import tarfile
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta, timezone
from email.utils import format_datetime

from ticketbox import rich
from world import ANSWERS, DOMAIN, QUESTIONS, Comment, Desk, Person, Text, Ticket, World, stamp

HISTORY = [
    "",
    "",
    "\n\n-- \nSent from my phone",
    "\n\nOn Fri, 30 May 2025 at 09:12, Larkfield Support wrote:\n> Thanks for getting in touch.",
    "\n\n-----Original Message-----\nFrom: Larkfield Support\n\nThanks for getting in touch.",
    "\n\n> ## Please type your reply above this line ##\n> Your request has been updated.",
]
AUTOMATIC = [("Auto-Submitted", "auto-replied"), ("Auto-Submitted", "Auto-Generated"), ("Precedence", "Bulk")]
FATES = {"fresh": 27, "reply": 50, "stranger": 2, "closed": 3, "automatic": 7, "spam": 7, "duplicate": 4}

type Headers = dict[str, str]


@dataclass(frozen=True)
class Delivery:
    arrived: datetime
    queue: str
    data: bytes
    events: list[str]


@dataclass(frozen=True)
class Batch:
    files: dict[str, bytes]
    counts: dict[str, int]


def multipart(kind: str, boundary: str, parts: list[str]) -> str:
    inside = "".join(f"--{boundary}\n{part}\n" for part in parts)
    return f'Content-Type: multipart/{kind}; boundary="{boundary}"\n\n{inside}--{boundary}--\n'


class Gateway:
    def __init__(self, world: World, desk: Desk) -> None:
        self.world, self.desk, self.rng = world, desk, world.rng
        self.threads: dict[int, list[str]] = defaultdict(list)
        self.old_tags: dict[int, str] = {}
        self.imported: list[str] = []
        self.serial = 0
        self.last_id = max(desk)
        self.closed = [ticket for ticket in desk.values() if ticket.status == "closed"]
        self.live = [ticket for ticket in desk.values() if ticket.status != "closed"]

    def batch(self, start: datetime, size: int, upgraded: bool, damaged: bool) -> Batch:
        rng = self.rng
        counts = Counter(dict.fromkeys(["created", "appended", "duplicate", "automatic", "spam", "rejected"], 0))
        deliveries = []
        merged = [ticket for ticket in self.live if ticket.merged_into]
        queues = (f"{number:08X}" for number in rng.sample(range(2**28, 2**32), size))
        for index, second in enumerate(sorted(rng.sample(range(27 * 86400), size))):
            at = start + timedelta(seconds=second)
            fate = rng.choices(list(FATES), list(FATES.values()))[0] if index else "fresh"
            if damaged and index % 10 == 5:
                fate, text = self._damaged(at, index // 10 % 6)
            elif merged and index % 5 == 0:
                fate, text = "appended", self._reply(merged.pop(), at)
            else:
                fate, text = self._email(fate, at)
            counts[fate] += 1
            if upgraded and fate != "spam" and index % 9 == 0:
                text = self._forwarded(text, at)
            events = ["quarantine"] if fate == "spam" else ["quarantine", "release"] if index % 40 == 7 else ["deliver"]
            data = text.replace("\n", "\r\n").encode("latin-1")
            deliveries.append(Delivery(at + timedelta(minutes=rng.choice([1, 2, 5, 2000])), next(queues), data, events))
        return Batch(self._bundles(deliveries) | self._log(deliveries, upgraded), dict(counts))

    def _email(self, fate: str, at: datetime) -> tuple[str, str]:
        rng, world = self.rng, self.world
        if fate == "duplicate":
            return fate, rng.choice(self.imported[-300:])
        if fate == "fresh":
            return "created", self._open(rng.choice(world.customers), at, None)
        if fate == "closed":
            ticket = rng.choice(self.closed)
            return "created", self._open(ticket.requester, at, ticket)
        ticket = rng.choice(self.live if rng.random() < 0.4 else self.live[-60:])
        if fate == "reply":
            return "appended", self._reply(ticket, at)
        if fate == "stranger":
            writer = next(person for person in rng.sample(world.customers, 2) if person != ticket.requester)
            return "created", self._open(writer, at, ticket)
        if fate == "automatic":
            headers = self._headers(ticket.requester, at, "Out of office") | dict([rng.choice(AUTOMATIC)])
            return fate, self._render(headers, "I am away until Monday.")
        headers = self._headers(Person("Prize Desk", "win@lucky.example.org"), at, "Your invoice is waiting")
        return fate, self._render(headers, "Claim your reward today.")

    def _headers(self, writer: Person, at: datetime, subject: str) -> Headers:
        rng = self.rng
        self.serial += 1
        address = rng.choice([writer.email, writer.email, writer.email.title()])
        first, last = writer.name.split()
        zone = timezone(timedelta(minutes=rng.choice([0, 60, 120, -420, 330])))
        headers = {
            "From": rng.choice([address, f"{writer.name} <{address}>", f'"{last}, {first}" <{address}>']),
            "To": f"support@{DOMAIN}",
            "Date": format_datetime(at.astimezone(zone)),
            rng.choice(["Message-ID", "Message-Id"]): f"<{self.serial}.{rng.getrandbits(32):x}@mail.example.net>",
            "Subject": subject,
        }
        extras = [("Auto-Submitted", "no"), ("Reply-To", "family@example.org"), ("X-Spam-Flag", "YES")]
        return headers | dict(extra for extra in extras if rng.random() < 0.04)

    def _pointing_at(self, ticket: Ticket, writer: Person, at: datetime) -> Headers:
        """Headers that lead to the ticket in one of the three ways."""
        rng, thread = self.rng, self.threads[ticket.id]
        notice = f"<notice.{rng.getrandbits(32):x}@{DOMAIN}>"
        tagged = ticket.id in self.world.desk and (not thread or rng.random() < 0.3)
        tag = f"[#{ticket.id}] " if tagged else self.old_tags.get(ticket.id, "")
        subject = "" if ticket.subject == "(no subject)" else ticket.subject
        headers = self._headers(writer, at, f"{rng.choice(['Re: ', 'RE: Re: ', 'AW: ', 'Fwd: RE: '])}{tag}{subject}")
        if tagged:
            return headers | {"In-Reply-To": notice}
        if rng.random() < 0.6:
            return headers | {"In-Reply-To": rng.choice(thread)}
        # Some people start a new matter by answering an old email, whose id then heads the references.
        other = self.threads[rng.choice(self.live).id][:1]
        return headers | {"In-Reply-To": notice, "References": "\n ".join([*other, *thread[-2:], notice])}

    def _open(self, writer: Person, at: datetime, about: Ticket | None) -> str:
        rng = self.rng
        self.last_id += 1
        subject = about.subject if about else self.world.subject() if self.last_id % 50 else ""
        ticket = self.desk[self.last_id] = Ticket(self.last_id, subject or "(no subject)", writer, at)
        if about:
            headers = self._pointing_at(about, writer, at)
            if about.id in self.world.desk:
                self.old_tags[ticket.id] = f"[#{about.id}] "
        else:
            headers = self._headers(
                writer, at, subject + (f" [#{rng.randint(700000, 799999)}]" if rng.random() < 0.03 else "")
            )
            if rng.random() < 0.15:
                headers |= {"From": f"Website <forms@{DOMAIN}>", "Reply-To": f"{writer.name} <{writer.email}>"}
        if rng.random() < 0.2:
            name, value, ticket.priority = rng.choice(
                [
                    ("X-Priority", "1 (Highest)", "high"),
                    ("X-Priority", "2", "high"),
                    ("X-Priority", "3 (Normal)", "normal"),
                    ("Importance", "high", "high"),
                    ("Importance", "low", "normal"),
                ]
            )
            headers[name] = value
        self.live.append(ticket)
        return self._deliver(ticket, writer, at, headers)

    def _reply(self, ticket: Ticket, at: datetime) -> str:
        writer = self.rng.choice(self.world.active) if self.rng.random() < 0.25 else ticket.requester
        headers = self._pointing_at(ticket, writer, at)
        while ticket.merged_into:
            ticket = self.desk[ticket.merged_into]
        if ticket.status in (("pending", "resolved") if writer == ticket.requester else ("new",)):
            ticket.status = "open"
        ticket.version += 1
        return self._deliver(ticket, writer, at, headers)

    def _deliver(self, ticket: Ticket, writer: Person, at: datetime, headers: Headers) -> str:
        text = self.world.text(QUESTIONS if writer == ticket.requester else ANSWERS)
        if self.serial % 70 == 0:
            text = Text("", "(no text)")
        elif self.serial % 20 == 0:
            text = Text(f"> Which model is it?\n{text.typed}", f"> Which model is it?\n{text.kept}")
        ticket.comments.append(Comment(writer, text, at))
        self.threads[ticket.id].append(headers.get("Message-ID") or headers["Message-Id"])
        self.imported.append(self._render(headers, text.typed, from_customer=writer == ticket.requester))
        return self.imported[-1]

    def _part(self, kind: str, text: str) -> str:
        """A MIME part, as text in which each character stands for a byte."""
        charset = self.rng.choice(["utf-8", "utf-8", "windows-1252"])
        encoding = self.rng.choice(["8bit", "quoted-printable", "base64"])
        data = text.encode(charset)
        if encoding != "8bit":
            data = base64.encodebytes(data) if encoding == "base64" else quopri.encodestring(data)
        head = f"Content-Type: text/{kind}; charset={charset}\nContent-Transfer-Encoding: {encoding}"
        return f"{head}\n\n{data.decode('latin-1')}"

    def _render(self, headers: Headers, text: str, from_customer: bool = False) -> str:
        rng = self.rng
        form = rng.random()
        content = self._part("plain", text + rng.choice(HISTORY) + "\n")
        if form < 0.25:
            page = f"<html><head><style>p {{margin: 0}}</style></head><body>{rich(text, rng.random() < 0.5)}"
            page = self._part(
                "html", f"{page}<blockquote><p>Thanks for getting in touch.</p></blockquote></body></html>"
            )
            content = page if form < 0.12 else multipart("alternative", f"alt{self.serial}", [content, page])
        if rng.random() < 0.07:
            attachment = (
                'Content-Type: text/plain\nContent-Disposition: attachment; filename="ride.txt"\n\nE07 at 14 km'
            )
            if from_customer and rng.random() < 0.3:
                attachment = (
                    f"Content-Type: message/rfc822\nContent-Disposition: attachment\n\nFrom: shop@{DOMAIN}\n"
                    f"Date: Mon, 05 May 2025 10:00:00 +0000\nMessage-ID: <order.{self.serial}@{DOMAIN}>\n"
                    "Subject: Your order\n\nThank you for your order."
                )
            content = multipart("mixed", f"mix{self.serial}", [content, attachment])
        return self._head(headers) + content

    @staticmethod
    def _head(headers: Headers) -> str:
        subject = headers["Subject"]
        if not subject.isascii():
            pieces = (subject[start : start + 30].encode() for start in range(0, len(subject), 30))
            subject = "\n ".join(f"=?utf-8?B?{base64.b64encode(piece).decode()}?=" for piece in pieces)
        lines = headers | {"Subject": subject.replace(" with my ", "\n with my "), "MIME-Version": "1.0"}
        return "".join(f"{name}: {value}\n" for name, value in lines.items())

    def _forwarded(self, email: str, at: datetime) -> str:
        headers = self._headers(
            self.rng.choice(self.world.active), at + timedelta(hours=20), "Fwd: came to me directly"
        )
        parts = [self._part("plain", "One for the desk.\n"), f"Content-Type: message/rfc822\n\n{email}"]
        return self._head(headers) + multipart("mixed", f"fwd{self.serial}", parts)

    def _damaged(self, at: datetime, kind: int) -> tuple[str, str]:
        writer = self.rng.choice(self.world.customers)
        headers = self._headers(writer, at, "Wheel out of true")
        if kind == 0:
            self.last_id += 1
            words = "The café bill was £12."
            comments = [Comment(writer, Text(words, words), at)]
            self.desk[self.last_id] = Ticket(self.last_id, headers["Subject"], writer, at, comments)
            return "created", f"{self._head(headers)}Content-Type: text/plain; charset=x-bikemail\n\n{words}\n"
        if kind == 1:
            return "rejected", ""
        if kind == 2:
            headers["Date"] = "some time last week"
        else:
            lost = ["from", "date", "message-id"][kind - 3]
            headers = {name: value for name, value in headers.items() if name.lower() != lost}
        return "rejected", self._render(headers, "It wobbles.")

    @staticmethod
    def _bundles(deliveries: list[Delivery]) -> dict[str, bytes]:
        days: dict[str, list[Delivery]] = defaultdict(list)
        for delivery in sorted(deliveries, key=lambda delivery: delivery.queue):
            days[f"{delivery.arrived:%Y-%m-%d}.tar.gz"].append(delivery)
        files = {}
        for name, members in days.items():
            buffer = io.BytesIO()
            with tarfile.open(fileobj=buffer, mode="w") as bundle:
                for delivery in members:
                    entry = tarfile.TarInfo(f"{delivery.queue}.eml")
                    entry.size = len(delivery.data)
                    bundle.addfile(entry, io.BytesIO(delivery.data))
            files[name] = gzip.compress(buffer.getvalue(), 1, mtime=0)
        return files

    def _log(self, deliveries: list[Delivery], upgraded: bool) -> dict[str, bytes]:
        lines = []
        for index, delivery in enumerate(deliveries):
            for step, event in enumerate(delivery.events):
                time, queue = stamp(delivery.arrived + timedelta(hours=9 * step)), delivery.queue
                score = self.rng.randint(0, 65) / 10 + (0 if event == "deliver" else 4)
                if upgraded and event == "release":
                    lines.append(json.dumps({"ts": time, "type": "admin", "op": "release", "queue_ids": [queue]}))
                elif upgraded:
                    verdict = {
                        "disposition": "accepted" if event == "deliver" else "quarantined",
                        "score": round(score, 1),
                    }
                    lines.append(json.dumps({"ts": time, "type": "scan", "queue_id": queue, "verdict": verdict}))
                elif event == "release":
                    lines.append(f"{time} mx1 qadmin: released {queue} from quarantine (by postmaster)")
                else:
                    lines.append(f"{time} mx1 filter: {queue}: action={event} score={score:.1f}")
            if index % 200 == 3:
                time = stamp(delivery.arrived)
                reload = json.dumps({"ts": time, "type": "admin", "op": "reload"})
                lines.append(reload if upgraded else f"{time} mx1 filter: rules reloaded")
        return {"filter.jsonl" if upgraded else "filter.log": "".join(f"{line}\n" for line in sorted(lines)).encode()}
