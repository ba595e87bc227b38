"""Experiments, their history, and the threads that work on them. Nothing here knows Qt."""
