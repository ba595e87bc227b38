"""A linear SVM on explicit features that approximate the Gaussian kernel."""
