"""`learn`: the loop over a stream, and all that it keeps across a restart."""
