import pytest

from kudo_py.errors import KudoError
from kudo_py.packages.sources.oci.address import Address
from kudo_py.packages.sources.oci.connection import is_loopback

DIGEST = f"sha256:{'ab' * 32}"


@pytest.mark.parametrize(
    ("reference", "parts"),
    [
        ("oci://example.com/a/b-c", ("example.com", "a/b-c")),
        ("OCI://Example.com:5000/a/", ("example.com:5000", "a")),
        ("oci://[::1]:5000/a:V1.0.0+b", ("[::1]:5000", "a", "V1.0.0_b")),
        (f"oci://registry/a@{DIGEST}", ("registry", "a", "", DIGEST)),
        (f"oci://registry/a:1@{DIGEST}", ("registry", "a", "1", DIGEST)),
    ],
)
def test_a_reference_is_read_and_written_back(reference, parts):
    assert Address.parse(reference) == Address.parse(str(Address(*parts))) == Address(*parts)


@pytest.mark.parametrize(
    ("reference", "complaint"),
    [
        ("oci://shop", "Write oci://HOST/REPOSITORY"),
        ("example.com/shop", "Write oci://HOST/REPOSITORY"),
        ("oci:///shop", "is not a host"),
        ("oci://example.com:port/shop", "is not a host"),
        ("oci://example.com/Shop", "lower-case"),
        ("oci://example.com/a/../b", "lower-case"),
        ("oci://example.com/shop:", "A tag has"),
        ("oci://example.com/shop:1?x", "A tag has"),
        ("oci://example.com/shop@1.0.0", "A digest is"),
        ("oci://example.com/shop@sha256:abc", "A digest is"),
        ("oci://ada:s3cret@example.com/shop", "docker login"),
        ("oci://ada:s3cret/more@example.com/shop", "docker login"),
    ],
)
def test_a_wrong_reference_is_explained(reference, complaint):
    with pytest.raises(KudoError, match=complaint) as caught:
        Address.parse(reference)
    assert "s3cret" not in str(caught.value)


def test_only_this_machine_is_loopback():
    assert all(map(is_loopback, ["localhost", "127.0.0.1", "127.1.2.3", "::1"]))
    assert not any(map(is_loopback, ["localhost.example.com", "127.0.0.1.example.com", "10.0.0.1"]))
