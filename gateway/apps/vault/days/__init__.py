"""The vault's day: what it asks and says through Fold, and what it makes of the answers."""
