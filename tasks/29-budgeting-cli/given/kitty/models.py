class Entry:
    def __init__(self, id, date, cents, category, payee, note=""):
        self.id = id
        self.date = date  # ISO string, sorts nicely
        self.cents = cents
        self.category = category
        self.payee = payee
        self.note = note

    def top(self):
        return self.category.split(":")[0]


class Standing:
    # added in 2.1, orders made before that don't have them
    every = 1  # months
    until = None

    def __init__(self, payee, amount, category, day, last, every=1, until=None):
        self.payee = payee
        self.amount = amount
        self.category = category
        self.day = day
        self.last = last  # date of the last posting
        self.every = every
        self.until = until
