"""Images as data: their readers, and a data set that keeps 8-bit pixels."""
