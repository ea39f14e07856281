"""States and actions as numbers, grid geometry, trajectories, and the adapter to Gymnasium."""
