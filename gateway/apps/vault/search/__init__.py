"""Finding notes: by their words, by their meaning and by their links."""
