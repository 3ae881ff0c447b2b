"""Everything goes through the command line. Each check has its own copy of the hidden books."""

import copy
import itertools
from dataclasses import replace
from datetime import date

from world import Books, Entry, listing, money

from kit import Case, check, edge_check, equal, expect, scenario

OLD_FILES = [*(f"journal-{year}.txt" for year in range(2020, 2025)), "settings.json", "standing.pickle"]


@scenario
def usual() -> Case:
    """It stays open for all the main checks."""
    return Case()


class Home:
    """A copy of the old files, beside the books that it should hold."""

    def __init__(self, case: Case, folder: str) -> None:
        self.case, self.folder = case, folder
        self.books: Books = copy.deepcopy(case.truth.books)
        case.shell(f"cp -r data {folder}")

    def prints(self, command: str, *expected: str) -> None:
        got = self.case.run(f"python -m kitty --home {self.folder} {command}").stdout.splitlines()
        for number, (line, due) in enumerate(itertools.zip_longest(got, expected), 1):
            equal(line, due, f"`{command}` line {number}")

    def refuses(self, command: str, status: int) -> str:
        complaint = self.case.run(f"python -m kitty --home {self.folder} {command}", status=status).stderr
        expect(complaint.strip(), f"`{command}`: expected a message on standard error, got none")
        return complaint

    def agrees(self, since: str = "2024-01-01") -> None:
        self.prints(f"list --from {since}", *listing([e for e in self.books.entries if str(e.day) >= since]))

    def recent(self, category: str) -> list[Entry]:
        return [e for e in self.books.entries if e.day.year == 2024 and e.within(category) and not e.locked]

    def change(self, old: Entry, new: Entry) -> None:
        self.books.entries[self.books.entries.index(old)] = new

    def recategorise(self, old: str, new: str, first: str, last: str) -> None:
        moved = [entry for entry in self.recent(old) if first <= str(entry.day) <= last]
        self.prints(f"recategorise {old} {new} --from {first} --to {last}", f"changed {len(moved)}")
        for entry in moved:
            self.change(entry, replace(entry, category=new + entry.category.removeprefix(old)))


@check
def stored_data_survives() -> None:
    home = Home(usual(), "kept")
    books = home.books
    home.prints("list", *listing(books.entries))
    home.case.sqlite("kept/kitty.db")
    added = books.enter(date(2024, 11, 2), -29, "food:coffee", "Zoë's | Stall", "new")
    home.prints('add 2024-11-02 -0.29 Supermarket:Coffee "Zoë\'s | Stall" --note new', f"added #{added.number}")
    for name in OLD_FILES:
        equal(home.case.read(f"kept/{name}"), home.case.original(f"data/{name}"), f"{name} after the move")
    home.case.shell("find kept -type f ! -name 'kitty.db*' -delete")
    home.prints("balance", money(sum(entry.cents for entry in books.entries)))
    home.prints("report 2022-12", *books.report("2022-12"))
    orders = [f"{o.payee}\t{money(o.cents)}\t{o.category}\t{next(iter(o.due()), 'ended')}" for o in books.orders]
    home.prints("standing", *orders)
    home.prints("list --category GROCERIES:coffee", *listing([e for e in books.entries if e.within("food:coffee")]))


@check
def commands_follow_the_manual() -> None:
    home = Home(usual(), "mended")
    books = home.books
    last = home.recent("food")[-9].day
    food = [entry for entry in books.entries if entry.within("food") and date(2024, 2, 1) <= entry.day <= last]
    home.prints(f"list --from 2024-02-01 --to {last} --category food", *listing(food))
    home.prints(f"balance --on {last}", money(sum(entry.cents for entry in books.entries if entry.day <= last)))
    home.prints("budget Car 19.99 --from 2023-11", "ok")
    books.budgets["travel"]["2023-11"] = 1999
    for month in ("2023-10", "2023-12", "2024-10"):
        home.prints(f"report {month}", *books.report(month))

    due = sorted((day, n) for n, order in enumerate(books.orders) for day in order.due() if day <= date(2025, 3, 31))
    for day, n in due:
        books.enter(day, books.orders[n].cents, books.orders[n].category, books.orders[n].payee, "standing order")
    home.prints("post --until 2025-03-31", f"posted {len(due)}")
    home.prints("post --until 2025-03-31", "posted 0")
    home.prints(f"delete {books.highest}", f"deleted #{books.entries.pop().number}")
    home.refuses(f"delete {books.highest}", 1)
    entry = books.enter(date(2024, 2, 29), 500, "fun", "Raffle")
    home.prints("add 2024-02-29 -5 fun Raffle --note oops", f"added #{entry.number}")
    home.prints(f"edit {entry.number} --amount 5 --note ''", f"changed #{entry.number}")
    for command in ("add 2024-02-30 1 fun X", "add 2024-02-03 1.005 fun X", "report 2024-13"):
        home.refuses(command, 2)
    home.refuses(f"edit {entry.number} --payee Other --date 2023-02-29", 2)
    home.agrees()


