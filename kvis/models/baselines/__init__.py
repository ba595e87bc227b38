"""Two models from scikit-learn to compare the others with. Neither has a feature space."""
