"""A new package installs, and passes the test that comes with it."""

from kudo_py.cli import kudo
from tests.support.samples import kuttl


def test_a_new_package_passes_its_own_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kudo.main(["package", "new", "site"], standalone_mode=False)
    done = kuttl.run(tmp_path / "operator")
    assert (done.code, done.verdicts) == (0, {"lifecycle": "PASS"})
