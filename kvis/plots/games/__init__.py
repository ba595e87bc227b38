"""Pictures of a game, and of a network that learns to play it."""
