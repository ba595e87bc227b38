"""Views of the wide network beside the closed form of its tangent kernel."""
