"""Making each channel show the state: the plan, the ledger and the pass."""
