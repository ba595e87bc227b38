"""Training and drawing on the worker thread, and background jobs. Nothing here imports Qt."""
