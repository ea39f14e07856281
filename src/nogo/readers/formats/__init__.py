"""One file for each format of a log. `nogo.readers.sources` lists them."""
