"""The contract as pure functions: no clock, file, network, randomness or logging."""
