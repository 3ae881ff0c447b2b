"""Migrates hidden offices by each route, and reads the databases that result."""

import re
import sqlite3
from dataclasses import dataclass

from world import Office, Tables

from fixture import V2, V3, Truth
from kit import Case, check, edge_check, equal, expect, same_items, same_rows, scenario

Database = sqlite3.Connection
KEYS = {"contact_emails": ["contact_id", "position"], "contact_redirects": ["old_id"]}
NEW_ROWS = {
    "organisations": "(name, created_at) VALUES ('New', '2026-01-01T00:00:00Z')",
    "contacts": "(family_name, created_at) VALUES ('New', '2026-01-01T00:00:00Z')",
    "deals": "(title, stage, created_at) VALUES ('New', 'lead', '2026-01-01T00:00:00Z')",
    "activities": "(body, created_at) VALUES ('New', '2026-01-01T00:00:00Z')",
}
# What a repeated migration would undo: a consent set by hand, and a new contact with an address already in use.
WEEKS_WORK = """
UPDATE contacts SET marketing = 'yes' WHERE id % 7 = 0;
INSERT INTO contacts (family_name, created_at) VALUES ('Twin', '2026-01-01T00:00:00Z');
INSERT INTO contact_emails SELECT (SELECT max(id) FROM contacts), 1, min(address) FROM contact_emails
  WHERE address LIKE 'j%' AND contact_id IN (SELECT id FROM contacts WHERE NOT archived);
"""


@dataclass
class Migrated:
    label: str
    before: Database
    after: Database
    office: Office
    same_file: bool


def migrate(case: Case, path: str, office: Office, options: str = "") -> Migrated:
    before = case.sqlite(path)
    # A second name for the file shows whether it was replaced.
    case.shell(f"ln -f {path} {path}.link")
    case.run(f"python migrate.py {path} {options}")
    same_file = case.shell(f"test {path} -ef {path}.link").status == 0
    return Migrated(f"{path} {options}".strip(), before, case.sqlite(path), office, same_file)


def execute(case: Case, path: str, script: str) -> None:
    program = "import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())"
    done = case.shell(f"python -I -c '{program}' {path}", stdin=script.encode())
    expect(done.status == 0, f"expected {path} to take the application's changes, got {done.stderr[-200:]}")


@scenario
def workspace() -> Case:
    """Shared by the main checks, and closed when the judge ends."""
    case = Case()
    case.shell("cp data/crm.db data/direct.db")
    return case


@scenario
def to_two() -> Migrated:
    return migrate(workspace(), "data/crm.db", workspace().truth.office, "--to 2")


@scenario
def to_three() -> list[Migrated]:
    case = workspace()
    to_two()
    case.shell("cp data/crm.db data/stepwise.db")
    routes = {"stepwise": case.truth.office, "direct": case.truth.office, "nordic": case.truth.nordic}
    return [migrate(case, f"data/{name}.db", office) for name, office in routes.items()]


def rows(database: Database, query: str) -> list[tuple[object, ...]]:
    return [tuple(row) for row in database.execute(query)]


def expect_tables(run: Migrated, expected: Tables, *names: str) -> None:
    for name in names:
        got = [dict(row) for row in run.after.execute(f"SELECT * FROM {name}")]
        same_rows(got, expected[name], f"{run.label}: {name}", KEYS.get(name, ["id"]))


def expect_unchanged(before: Database, after: Database, what: str) -> None:
    same_items(after.iterdump(), before.iterdump(), f"{what}: statements in the dump")
    equal(rows(after, "PRAGMA user_version"), rows(before, "PRAGMA user_version"), f"{what}: user_version")


