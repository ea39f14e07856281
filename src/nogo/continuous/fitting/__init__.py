"""Fit values and rules to episodes. It never touches an environment."""
