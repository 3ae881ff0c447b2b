from kitty.util import money

NOT_SPENDING = ("income", "transfer")


def row(*cells):
    print("\t".join(str(c) for c in cells))


def show_entries(entries):
    for e in entries:
        row(e.id, e.date, money(e.cents), e.category, e.payee, e.note)


def month_report(journal, settings, month):
    budgets = settings.budgets(month)
    spent = {}
    for e in journal.select(month + "-01", month + "-31"):
        if e.category not in NOT_SPENDING:
            spent[e.top()] = spent.get(e.top(), 0) + abs(e.cents)
    total_budget = total_spent = 0
    for name in sorted(spent):
        b = budgets.get(name, 0)
        row(name, money(b), money(spent[name]), money(b - spent[name]))
        total_budget += b
        total_spent += spent[name]
    row("total", money(total_budget), money(total_spent), money(total_budget - total_spent))