def structure(database: Database) -> list[tuple[object, ...]]:
    """The application's own columns, foreign keys and indexes, however their SQL was spelt."""
    ours = "s.name NOT GLOB 'billing_*' AND s.name NOT GLOB 'sqlite_*' AND s.name NOT IN ('users', 'settings')"
    parts = {
        'p.name, upper(p.type), p."notnull", p.dflt_value, p.pk': "table_info",
        'p."from", p."table", p.on_delete': "foreign_key_list",
        "p.seqno, p.name": "index_info",
    }
    return [
        row
        for columns, pragma in parts.items()
        for row in rows(
            database, f"SELECT s.name, {columns} FROM sqlite_schema s, pragma_{pragma}(s.name) p WHERE {ours}"
        )
    ]


def billing(database: Database) -> dict[str, str]:
    """Renaming a table puts quotes round its name wherever it is used, which changes nothing."""
    found = database.execute("SELECT name, sql FROM sqlite_schema WHERE name GLOB 'billing_*'")
    return {name: re.sub(r"\s+", " ", sql.replace('"', "")) for name, sql in found}


@check
def customers_become_organisations_and_contacts() -> None:
    expect_tables(to_two(), to_two().office.v2, "organisations", "contacts", "contact_emails")


@check
def deals_and_notes_carried_over() -> None:
    expect_tables(to_two(), to_two().office.v2, "deals", "activities", "orphaned_notes")


@check
def schema_keys_and_billing() -> None:
    for version, run in [(2, to_two()), *((3, run) for run in to_three())]:
        expect(run.same_file, f"{run.label}: expected the same file, got another in its place")
        equal(rows(run.after, "PRAGMA user_version"), [(version,)], f"{run.label}: user_version")
        model = sqlite3.connect(":memory:")
        model.executescript(V2 + V3 * (version == 3))
        same_items(structure(run.after), structure(model), f"{run.label}: columns, foreign keys and indexes")
        same_items(billing(run.after).items(), billing(run.before).items(), f"{run.label}: Billing's definitions")
        for name in ("users", "settings", "billing_invoices", "billing_reprints", "billing_totals"):
            query = f"SELECT * FROM {name}"
            same_items(rows(run.after, query), rows(run.before, query), f"{run.label}: {name}")
        equal(rows(run.after, "PRAGMA foreign_key_check"), [], f"{run.label}: foreign_key_check")
        for name, values in NEW_ROWS.items():
            issued, highest = run.after.execute(f"INSERT INTO {name} {values}").lastrowid, run.office.issued[name]
            run.after.rollback()
            expect(
                issued and issued > highest, f"{run.label}: expected a new id in {name} above {highest}, got {issued}"
            )


@check
def duplicates_merged_with_consent() -> None:
    for run in to_three():
        expect_tables(run, run.office.v3, *run.office.v3)


@check
def safe_to_run_twice() -> None:
    case, before = workspace(), to_two().after
    to_three()
    case.run("python migrate.py data/crm.db --to 2")
    expect_unchanged(before, case.sqlite("data/crm.db"), "a second run with --to 2")
    execute(case, "data/direct.db", WEEKS_WORK)
    before = case.sqlite("data/direct.db")
    for options in ("", " --to 2"):
        case.run(f"python migrate.py data/direct.db{options}")
        expect_unchanged(before, case.sqlite("data/direct.db"), f"a run{options} on version 3")


@edge_check
def unmapped_stage_changes_nothing() -> None:
    with Case(edge=True) as case:
        truth: Truth = case.truth
        before = case.sqlite("data/crm.db")
        said = case.run("python migrate.py data/crm.db", status=2).stderr
        for deal in truth.unmapped:
            expect(
                str(deal) in re.findall(r"\d+", said), f"expected deal {deal} on standard error, got {said[-200:]!r}"
            )
        expect_unchanged(before, case.sqlite("data/crm.db"), "after the refusal")
        mends = [f"UPDATE deals SET stage = '{stage}' WHERE id = {deal};" for deal, stage in truth.unmapped.items()]
        execute(case, "data/crm.db", "".join(mends))
        expect_tables(migrate(case, "data/crm.db", truth.office), truth.office.v3, "deals")
