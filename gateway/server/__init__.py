"""`fold serve`: the daemon."""
