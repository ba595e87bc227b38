"""The controls round the panes."""
