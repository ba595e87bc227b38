"""What `import kvis` offers."""
