"""Presenting: the full screen and its sizes, the pen, and the speaker's notes."""
