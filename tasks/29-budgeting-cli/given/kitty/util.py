import datetime
import re


class Oops(Exception):
    pass


def to_cents(x):
    try:
        return int(float(x) * 100)
    except ValueError:
        raise Oops("bad amount: %s" % x)


def money(cents):
    return "%d.%02d" % (int(cents / 100), abs(cents) % 100)


def check_date(s):
    if not re.match(r"\d{4}-\d\d-\d\d", s):
        raise Oops("bad date: %s" % s)
    return s


def old_date(s):
    # 1.x wrote strftime("%d/%m/%y"). Be liberal anyway.
    for fmt in ("%Y-%m-%d", "%m/%d/%y", "%d/%m/%y"):
        try:
            return datetime.datetime.strptime(s, fmt).date().isoformat()
        except ValueError:
            pass
    raise Oops("bad date: %s" % s)


def month_key(s):
    try:
        y, m = s.split("-")
        return "%d-%d" % (int(y), int(m))
    except ValueError:
        raise Oops("bad month: %s" % s)


def check_note(s):
    if "|" in s or "\t" in s or "\n" in s:
        raise Oops("can't have that in a note")
    return s
