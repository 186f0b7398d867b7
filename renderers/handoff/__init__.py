"""The state as compact JSON, within a budget of tokens, for another agent to take over from."""
