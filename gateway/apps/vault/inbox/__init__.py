"""The first layer: what the person hands in, kept as it came."""
