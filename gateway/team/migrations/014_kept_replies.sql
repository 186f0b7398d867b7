-- A kept reply outlasts its address. It is read with the settings under which it was heard, which
-- are sealed here. A listener that was given up has an empty `line`, and `since` is when it was.
ALTER TABLE fold.listeners ADD settings bytea;
CREATE INDEX ON fold.listeners (since) WHERE line = '';

-- The next sweep then enrols everyone anew, which fills the column.
UPDATE fold.reply_key SET settings = NULL;
