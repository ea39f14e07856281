"""What `nogo.infer` returns, and how it is stored and applied."""
