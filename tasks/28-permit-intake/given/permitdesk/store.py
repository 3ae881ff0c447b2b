"""The SQLite database."""

import logging
import os
import sqlite3

log = logging.getLogger(__name__)

SCHEMA = """
create table if not exists applications (
    ref text primary key,
    number text not null,
    channel text,
    received text,
    filed text,
    type text,
    parcel text,
    address text,
    applicant text,
    phone text,
    valuation numeric,
    permit_fee numeric,
    review_fee numeric
)
"""
FIELDS = "ref number channel received filed type parcel address applicant phone valuation permit_fee review_fee".split()


class Store:
    def __init__(self, path):
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        self.db = sqlite3.connect(path)
        self.db.row_factory = sqlite3.Row
        self.db.set_trace_callback(log.debug)
        self.db.execute(SCHEMA)

    def next_number(self, year):
        (count,) = self.db.execute("select count(*) from applications").fetchone()
        return "%d-%04d" % (year, count + 1)

    def save(self, application):
        marks = ", ".join("?" for _ in FIELDS)
        values = [str(application[name]) for name in FIELDS]
        self.db.execute("insert or replace into applications (%s) values (%s)" % (", ".join(FIELDS), marks), values)

    def applications(self):
        return [dict(row) for row in self.db.execute("select * from applications order by number")]

    def commit(self):
        self.db.commit()

    def close(self):
        self.db.close()
