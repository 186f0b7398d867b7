"""Snapshot in, artifact out. Plugins are written against `fold.renderers.api`."""
