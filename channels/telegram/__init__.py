"""Telegram: a bot with buttons, edits in place, and replies by long polling."""
