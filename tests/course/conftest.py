from tests.ui.conftest import qapp, user

__all__ = ["qapp", "user"]
