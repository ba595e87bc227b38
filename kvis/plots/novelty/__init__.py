"""The views of a model that finds outliers."""
