"""Programs that are, to Fold, one more agent. They use only the public SDK."""
