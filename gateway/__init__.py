"""Everything that touches a file, a clock or a person: the store, delivery, replies, the CLI."""
