"""The `kudo` fixture of the tests that have no cluster."""

from types import SimpleNamespace

import pytest

from kudo_py.cli import main


@pytest.fixture
def kudo(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, where no cluster can be found."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "no-kubeconfig"))
    monkeypatch.setenv("KUDO_HOME", str(tmp_path / "kudo-home"))

    def run(*arguments):
        with pytest.raises(SystemExit) as caught:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=caught.value.code or 0, out=out, err=err)

    return run
