"""What a model should know before it answers: the context pack, and its warnings."""
