"""The log on disk, its index, and `FoldStore`."""
