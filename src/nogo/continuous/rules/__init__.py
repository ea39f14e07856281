"""Choose rules by multiple-instance learning and least description length. NumPy only."""
