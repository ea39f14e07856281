"""From counts to verdicts: estimates, the feasible set and the certificate."""
