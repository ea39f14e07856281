"""Deviate from an expert that can be asked, and test rules against the deviations."""
