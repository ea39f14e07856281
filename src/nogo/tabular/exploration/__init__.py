"""Step the environment and ask the expert."""
