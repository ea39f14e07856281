"""Hold new logs against a result of any kind, or against a mask."""
