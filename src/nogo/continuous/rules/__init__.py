"""Fit rules to episodes. Nothing here acts in an environment."""
