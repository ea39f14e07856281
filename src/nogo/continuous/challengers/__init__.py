"""Train policies to beat recorded demonstrations, and test rules against them."""
