"""The files and pictures that are written for other programs and for people."""
