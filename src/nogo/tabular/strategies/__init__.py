"""How to explore next. Each strategy has a file, and `base` lists them."""
