"""The result folder: its format, and writes that are whole or not at all."""
