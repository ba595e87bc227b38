"""The kernel lab: pictures of the theory, with the live numbers of the model on show."""
