"""A module per command. Each has a function of its own name, and imports its work late."""
