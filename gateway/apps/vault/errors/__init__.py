"""Errors, the patterns among them, and the principles drawn from them."""
