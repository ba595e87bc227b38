"""Pictures of what the studies have found so far."""
