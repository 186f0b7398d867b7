"""Matrix: one unencrypted room, with edits in place, and replies by `/sync`."""
