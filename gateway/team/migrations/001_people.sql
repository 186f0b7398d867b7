-- People, and for each of them the tables that a folder has in its index and its ledger.
-- A migration that was released is never edited.

CREATE TABLE fold.people (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE,
    log_id text NOT NULL,
    budget bigint NOT NULL,
    version bigint NOT NULL DEFAULT 0,  -- of the config
    created_at timestamptz NOT NULL DEFAULT now(),
    pruned_at timestamptz NOT NULL DEFAULT now());
CREATE INDEX ON fold.people (pruned_at);

-- Whose transaction this is.
CREATE FUNCTION fold.me() RETURNS bigint LANGUAGE sql STABLE
    AS $$ SELECT current_setting('fold.person')::bigint $$;

-- The log. Record 0 is its header, and `line` is what events.jsonl would hold.
CREATE TABLE fold.records (
    seq bigint, batch_id text, head text NOT NULL, line bytea NOT NULL,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, seq), UNIQUE (person, batch_id));

-- Its index.
CREATE TABLE fold.versions (
    id text, seq bigint, body text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, id, seq));
CREATE TABLE fold.numbers (
    number text, id text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, number));
CREATE TABLE fold.mentions (
    id text, seq bigint,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, id, seq));
CREATE TABLE fold.annotations (
    seq bigint, id text, item text, record text, bound_seq bigint, bound_to text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, seq), UNIQUE (person, id));
CREATE TABLE fold.activity (
    actor text, seq bigint, at text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, actor, seq));
CREATE TABLE fold.standing (
    kind text, name text, until float8, body text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, kind, name));
CREATE TABLE fold.observations (
    seq bigint, id text, channel text, ref text, body text, handled_seq bigint,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, seq), UNIQUE (person, id));
CREATE TABLE fold.views (
    seq bigint, at text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, seq));
CREATE TABLE fold.looks (
    id text, seq bigint, at text, times bigint,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, id, seq));
CREATE INDEX ON fold.annotations (person, item);
CREATE INDEX ON fold.annotations (person, bound_seq);
CREATE INDEX ON fold.observations (person, handled_seq);

-- The ledger.
CREATE SEQUENCE fold.rowids;
CREATE TABLE fold.log (
    id text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, id));
CREATE TABLE fold.memories (
    channel text, body text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, channel));
CREATE TABLE fold.inboxes (
    channel text, cursor text, heard_at float8, gap float8, spoke_at float8,
    spoke_after bigint DEFAULT 0, shut integer DEFAULT 0, strangers bigint DEFAULT 0,
    deaf_since float8, deaf_why text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, channel));
CREATE TABLE fold.asks (
    channel text, id text, kind text, item text, text text, at text, open boolean DEFAULT TRUE,
    rowid bigint DEFAULT nextval('fold.rowids'),
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, channel, id));
CREATE TABLE fold.reactions (
    channel text, message_id text, batch_id text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, channel, message_id));
CREATE TABLE fold.deliveries (
    id bigint DEFAULT nextval('fold.rowids'), at text, channel text, send text, action text,
    status text, code text, items text, event_seq bigint, detail text, key text, message_id text,
    about text, error text,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, id));
CREATE TABLE fold.shown (
    item text, channel text, event_seq bigint,
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, item, channel));
CREATE TABLE fold.readings (
    reader text, send text, event_seq bigint, at text, items text,
    rowid bigint DEFAULT nextval('fold.rowids'),
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, reader, send));
CREATE INDEX ON fold.asks (person, channel) WHERE open;
CREATE INDEX ON fold.deliveries (person, message_id) WHERE message_id IS NOT NULL;
CREATE INDEX ON fold.deliveries (person, key) WHERE key IS NOT NULL;

-- The config, keys, tokens and attachments, and renderings that wait to be sent.
CREATE TABLE fold.files (
    name text, sealed bytea NOT NULL, written timestamptz NOT NULL DEFAULT now(),
    person bigint DEFAULT fold.me() REFERENCES fold.people ON DELETE CASCADE,
    PRIMARY KEY (person, name));
CREATE INDEX ON fold.files (written) WHERE name LIKE 'cache/made-%';

-- The gateway reaches those tables through these views, which hold one person's rows. No
-- statement of its own has to remember whose they are.
CREATE SCHEMA fold_mine;
DO $$
DECLARE
    name text;
