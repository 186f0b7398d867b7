"""ntfy: a tray that is kept current, signed buttons, and replies on a second topic."""
