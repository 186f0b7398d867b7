-- An item's long texts, each kept once. A change lists those that it left standing.
CREATE TABLE fold.passages (
    id text, words text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, id));
CREATE VIEW fold_mine.passages AS SELECT * FROM fold.passages WHERE person = (SELECT fold.me());

-- Earlier changes have their long texts among their own words, which now have one space between.
ALTER TABLE fold.changes ADD passages text NOT NULL DEFAULT '';
UPDATE fold.changes SET words = regexp_replace(words, '\s+', ' ', 'g') WHERE words ~ '[\t\n\r]';
CREATE OR REPLACE VIEW fold_mine.changes AS
    SELECT * FROM fold.changes WHERE person = (SELECT fold.me());
