"""What the person is learning: mastery, retention, dependencies and the review queue."""
