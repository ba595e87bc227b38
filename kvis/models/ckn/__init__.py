"""The Convolutional Kernel Network: layers learned without labels, under a linear SVM."""
