import os
import signal
from pathlib import Path

import pytest

from tests.support.servers.registry import serving
from tests.support.servers.site import Site

# A background job, or one under nohup, ignores these. The programs under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for _number in (signal.SIGHUP, signal.SIGQUIT):
    if signal.getsignal(_number) is signal.SIG_IGN:
        signal.signal(_number, lambda *_: None)


@pytest.fixture(scope="session")
def corpus():
    """KUDO's own packages, test cases, renders and stored objects."""
    if not (folder := os.environ.get("KUDO_CORPUS")):
        pytest.skip("KUDO_CORPUS does not name a folder of KUDO's material")
    return Path(folder)


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Site(tmp_path / "site") as running:
        yield running


@pytest.fixture(scope="session")
def registry(tmp_path_factory):
    """Open to all, on plain HTTP. Tests share it, so each uses repositories of its own."""
    with serving(tmp_path_factory.mktemp("registry")) as running:
        yield running
