-- Who reads whose replies. Logins, topics and chats appear only sealed, or as keyed digests.

-- One row: the key of those digests, and a digest of the shared channels that people were enrolled
-- under. Whoever enrols holds its lock.
CREATE TABLE fold.reply_key (
    one boolean PRIMARY KEY DEFAULT TRUE CHECK (one),
    sealed bytea NOT NULL,
    settings text);

-- One connection to a provider. `owner` is the job that last took it.
CREATE TABLE fold.streams (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    line text NOT NULL,
    owner bigint NOT NULL DEFAULT 0,
    cursor text,
    heard_at timestamptz NOT NULL DEFAULT now(),
    gap tstzrange,  -- the last silence that was longer than the provider keeps replies
    deaf_since timestamptz,
    deaf_why text);
CREATE INDEX ON fold.streams (line, id);

-- A chat, topic, number or user is one person's.
CREATE TABLE fold.addresses (
    digest text PRIMARY KEY,
    person bigint NOT NULL REFERENCES fold.people ON DELETE CASCADE);
CREATE INDEX ON fold.addresses (person);

-- One person's channel that takes replies. A webhook's has no stream.
CREATE SEQUENCE fold.joinings;
CREATE TABLE fold.listeners (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    person bigint NOT NULL REFERENCES fold.people ON DELETE CASCADE,
    channel text NOT NULL,
    line text NOT NULL,
    stream bigint REFERENCES fold.streams,
    addresses text NOT NULL,  -- digests, with spaces between
    name bytea,  -- the first of them, sealed
    weight float8 NOT NULL,
    since timestamptz NOT NULL DEFAULT clock_timestamp(),
    fresh bigint,  -- from `joinings`, until the stream has been opened with it; 0 while barred
    barred text,  -- why the provider does not let this one be read
    told text,  -- why it is deaf, as the person's ledger has it
    gap_told timestamptz);
CREATE INDEX ON fold.listeners (person);
CREATE INDEX ON fold.listeners (stream, id) INCLUDE (weight);
CREATE INDEX ON fold.listeners (stream) WHERE fresh IS NOT NULL;

-- Replies that one person's log could not take, while the stream had to move on for the others.
-- A row with no parcel stands for whatever follows the cursor in that person's own ledger.
CREATE TABLE fold.kept_replies (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    listener bigint NOT NULL REFERENCES fold.listeners ON DELETE CASCADE,
    parcel bytea,
    kept_at timestamptz NOT NULL DEFAULT now(),
    due timestamptz NOT NULL DEFAULT now(),
    why text);
CREATE INDEX ON fold.kept_replies (listener, id);
CREATE INDEX ON fold.kept_replies (due);
