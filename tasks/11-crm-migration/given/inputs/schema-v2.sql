-- Schema version 2. Times are UTC, written as 2021-03-04T09:30:00Z. Unknown is NULL, never ''.

CREATE TABLE organisations (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    name        TEXT NOT NULL,
    vat_number  TEXT,
    owner_id    INTEGER REFERENCES users (id),
    archived    INTEGER NOT NULL DEFAULT 0 CHECK (archived IN (0, 1)),
    created_at  TEXT NOT NULL
);

CREATE TABLE contacts (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    organisation_id INTEGER REFERENCES organisations (id),
    given_name      TEXT,
    family_name     TEXT NOT NULL,
    job_title       TEXT,
    owner_id        INTEGER REFERENCES users (id),
    archived        INTEGER NOT NULL DEFAULT 0 CHECK (archived IN (0, 1)),
    created_at      TEXT NOT NULL
);

CREATE TABLE contact_emails (
    contact_id  INTEGER NOT NULL REFERENCES contacts (id) ON DELETE CASCADE,
    position    INTEGER NOT NULL,  -- 1, 2, 3 ... for each contact
    address     TEXT NOT NULL,
    PRIMARY KEY (contact_id, position)
);

CREATE TABLE deals (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    organisation_id INTEGER REFERENCES organisations (id),
    contact_id      INTEGER REFERENCES contacts (id) ON DELETE SET NULL,
    title           TEXT NOT NULL,
    amount_cents    INTEGER,
    currency        TEXT,
    stage           TEXT NOT NULL CHECK (stage IN ('lead', 'proposal', 'won', 'lost')),
    created_at      TEXT NOT NULL
);

CREATE TABLE activities (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    organisation_id INTEGER REFERENCES organisations (id),
    contact_id      INTEGER REFERENCES contacts (id) ON DELETE CASCADE,
    deal_id         INTEGER REFERENCES deals (id) ON DELETE CASCADE,
    author_id       INTEGER REFERENCES users (id),
    body            TEXT NOT NULL,
    created_at      TEXT NOT NULL
);

CREATE TABLE orphaned_notes (
    id      INTEGER PRIMARY KEY,
    about   TEXT NOT NULL,
    body    TEXT NOT NULL
);

CREATE INDEX contacts_by_organisation ON contacts (organisation_id);
CREATE INDEX emails_by_address ON contact_emails (address);
CREATE INDEX deals_by_contact ON deals (contact_id);
CREATE INDEX activities_by_contact ON activities (contact_id, created_at);
