"""A linear SVM or ridge regression on explicit features that approximate the Gaussian kernel."""
