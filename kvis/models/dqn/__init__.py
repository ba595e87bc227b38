"""Deep Q-learning: a convolutional network that learns to play a game from its pixels."""
