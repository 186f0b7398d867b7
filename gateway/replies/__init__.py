"""What the person sends back, and what it becomes."""
