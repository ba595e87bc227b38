"""Pictures of images, and of the models that look at them."""
