"""Append-only journals, one for each year in which we wrote something. First line says the format.

#kitty 1   (1.x, on the Windows laptop, so cp1252)
    id|date|amount|category|payee          spending was POSITIVE back then

#kitty 2   (utf-8)
    A|id|date|amount|category|payee|note   add
    E|id|date|amount|category|payee|note   edit: the whole entry again
    D|id                                   delete
"""

import datetime
import glob
import os

from kitty import util
from kitty.models import Entry


class Journal:
    def __init__(self, home, settings):
        self.home = home
        self.settings = settings
        self.entries = {}
        self._load()

    def _load(self):
        deleted = set()
        for path in sorted(glob.glob(os.path.join(self.home, "journal-*.txt"))):
            with open(path, encoding="utf-8", errors="replace") as f:
                version = f.readline().split()[-1]
                for line in f:
                    line = line.strip()
                    if not line or line.startswith("#"):
                        continue
                    try:
                        if version == "1":
                            self._old_line(line)
                        elif line.startswith("D"):
                            deleted.add(int(line[2:]))
                        else:
                            self._line(line)
                    except Exception:
                        pass  # TODO why does this happen sometimes
        for id in deleted:
            self.entries.pop(id, None)

    def _old_line(self, line):
        id, date, amount, category, payee = line.split("|")
        self._keep(Entry(int(id), util.old_date(date), -util.to_cents(amount), category, payee))

    def _line(self, line):
        _, id, date, amount, category, payee, note = line.split("|")
        self._keep(Entry(int(id), date, util.to_cents(amount), category, payee, note))

    def _keep(self, e):
        e.category = self.settings.category(e.category)
        self.entries[e.id] = e

    def _append(self, *fields):
        os.makedirs(self.home, exist_ok=True)
        path = os.path.join(self.home, "journal-%d.txt" % datetime.date.today().year)
        new = not os.path.exists(path)
        with open(path, "a", encoding="utf-8") as f:
            if new:
                f.write("#kitty 2\n")
            f.write("|".join(str(x) for x in fields) + "\n")

    def _write(self, op, e):
        self._append(op, e.id, e.date, e.cents * 0.01, e.category, e.payee, e.note)
        self._keep(e)

    def get(self, id):
        if id not in self.entries:
            raise util.Oops("no entry #%d" % id)
        return self.entries[id]

    def add(self, date, cents, category, payee, note=""):
        e = Entry(max(self.entries, default=0) + 1, date, cents, category, payee, note)
        self._write("A", e)
        return e

    def change(self, e):
        self._write("E", e)

    def delete(self, id):
        self.get(id)
        self._append("D", id)
        del self.entries[id]

    def select(self, start=None, end=None, category=None):
        out = []
        for e in self.entries.values():
            if start and e.date < start:
                continue
            if end and e.date >= end:
                continue
            if category and not e.category.startswith(category):
                continue
            out.append(e)
        out.sort(key=lambda e: (e.date, str(e.id)))
        return out
