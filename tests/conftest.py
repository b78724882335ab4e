import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    """KUDO's own packages, test cases, renders and stored objects."""
    if not (folder := os.environ.get("KUDO_CORPUS")):
        pytest.skip("KUDO_CORPUS does not name a folder of KUDO's material")
    return Path(folder)
