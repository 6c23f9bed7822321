-- AUTOINCREMENT keeps a deleted row's id from being used again, so a late deletion cannot hit a new row.
CREATE TABLE outbox (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  body TEXT NOT NULL,
  leased_at INTEGER NOT NULL DEFAULT 0
);
INSERT INTO outbox (body) VALUES
  ('level=info msg="Order paid" order=1041'),
  ('level=debug msg="Cache is warm"');
