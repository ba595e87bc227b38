"""Explicit feature maps that approximate a kernel."""
