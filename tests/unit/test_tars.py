import gzip
import io
import tarfile
from pathlib import Path

import pytest

from kudo_py import tars
from kudo_py.errors import KudoError
from kudo_py.packages.files.archive import unpack
from kudo_py.render.helm.files import unpacked


def tar(headers=(), kind=tarfile.REGTYPE):
    plain = io.BytesIO()
    with tarfile.open(fileobj=plain, mode="w") as archive:
        for name in ("a/operator.yaml", "a/odd", "a/last"):
            entry = tarfile.TarInfo(name)
            if name == "a/odd":
                entry.type, entry.pax_headers = kind, dict(headers)
            entry.size = 2 * entry.isfile()
            archive.addfile(entry, io.BytesIO(b"hi"))
    return plain.getvalue()


DAMAGED = {
    "a size past any file": tar({"size": "9" * 30}),
    "a size that leads back": tar({"size": "-1536"}),
    "a size that takes in the next entry": tar({"GNU.sparse.realsize": "2000"}),
    "a wrong checksum": tar().replace(b"a/last", b"a/lost"),
    "endless extended headers": tar({"a": "b"})[1024:2048] * 2000,
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_neither_a_package_nor_a_chart_is_read_from_a_damaged_tar(damage):
    packed = gzip.compress(DAMAGED[damage])
    with pytest.raises(KudoError, match=r"p\.tgz is corrupt"):
        unpack(packed, Path("p.tgz"))
    with pytest.raises(KudoError, match="is not a sound archive"):
        unpacked(packed)


def test_only_a_file_has_content():
    entries = tars.entries(tar({"size": "2000"}, tarfile.DIRTYPE))
    assert [content for _, content in entries] == [b"hi", b"", b"hi"]
