"""Recorded episodes with Box observations."""
