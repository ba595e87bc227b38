"""Pictures of a network's inside."""
