import argparse

from kitty import reports, standing, util
from kitty.journal import Journal
from kitty.settings import Settings


def parser():
    p = argparse.ArgumentParser(prog="kitty")
    p.add_argument("--home", default="data")
    sub = p.add_subparsers(dest="cmd", required=True)

    s = sub.add_parser("add")
    for name in ("date", "amount", "category", "payee"):
        s.add_argument(name)
    s.add_argument("--note", default="")

    s = sub.add_parser("edit")
    s.add_argument("id", type=int)
    for name in ("date", "amount", "category", "payee", "note"):
        s.add_argument("--" + name)

    sub.add_parser("delete").add_argument("id", type=int)

    s = sub.add_parser("list")
    s.add_argument("--from", dest="start")
    s.add_argument("--to", dest="end")
    s.add_argument("--category")

    sub.add_parser("balance").add_argument("--on")

    s = sub.add_parser("budget")
    s.add_argument("category")
    s.add_argument("amount")
    s.add_argument("--from", dest="month", required=True)

    sub.add_parser("report").add_argument("month")
    sub.add_parser("standing")
    sub.add_parser("post").add_argument("--until", required=True)
    return p


def run(a):
    settings = Settings(a.home)
    journal = Journal(a.home, settings)

    if a.cmd == "add":
        e = journal.add(util.check_date(a.date), util.to_cents(a.amount), a.category, a.payee, util.check_note(a.note))
        print("added #%d" % e.id)
    elif a.cmd == "edit":
        e = journal.get(a.id)
        if a.date:
            e.date = a.date
        if a.amount:
            e.cents = util.to_cents(a.amount)
        if a.category:
            e.category = a.category
        if a.payee:
            e.payee = a.payee
        if a.note:
            e.note = util.check_note(a.note)
        journal.change(e)
        print("changed #%d" % e.id)
    elif a.cmd == "delete":
        journal.delete(a.id)
        print("deleted #%d" % a.id)
    elif a.cmd == "list":
        reports.show_entries(journal.select(a.start, a.end, a.category))
    elif a.cmd == "balance":
        print(util.money(sum(e.cents for e in journal.select(None, a.on))))
    elif a.cmd == "budget":
        settings.set_budget(a.category, a.month, a.amount)
        print("ok")
    elif a.cmd == "report":
        reports.month_report(journal, settings, a.month)
    elif a.cmd == "standing":
        for o in standing.load(a.home):
            reports.row(o.payee, util.money(util.to_cents(o.amount)), o.category, standing.next_due(o) or "ended")
    elif a.cmd == "post":
        print("posted %d" % standing.post(a.home, journal, util.check_date(a.until)))


def main():
    try:
        run(parser().parse_args())
    except util.Oops as e:
        print("oops:", e)
