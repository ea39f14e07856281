"""Explain gains by a few rules on the factors of states, and the rest as mistakes."""
