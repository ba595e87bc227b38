import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # onnxruntime reads it when it is first imported
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def users_encoding():
    """The tests may run in UTF-8 mode, but the programs that they start must do without it."""
    os.environ.pop("PYTHONUTF8", None)


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("KVIS_TEST_DATA")
    if not folder:
        pytest.skip("KVIS_TEST_DATA does not name a folder of public data")
    return Path(folder)
