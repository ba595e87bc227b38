from tests.ui.conftest import qapp

__all__ = ["qapp"]
