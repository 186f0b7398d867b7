"""One provider each. Plugins are written against `fold.channels.api`."""
