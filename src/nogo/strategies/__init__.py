"""How to explore next, one file a strategy. `nogo.strategies.base` lists them."""
