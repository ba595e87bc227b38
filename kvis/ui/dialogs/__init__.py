"""The dialogs. None of them blocks the event loop."""