@check
def bank_import() -> None:
    home = Home(usual(), "imported")
    statements, books = home.case.truth.statements, home.books
    command = "import inputs/bank/{} --rules inputs/bank/rules.txt"
    for statement in statements:
        new = [line for line in statement.fresh if line.category]
        counts = f"imported {len(new)}, matched {len(statement.fresh) - len(new)}, skipped {statement.skipped}"
        home.prints(command.format(statement.name), counts)
        for line in new:
            books.enter(line.day, line.cents, line.category, " ".join(line.text.split()))
    home.prints(f"delete {books.highest}", f"deleted #{books.entries.pop().number}")
    for again in (statements[0], statements[-1]):
        home.prints(command.format(again.name), f"imported 0, matched 0, skipped {len(again.fresh) + again.skipped}")
    home.agrees("2024-10-01")


@check
def envelopes_and_splits() -> None:
    home = Home(usual(), "planned")
    books = home.books
    home.prints("envelopes 2024-02 --plan inputs/envelopes/plan.csv", *books.sheet("2024-02"))
    entry = home.recent("food")[0]
    home.prints(f"edit {entry.number} --amount -10.04", f"changed #{entry.number}")
    home.refuses(f"split {entry.number} food=1 fun=0", 2)
    # The exact shares are 1.4343, 4.3029, 1.4343 and 2.8686. Of the two cents left over, one goes by a tie.
    home.change(entry, replace(entry, cents=-144, category="food"))
    parts = [(-430, "travel"), (-143, "clothes"), (-287, "fun:cinema")]
    numbers = [entry.number] + [books.enter(entry.day, *part, entry.payee, entry.note).number for part in parts]
    said = f"split #{entry.number} into " + " ".join(f"#{number}" for number in numbers)
    home.prints(f"split {entry.number} food=1 Car=3 clothes=1 fun:cinema=2", said)
    home.recategorise("fun", "holiday", "2024-01-01", str(home.recent("fun")[-12].day))
    home.agrees()
    home.prints("envelopes 2024-10 --plan inputs/envelopes/plan.csv", *books.sheet("2024-10"))


@check
def tax_entries_are_locked() -> None:
    home = Home(usual(), "locked")
    lower, upper = (
        next(e for e in reversed(home.books.entries) if e.locked and word in e.note) for word in ("#tax", "#TAX")
    )
    home.refuses(f"edit {lower.number} --note ''", 3)
    home.refuses(f"delete {upper.number}", 3)
    home.refuses(f"split {lower.number} food=1 fun=1", 3)
    taxi = next(entry for entry in reversed(home.books.entries) if "#taxi" in entry.note)
    home.prints(f"delete {taxi.number}", f"deleted #{taxi.number}")
    home.books.entries.remove(taxi)
    home.recategorise("food", "meals", "2024-01-01", "2024-12-31")
    home.agrees()


@edge_check
def damaged_journal() -> None:
    with Case(edge=True) as case:
        home = Home(case, "sister")
        damage = [
            (2024, -1, f"A|{home.books.highest + 1}|2024-10-31|-12.5"),
            (2021, 9, "9001|31/04/21|4.5|Fun|Roxy\r"),
            (2023, 14, "E|1|2020-01-01|-1.2.0|food|Corner Shop|"),
            (2022, 5, "D|9002"),
        ]
        for year, place, line in damage:
            name = f"journal-{year}.txt"
            sound = case.original(f"data/{name}")
            lines = sound.split(b"\n")
            place %= len(lines)
            case.write(f"sister/{name}", b"\n".join([*lines[:place], line.encode(), *lines[place:]]))
            complaint = home.refuses("balance", 4)
            expect(
                f"{name}:{place + 1}" in complaint, f"expected {name}:{place + 1} on standard error, got {complaint!r}"
            )
            expect(not case.exists("sister/kitty.db"), f"expected no kitty.db after {line!r}, got one")
            case.write(f"sister/{name}", sound)
        home.agrees("2019-01-01")
