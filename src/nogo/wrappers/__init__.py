"""Apply any result to a Gymnasium environment, as a cost or as an action mask."""
