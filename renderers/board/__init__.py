"""Pinboard: the state as a page, where area is share."""
