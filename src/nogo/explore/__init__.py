"""`nogo.infer`: Algorithm 1, the driver round it, sampling and the expert."""
