"""Collect episodes in which the explorer deviates from the expert. It knows nothing of rules."""
