"""Which of a table's columns matter to the model, and how."""
