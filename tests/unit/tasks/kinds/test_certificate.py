"""When a certificate is kept, and when it is issued anew."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from kudo_py import pki
from kudo_py.engine.data.certificates import CertificateRequest
from kudo_py.tasks.kinds.certificate.issuing import completed

NOW, HOUR = datetime(2030, 1, 1, 0, 0, 0, 500, tzinfo=UTC), timedelta(hours=1)
REQUEST = CertificateRequest("tls", ("a.example", "b.example", "::1"), "30h")


def authority(hours=1000):
    return pki.new_authority(pki.subject("db"), (NOW - HOUR, NOW + hours * HOUR))


@pytest.mark.parametrize(
    ("changes", "hours", "is_kept"),
    [
        ({}, 19, True),
        ({}, 20, False),
        ({}, -1, False),
        ({"renew_before": "1h"}, 28, True),
        ({"on_renew": "reload"}, 0, True),
        ({"names": ("a.example", "::1", "b.example")}, 0, True),
        ({"names": ("b.example", "a.example", "::1")}, 0, False),
        ({"names": ("a.example",)}, 0, False),
        ({"duration": "1800m"}, 0, True),
        ({"duration": "31h"}, 0, False),
    ],
)
def test_what_replaces_a_certificate(changes, hours, is_kept):
    issuer = authority()
    first = completed(REQUEST, {}, None, issuer, NOW).pair
    later = completed(replace(REQUEST, **changes), {}, first, issuer, NOW + hours * HOUR).pair
    assert (later is first) == is_kept


def test_one_from_another_authority_of_the_same_name_is_replaced():
    forged = completed(REQUEST, {}, None, authority(), NOW).pair
    assert completed(REQUEST, {}, forged, authority(), NOW).pair is not forged


def test_none_outlasts_its_authority():
    assert completed(REQUEST, {}, None, authority(29), NOW).reason == "AuthorityExpires"


def test_a_name_too_long_for_a_common_name_is_still_served():
    name = "a" * 60 + ".example"
    pair = completed(replace(REQUEST, names=(name,)), {}, None, authority(), NOW).pair
    assert (pair.hosts, pair.certificate.subject.rfc4514_string()) == ([name], "CN=tls")
