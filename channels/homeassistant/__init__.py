"""A speaker behind Home Assistant."""
