"""Users' files in, one checked type out."""
