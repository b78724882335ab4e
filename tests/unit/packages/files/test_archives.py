"""Making archives, and reading those that others made."""

import gzip
import io
import json
import os
import tarfile

import pytest

from kudo_py.packages.files import archive
from tests.support.samples.package import FILES, PUBLISHABLE, write_needing, write_package

NAME = "web-1.10_1.0.0.tgz"


def tgz(*extra, prefix="", files=FILES):
    """`extra` are the attributes of more entries, which are empty."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        for name, text in files.items():
            entry = tarfile.TarInfo(prefix + name)
            entry.size = len(text.encode())
            tar.addfile(entry, io.BytesIO(text.encode()))
        for attributes in extra:
            entry = tarfile.TarInfo()
            for key, value in attributes.items():
                setattr(entry, key, value)
            tar.addfile(entry)
    return packed.getvalue()


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_same_files_give_the_same_bytes(kudo, tmp_path):
    first = write_package(tmp_path / "one", PUBLISHABLE, files={"README.md": "Hi"})
    litter = {"README.md": "Hi", ".env": "TOKEN=1", ".git/HEAD": "x", "params.yaml~": ""}
    second = write_package(tmp_path / "two", PUBLISHABLE, files=litter)
    os.utime(second / "params.yaml", (0, 0))
    (second / "operator.yaml").chmod(0o700)
    (second / "outside").symlink_to(first / "README.md")

    assert kudo("package", "create", first).out.endswith(f"Package created: {NAME}\n")
    for _ in range(2):  # The second must not pack the first.
        assert kudo("package", "create", second, "-w", "-d", second / "dist").code == 0
    assert (second / "dist" / NAME).read_bytes() == (tmp_path / NAME).read_bytes()
    assert (tmp_path / NAME).read_bytes()[4:8] == bytes(4)  # gzip's own timestamp
    with tarfile.open(NAME) as tar:
        assert tar.getnames() == sorted([*FILES, "README.md"])
    assert kudo("package", "render", f"./{NAME}") == kudo("package", "render", first)


def test_an_archive_is_replaced_only_on_request(kudo, tmp_path):
    (tmp_path / NAME).write_text("mine")
    folder = write_package(tmp_path / "web", PUBLISHABLE)
    assert "Add --overwrite" in kudo("package", "create", folder).err
    assert (tmp_path / NAME).read_text() == "mine"


def test_output_for_programs_holds_only_the_verdict(kudo, tmp_path):
    result = kudo("package", "create", write_package(tmp_path / "web", PUBLISHABLE), "-o", "json")
    assert json.loads(result.out)["valid"]
    assert result.err == f"Package created: {NAME}\n"


def test_a_package_with_errors_is_not_packed(kudo, tmp_path):
    result = kudo(
        "package", "create", write_package(tmp_path / "web", PUBLISHABLE, ("params.image", "a b"))
    )
    assert result.code == 255
    assert "server.yaml:17" in result.out + result.err
    assert not list(tmp_path.glob("*.tgz"))


def test_a_dependency_travels_with_an_archive_only_from_inside_the_folder(kudo, tmp_path):
    write_needing(tmp_path / "far")
    write_needing(tmp_path / "lacking", {"package": "../far"})
    result = kudo("package", "create", "lacking")
    assert result.code == 0
    assert 'Task "t0" will keep it from being installed' in result.err
    assert 'no package at "../far"' in kudo("install", "./lacking-1.0.0.tgz", "--dry-run").err

    write_needing(tmp_path / "whole", {"package": "./parts/near"})
    write_needing(tmp_path / "whole/parts/near", {"package": "../far-1.0.0.tgz"})
    kudo("package", "create", "far", "-d", "whole/parts")
    assert "installed" not in kudo("package", "create", "whole").err
    made = kudo("install", "./whole-1.0.0.tgz", "--dry-run").out.split()[1::4]
    assert made[1::2] == ["far-1.0.0", "near-1.0.0", "whole-1.0.0"]


def test_a_dependency_is_not_taken_for_an_earlier_archive(kudo, tmp_path):
    top = write_needing(tmp_path / "shop", {"package": "./shop-db-1.0.0.tgz"})
    kudo("package", "create", write_needing(tmp_path / "shop-db"), "-d", top)
    kudo("package", "create", top, "-d", top)
    assert "shop-db-1.0.0" in kudo("install", top / "shop-1.0.0.tgz", "--dry-run").out


def test_only_the_packages_own_archives_are_left_out(kudo, tmp_path):
    top = write_needing(tmp_path / "shop", files={"shop-theme-1.0.0.tgz": b"not a package"})
    kudo("package", "create", write_needing(tmp_path / "shop-db"), "-d", top)
    for _ in range(2):
        kudo("package", "create", top, "-d", top, "--overwrite")
    with tarfile.open(top / "shop-1.0.0.tgz") as archive:
        inside = [name for name in archive.getnames() if name.endswith(".tgz")]
    assert inside == ["shop-db-1.0.0.tgz", "shop-theme-1.0.0.tgz"]


@pytest.mark.parametrize("prefix", ["", "./", "web/"])
def test_an_archive_made_with_tar_is_read(kudo, tmp_path, prefix):
    saved = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in FILES.items()}
    extra = {"name": f"{prefix}templates", "type": tarfile.DIRTYPE}, {"name": f"{prefix}._x"}
    (tmp_path / NAME).write_bytes(tgz(*extra, prefix=prefix, files=saved))
    line = "install", "--dry-run", "-o", "yaml"
    assert kudo(*line, f"./{NAME}") == kudo(*line, write_package(tmp_path / "web"))


REFUSED = {
    "is not a gzipped tar": lambda: b"PK\3\4",
    "is corrupt (Compressed file ended": lambda: tgz()[:200],
    "is corrupt (CRC": lambda: tgz()[:-8] + bytes(8),
    "is corrupt": lambda: gzip.compress(b"words" * 200),
    'leads out of it: "a/../../b"': lambda: tgz({"name": "a/../../b"}),
    'leads out of it: "/b"': lambda: tgz({"name": "/b"}),
    'has a link: "soft"': lambda: tgz({"name": "soft", "type": tarfile.SYMTYPE, "linkname": "a"}),
    'has a link: "hard"': lambda: tgz({"name": "hard", "type": tarfile.LNKTYPE, "linkname": "a"}),
    "not a regular file": lambda: tgz({"name": "pipe", "type": tarfile.FIFOTYPE}),
    "expands past the limit of 32 MiB": lambda: gzip.compress(bytes(archive.MIB)) * 33,
    "larger than the limit of 16 MiB": lambda: bytes(archive.MAX_PACKED + 1),
    "limit of 10000 entries": lambda: gzip.compress(tarfile.TarInfo("a").tobuf() * 10_001),
    "has no operator.yaml": lambda: tgz(prefix="a/b/"),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_archive_is_refused(kudo, tmp_path, message):
    (tmp_path / NAME).write_bytes(REFUSED[message]())
    result = kudo("install", f"./{NAME}")
    assert result.code == 255
    assert result.err.startswith(f"Error: The archive {NAME} ")
    assert message in result.err
    assert [path.name for path in tmp_path.iterdir()] == [NAME]
