"""The cache's guarantees, with the transfer itself replaced by files written on the spot."""

import platform
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import rattler
from rattler.exceptions import GatewayError, SolverError

from kudo_py.errors import KudoError
from kudo_py.sandbox import binaries
from kudo_py.sandbox.download import PROGRAMS


class Channel:
    def __init__(self):
        self.downloads = 0
        self.midway = lambda: None

    async def solve(self, *arguments, **options):
        return []

    async def install(self, records, prefix, **options):
        self.downloads += 1
        (prefix / "bin").mkdir(parents=True)
        for program in (*PROGRAMS, "kubeadm"):
            (prefix / "bin" / program).touch()
        self.midway()


@pytest.fixture(autouse=True)
def channel(tmp_path, monkeypatch):
    channel = Channel()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(rattler, "solve", channel.solve)
    monkeypatch.setattr(rattler, "install", channel.install)
    return channel


def raising(error):
    def fail():
        raise error

    return fail


def test_only_the_first_use_downloads_and_says_so(channel, tmp_path):
    said = []
    assert binaries(said.append) == binaries(said.append)
    assert (channel.downloads, len(said)) == (1, 1)
    assert binaries().is_relative_to(tmp_path)
    assert {program.name for program in binaries().iterdir()} == set(PROGRAMS)


def test_simultaneous_first_uses_share_one_download(channel):
    all_found_it_missing = threading.Barrier(4)
    with ThreadPoolExecutor(4) as pool:
        found = set(pool.map(binaries, [lambda _: all_found_it_missing.wait(60)] * 4))
    assert (len(found), channel.downloads) == (1, 1)


def test_an_interrupted_download_is_not_taken_for_whole(channel):
    channel.midway = raising(KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        binaries()
    channel.midway = lambda: None
    binaries()
    assert channel.downloads == 2


def test_a_missing_program_is_fetched_again_over_what_a_killed_download_left():
    prefix = binaries().parent
    (prefix / "bin" / "etcd").unlink()
    (prefix.with_name(f"{prefix.name}.partial") / "prefix" / "bin").mkdir(parents=True)
    assert (binaries() / "etcd").exists()


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (GatewayError("dns error"), "check the connection"),
        (SolverError("no candidates"), "another cluster"),
        (OSError(28, "No space left on device"), "XDG_CACHE_HOME"),
    ],
)
def test_a_failure_comes_with_advice(channel, error, advice):
    channel.midway = raising(error)
    with pytest.raises(KudoError, match=advice):
        binaries()


def test_windows_is_told_what_to_use_instead(monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Windows")
    with pytest.raises(KudoError, match="WSL"):
        binaries()
