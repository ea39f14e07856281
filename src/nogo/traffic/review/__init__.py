"""The user's decisions on the zones, which review.yaml records."""
