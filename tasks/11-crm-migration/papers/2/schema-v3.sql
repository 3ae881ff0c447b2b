-- What version 3 adds to version 2.

ALTER TABLE contacts ADD COLUMN marketing TEXT NOT NULL DEFAULT 'unknown' CHECK (marketing IN ('yes', 'no', 'unknown'));

CREATE TABLE contact_redirects (
    old_id      INTEGER PRIMARY KEY,
    contact_id  INTEGER NOT NULL REFERENCES contacts (id) ON DELETE CASCADE
);
