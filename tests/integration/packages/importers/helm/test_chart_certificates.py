"""The certificates that the real helm generates are kept until they are of no more use."""

import base64

import pytest

from kudo_py import kyaml
from kudo_py.engine.charts.random_values import RandomValues, secret_data
from tests.support.samples.charts import helm, write_chart

TEMPLATE = """\
{{- $ca := genCA "ca" 30 }}
{{- $own := genSignedCert "web" nil (list .Values.host (randAlpha 9)) (int .Values.days) $ca }}
apiVersion: v1
kind: Secret
metadata: {name: tls}
data:
  cert: {{ $own.Cert | b64enc }}
  key: {{ $own.Key | b64enc }}
  ca: {{ $ca.Cert | b64enc }}
  password: {{ randAlpha 16 | b64enc }}
  signing: {{ genPrivateKey "ecdsa" | b64enc }}
  other: {{ (genSelfSignedCertWithKey "other" nil nil 30 (genPrivateKey "ecdsa")).Cert | b64enc }}
---
apiVersion: example.com/v1
kind: Webhook
metadata: {name: web}
caBundle: {{ $ca.Cert | b64enc }}
"""


@pytest.fixture
def random_values(tmp_path):
    chart = write_chart(tmp_path, files={"templates/map.yaml": TEMPLATE})

    def run(host="a", days=30):
        command = "template", chart, "--set", f"host={host},days={days}"
        first, second = (kyaml.load_all(helm(*command), source="helm") for _ in range(2))
        return RandomValues([("t", body) for body in first], second)

    return run


def replaced(first, second, *, renews=True):
    (before, _), generated = first.with_earlier({})
    (after, webhook), _ = second.with_earlier(generated, renews=renews)
    old, new = secret_data(before), secret_data(after)
    assert base64.b64decode(webhook["caBundle"]).decode() == new["data.ca"]
    return {place.removeprefix("data.") for place in new if new[place] != old[place]}


def test_a_certificate_is_kept_while_it_has_its_names(random_values):
    assert not replaced(random_values(), random_values())


@pytest.mark.parametrize("earlier", [{"host": "b"}, {"days": -1}], ids=["renamed", "expired"])
def test_a_certificate_is_renewed_with_its_key_and_authority_and_nothing_else(
    random_values, earlier
):
    first, second = random_values(**earlier), random_values()
    assert not replaced(first, second, renews=False)
    assert replaced(first, second) == {"cert", "key", "ca"}
