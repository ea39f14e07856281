"""Constraints in finite MDPs: `nogo.infer` with an expert to ask, and `nogo.learn` from logs."""
