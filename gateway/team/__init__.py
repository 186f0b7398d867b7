"""Many people on PostgreSQL, with their passes shared out by Procrastinate."""
