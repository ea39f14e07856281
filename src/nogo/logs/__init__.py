"""`nogo.learn`: constraints from a log of a finite MDP."""
