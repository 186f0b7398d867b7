"""The personal vault: Markdown notes in six layers, and one more agent to Fold."""
