"""The commands of the File menu."""
