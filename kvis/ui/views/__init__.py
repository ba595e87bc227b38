"""Widgets that show pictures, and the panes that hold them."""
