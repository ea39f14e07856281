"""`nogo.learn`: maximum-likelihood constraints from a log of episodes."""
