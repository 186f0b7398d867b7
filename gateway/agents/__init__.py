"""The ways in for agents: one guide, and the skill, tools, MCP server and hooks that carry it."""
