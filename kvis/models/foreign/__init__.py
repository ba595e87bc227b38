"""The user's own models, which only a program can bring: `kvis.show(X, y, model=…)`."""
