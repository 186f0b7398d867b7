"""Apprise: every service that has no channel of its own here, one way."""

FORCE = "apprise+"  # before a scheme that Fold would otherwise take itself
