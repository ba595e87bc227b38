"""The table of the models that have been tried."""
