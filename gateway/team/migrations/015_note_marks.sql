-- What kind of reply each annotation is, a bit for each: 1 lapses, 2 came too late, 4 may settle an
-- answer or a draft. The replacements take out NUL and surrogates, which JSON here cannot hold.
ALTER TABLE fold.annotations ADD marks bigint NOT NULL DEFAULT 0;
UPDATE fold.annotations SET marks = (
    SELECT (draft IS NULL AND (act IS NOT NULL OR (how = 'tap' AND NOT choice)))::int
        + 2 * (late IS NOT DISTINCT FROM 'over')::int
        + 4 * (choice OR draft IS NOT NULL OR refers_to IS NOT NULL)::int
    FROM (
        SELECT note->>'draft' AS draft, note->>'act' AS act, note->'via'->>'how' AS how,
            coalesce(note->>'choice' = 'true', FALSE) AS choice, note->>'void' AS late,
            note->>'refers_to' AS refers_to
        FROM (SELECT replace(replace(record, '\\', ' '), '\u', ' ')::json->'annotation' AS note) one
    ) fields);

DROP INDEX fold.annotations_person_item_idx, fold.annotations_person_bound_seq_idx;
CREATE INDEX annotations_by_item ON fold.annotations (person, item, seq);
CREATE INDEX annotations_by_binding ON fold.annotations (person, bound_seq, marks, seq);
CREATE OR REPLACE VIEW fold_mine.annotations AS
    SELECT * FROM fold.annotations WHERE person = (SELECT fold.me());
