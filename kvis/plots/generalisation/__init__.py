"""Pictures of the studies of generalisation."""
