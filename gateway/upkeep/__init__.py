"""Keeping a home: pruning, backups, and running its gateway as a service."""
