from pathlib import Path

import pytest
import yaml

from kudo_py.errors import KudoError
from kudo_py.sandbox.certificates import KeyPair
from kudo_py.sandbox.kubeconfig import kubeconfig_text, temporary_copy


def sandbox_config(port):
    user = KeyPair(Path("user.crt"), Path("user.key"))
    return kubeconfig_text(f"https://127.0.0.1:{port}", Path("authority.crt"), user)


def with_another_cluster(text):
    config = yaml.safe_load(text)
    config["clusters"].append({"name": "production", "cluster": {}})
    return yaml.safe_dump(config)


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").write_text(sandbox_config(1))
    return tmp_path / "source"


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "copy"


def test_an_earlier_sandboxs_file_is_replaced_and_then_deleted(source, copy):
    copy.write_text(sandbox_config(2))
    with temporary_copy(source, copy):
        assert copy.read_text() == source.read_text()
    assert not copy.exists()


@pytest.mark.parametrize(
    "content",
    [b"", b"notes", b"{", b"\xff\x00", b"[1]", with_another_cluster(sandbox_config(1)).encode()],
)
def test_any_other_file_is_left_alone(source, copy, content):
    copy.write_bytes(content)
    with pytest.raises(KudoError, match="left alone"), temporary_copy(source, copy):
        pass
    assert copy.read_bytes() == content


def test_a_link_is_not_followed(source, copy, tmp_path):
    copy.symlink_to(tmp_path / "target")
    with pytest.raises(KudoError, match="left alone"), temporary_copy(source, copy):
        pass
    assert not (tmp_path / "target").exists()


@pytest.mark.parametrize("later", [sandbox_config(2), with_another_cluster(sandbox_config(1))])
def test_a_copy_that_was_put_to_other_use_is_kept(source, copy, later):
    with temporary_copy(source, copy):
        copy.write_text(later)
    assert copy.read_text() == later


def test_a_missing_directory_is_named(source, tmp_path):
    with (
        pytest.raises(KudoError, match="no directory"),
        temporary_copy(source, tmp_path / "a" / "b"),
    ):
        pass
