"""The data as its file had it, row by row, and why the model says what it says of one row."""
