"""The views of a model that predicts values."""
