"""Labelled points: the dataset, its generators, its scaling and its readers."""
