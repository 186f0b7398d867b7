"""Why each thing is sent or held, by code, as `fold deliveries` says it."""

REASONS = {
    # Rings
    "crossed": "it crossed the alert threshold",
    "heavier": "its weight rose",
    "choices_changed": "its choices changed",
    "new_question": "its text changed after an answer",
    "stale_tap": "a choice was tapped on an older version",
    "reminder": "its deadline is near, with no answer",
    # Updates
    "changed": "its content changed",
    # Clears
    "resolved": "it no longer crosses the alert threshold",
    "answered": "a choice was tapped",
    "replaced": "a new ring took its place",
    # Sends
    "scheduled": "its time came",
    "kept_current": "the state changed",
    "asked": "the person asked for it",
    "confirmation": "it confirms a reply",
    "acknowledged": "an agent acknowledged a reply",
    "missed": "an earlier message met a closed window",
    "by_hand": "it was sent by hand",
    # Holds
    "quiet_hours": "it is quiet hours",
    "backing_off": "the last attempt failed",
    "rate_limited": "the provider asked for a pause",
    "paced": "silent updates are coming fast, and merge",
    "no_updates": "this channel takes no silent updates",
    "no_clears": "this channel cannot clear a message",
    "nothing_new": "nothing is new and nothing is waiting",
    "too_late": "it is over two hours late",
    "window_closed": "the person last wrote too long ago for this channel",
    "maybe_sent": "it may have arrived, and this channel would show a repeat twice",
    # Replies
    "listening": "replies are read from this channel",
}
