"""The Convolutional Kernel Network: layers that approximate a kernel, under a linear SVM."""
