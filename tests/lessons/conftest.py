from tests.ui.conftest import another, qapp, user

__all__ = ["another", "qapp", "user"]