BEGIN
    FOR name IN SELECT table_name FROM information_schema.columns
        WHERE table_schema = 'fold' AND column_name = 'person'
    LOOP
        EXECUTE format(
            'CREATE VIEW fold_mine.%1$I AS SELECT * FROM fold.%1$I WHERE person = fold.me()', name);
    END LOOP;
END $$;

-- Three of SQLite's functions.
CREATE FUNCTION fold_mine.json_each(text) RETURNS TABLE (value text) LANGUAGE sql IMMUTABLE ROWS 8
    AS $$ SELECT json_array_elements_text($1::json) $$;
CREATE FUNCTION fold_mine.julianday(text) RETURNS timestamptz LANGUAGE sql STABLE
    AS $$ SELECT $1::timestamptz $$;
CREATE FUNCTION fold_mine.date(text) RETURNS text LANGUAGE sql STABLE
    AS $$ SELECT to_char($1::timestamptz AT TIME ZONE 'UTC', 'YYYY-MM-DD') $$;

-- Procrastinate looks a lock up for each job that it fetches, and has no index that begins with it.
CREATE INDEX fold_jobs_by_lock ON procrastinate_jobs (lock);

-- Ask for a pass. One that is waiting already will do; it is locked until this transaction ends,
-- so that it cannot start too early to see what this transaction wrote.
CREATE FUNCTION fold.wake(who bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO procrastinate_jobs AS job (queue_name, task_name, priority, lock, queueing_lock, args)
    VALUES ('passes', 'pass', 10, 'pass:' || who, 'pass:' || who, jsonb_build_object('person', who))
    ON CONFLICT (queueing_lock) WHERE status = 'todo'
    DO UPDATE SET priority = 10 WHERE job.priority < 10;
    IF NOT FOUND THEN  -- a worker may pass over it while it is locked
        PERFORM pg_notify('procrastinate_queue_v1#passes', '{"type": "job_inserted", "job_id": 0}');
    END IF;
END $$;

-- A timer is a delayed job, shared by all who are due in the same second. Every fetch reads past
-- each delayed job, so one for each person would make the idle cost something.
CREATE TABLE fold.timers (
    person bigint PRIMARY KEY REFERENCES fold.people ON DELETE CASCADE,
    due timestamptz NOT NULL);
CREATE INDEX ON fold.timers (due);

CREATE FUNCTION fold.set_timer(who bigint, second bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF second IS NULL THEN
        DELETE FROM fold.timers WHERE person = who;
    ELSIF NOT EXISTS (SELECT FROM fold.timers WHERE person = who AND due = to_timestamp(second)) THEN
        INSERT INTO fold.timers SELECT id, to_timestamp(second) FROM fold.people WHERE id = who
        ON CONFLICT (person) DO UPDATE SET due = excluded.due;
        INSERT INTO procrastinate_jobs (queue_name, task_name, priority, queueing_lock, scheduled_at)
        VALUES ('passes', 'timers', 5, 'timers:' || second, to_timestamp(second))
        ON CONFLICT DO NOTHING;
    END IF;
END $$;

-- Those who are due get a pass, behind any that a commit or a reply asks for.
CREATE FUNCTION fold.ring_timers(most integer) RETURNS bigint LANGUAGE sql AS $$
    WITH due AS (
        DELETE FROM fold.timers WHERE person = ANY (ARRAY(
            SELECT person FROM fold.timers WHERE due <= now()
            ORDER BY due LIMIT most FOR UPDATE SKIP LOCKED))
        RETURNING person
    ), deferred AS (
        INSERT INTO procrastinate_jobs (queue_name, task_name, lock, queueing_lock, args)
        SELECT 'passes', 'pass', 'pass:' || person, 'pass:' || person,
            jsonb_build_object('person', person)
        FROM due ORDER BY person
        ON CONFLICT DO NOTHING
    )
    SELECT count(*) FROM due
$$;

-- A worker that was taken for dead, and then goes on, must write nothing more.
CREATE FUNCTION fold.fence(job bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM FROM procrastinate_jobs WHERE id = job AND status = 'doing' FOR KEY SHARE;
    IF NOT FOUND THEN
        RAISE 'job % was taken over', job USING ERRCODE = 'assert_failure';
    END IF;
END $$;
