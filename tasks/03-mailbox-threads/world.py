"""The bindery's conversations as they really went, and which copies of each message survive."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

DOMAIN = "falzbein.example.com"
LIST = "guild-l@lists.example.net"
PRIVATE = ["ines.carvalho@post.example.net", "tobi77@webmail.example.org"]
STAFF = [f"marta@{DOMAIN}", f"ines@{DOMAIN}", f"orders@{DOMAIN}", f"tobias@werkstatt.{DOMAIN}", *PRIVATE]
HOSTS = ["example.org", "post.example.net", "webmail.example.org", "uni.example.edu", f"papier-{DOMAIN}"]
NAMES = ["Adeyemi", "Björk", "Castellanos", "Dürr", "Eze", "Fontaine", "Gallagher", "Høgh", "Iwasaki", "Jovanovic"]
SUBJECTS = [
    "Quote",
    "Rebinding a family Bible",
    "Kostenvoranschlag für Gästebücher in Halbleder mit Goldprägung und Lesebändchen",
    "Devis – reliure d’un atlas, 450 €",
    "[Order 1182] Slipcases",
    "Реставрация переплёта старого словаря",
    "和綴じの見積もりについて",
    "Repair: loose boards, torn spine",
    "Thesis binding, three copies by Friday, with the university crest blocked in silver on the front board",
    "Marmorpapier für Vorsätze",
]
FILE_NAMES = [
    "proof.pdf",
    "proof.pdf",
    "Maße und Prägung.pdf",
    "spine photo.jpg",
    "C:\\Scans\\cover.jpg",
    "art/crest.eps",
]


@dataclass(frozen=True)
class Copy:
    store: str
    arrived: datetime
    deleted: bool = False
    stripped: bool = False


@dataclass(eq=False)
class Message:
    id: str
    sent: datetime
    sender: str
    recipients: list[str]
    subject: str
    prefix: str = ""
    named: list["Message"] = field(default_factory=list)
    """The ancestors in its headers, oldest first."""
    parent: "Message | None" = None
    role: str = "letter"
    """Or form, post, note (between colleagues), auto, bounce, bounced."""
    good_date: bool = True
    files: list[tuple[str, bytes]] = field(default_factory=list)
    copies: list[Copy] = field(default_factory=list)

    @property
    def kept(self) -> list[Copy]:
        return [copy for copy in self.copies if not copy.deleted]

    @property
    def date(self) -> datetime:
        if self.good_date:
            return self.sent
        received = [copy for copy in self.kept if copy.store != "sent"]
        return min(copy.arrived for copy in received or self.kept)


def stamp(moment: datetime) -> str:
    return f"{moment:%Y-%m-%dT%H:%M:%SZ}"


class Bindery:
    def __init__(self, seed: int) -> None:
        self.rng = random.Random(seed)
        self.threads: list[list[Message]] = []

    def customer(self) -> str:
        name = self.rng.choice(NAMES).lower().encode("ascii", "ignore").decode()
        return f"{name}{len(self.threads)}@{self.rng.choice(HOSTS)}"

    def message(self, after: datetime, sender: str, to: str, subject: str, role: str = "letter") -> Message:
        rng = self.rng
        # Hours apart, so that a date taken from a Received header leaves the order alone.
        sent = after + timedelta(minutes=rng.randrange(180, 5000))
        message = Message(
            f"{rng.getrandbits(44):X}.x{rng.randrange(99)}@{sender.split('@')[1]}", sent, sender, [to], subject
        )
        message.role = role
        stores = ["server", "thunderbird", "sun", "laptop"] + ["sent"] * 3 * (sender in STAFF)
        if role == "post":
            chosen = rng.choice([["list"], ["list", "server"], ["laptop"]])
        else:
            chosen = rng.sample(stores, rng.choice([1, 1, 2, 3]))
            message.good_date = role == "form" or rng.random() > 0.15
        message.copies = [Copy(store, sent + timedelta(seconds=rng.randrange(20, 3000))) for store in chosen]
        if role == "letter" and rng.random() < 0.3:
            message.files = [(name, rng.randbytes(rng.randrange(200, 900))) for name in rng.sample(FILE_NAMES, 2)]
            if rng.random() < 0.3:
                message.copies.append(Copy("thunderbird", sent + timedelta(seconds=3100), stripped=True))
        elif role == "letter" and rng.random() < 0.1:
            message.copies.append(Copy("thunderbird", sent + timedelta(seconds=5), deleted=True))
        return message

    def begin(self, sender: str, to: str, role: str = "letter") -> list[Message]:
        start = datetime(2022, 1, 3, tzinfo=UTC) + timedelta(minutes=self.rng.randrange(900_000))
        first = self.message(start, sender, to, self.rng.choice(SUBJECTS), role)
        self.threads.append([first])
        return self.threads[-1]

    def reply(self, thread: list[Message], parent: Message, sender: str, to: str, role: str = "letter") -> Message:
        message = self.message(thread[-1].sent, sender, to, parent.subject, role)
        message.prefix = self.rng.choice(["Re: ", "Re: ", "RE: ", "AW: Re: ", "Re[2]: ", "SV: WG: ", "Re : ", "Antw: "])
        message.named = [*parent.named, parent]
        message.parent = next((ancestor for ancestor in reversed(message.named) if ancestor.kept), None)
        thread.append(message)
        return message

    def lose(self, message: Message) -> None:
        message.copies = [Copy(self.rng.choice(["thunderbird", "laptop"]), message.sent, deleted=True)]

    def exchange(self, n: int) -> None:
        rng, staff, customer = self.rng, self.rng.choice(STAFF), self.customer()
        other = {staff: customer, customer: staff}
        opener = staff if n % 7 == 1 else customer
        thread = self.begin(opener, other[opener], "form" if n % 7 == 0 else "letter")
        first = thread[0]
        if first.role == "form":
            first.id = f"{customer}/{stamp(first.sent)}"
        elif n % 7 == 2:
            self.lose(first)
        elif n % 49 == 3:
            first.subject = ""
        for _ in range(rng.randrange(7)):
            last = thread[-1]
            parent = rng.choice([last, last, *[message for message in thread[1:] or thread if message.role != "form"]])
            from_phone = parent.role == "form" or (parent is last and last.kept and last.subject and rng.random() < 0.2)
            sender = other[parent.sender] if from_phone or rng.random() < 0.8 else parent.sender
            message = self.reply(thread, parent, sender, other[sender])
            if rng.random() < 0.2:
                message.recipients.insert(0, f"archive@{DOMAIN}")
            if message.files and parent.files:
                message.files[0] = ("as discussed.pdf", parent.files[0][1])
            if from_phone:
                message.named = []
            elif rng.random() < 0.1:
                self.lose(message)
            elif rng.random() < 0.08:
                message.subject = f"Delivery date (was: {parent.subject or 'no subject'})"
        if thread[-1].role != "form":
            self.end(thread, n % 10, staff, customer)

    def end(self, thread: list[Message], kind: int, staff: str, customer: str) -> None:
        """The last messages, which decide whether anybody is waiting."""
        last = thread[-1]
        if kind in (0, 1):
            sender, to = (staff, customer) if kind else (customer, staff)
            self.reply(thread, last, sender, to, "auto").prefix = "Re: "
        elif kind == 2:
            self.reply(thread, last, staff, self.rng.choice([name for name in STAFF if name != staff]), "note")
        elif kind == 3:
            answer = self.reply(thread, last, staff, customer, "bounced")
            bounce = self.reply(thread, answer, f"mailer-daemon@{self.rng.choice([DOMAIN, HOSTS[0]])}", staff, "bounce")
            bounce.prefix, bounce.subject = "", "Undelivered Mail Returned to Sender"
        elif kind in (4, 5) and last.subject:
            # Neither a reply months later nor a forward is joined by its subject.
            gap, prefix = (timedelta(days=45), "Re: ") if kind == 4 else (timedelta(), "Fwd: Re: ")
            stray = self.message(last.sent + gap, customer, staff, last.subject)
            stray.prefix = prefix
            self.threads.append([stray])

    def discussion(self) -> None:
        thread = self.begin(self.customer(), LIST, "post")
        for _ in range(self.rng.randrange(1, 7)):
            self.reply(thread, self.rng.choice(thread), self.rng.choice([self.customer(), STAFF[0]]), LIST, "post")

    def tangle(self, n: int) -> None:
        staff, customer = self.rng.choice(STAFF), self.customer()
        thread = self.begin(customer, staff)
        for k in range(4):
            message = self.reply(thread, thread[-1], *[(staff, customer), (customer, staff)][k % 2])
            message.named = message.named[-1:]
        if n % 4 == 0:
            thread[0].named = [thread[0]]
            thread[2].named.append(thread[2])
        elif n % 4 == 1:
            thread[0].named = [thread[self.rng.randint(1, 3)]]
        elif n % 4 == 2:
            thread[0].named, thread[0].parent = [thread[2]], thread[2]
            thread[1].named, thread[1].parent = [thread[3]], None
        else:
            thread[3].sent, thread[3].good_date = thread[0].sent - timedelta(days=2), True
