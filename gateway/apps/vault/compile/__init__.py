"""The second layer: what a machine makes of the inbox, and can make again."""
