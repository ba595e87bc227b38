"""Our SVM on the frozen features of a network that someone else has trained."""
