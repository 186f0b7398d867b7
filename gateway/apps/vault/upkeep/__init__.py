"""Making a vault, checking it, and going back to an earlier spec."""
