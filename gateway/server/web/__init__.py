"""The HTTP server inside `fold serve`: webhooks, the reply page and a health check."""
