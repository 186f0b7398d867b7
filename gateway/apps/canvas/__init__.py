"""The question canvas: think through a folder with your own agent."""
