"""The webhook's certificate."""

import ssl

from kudo_py.api.base import Json
from kudo_py.kube import Client, Kind
from kudo_py.serving.trust import Registration, Trust

_CONFIGURATIONS = Kind(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    namespaced=False,
)


def _targets(configuration: Json) -> dict[str, Json]:
    webhooks = enumerate(configuration.get("webhooks", ()))
    return {f"/webhooks/{index}/clientConfig": each["clientConfig"] for index, each in webhooks}


_WEBHOOK = Registration(_CONFIGURATIONS, "kudo-validation", "kudo-webhook-certificate", _targets)


class WebhookTrust(Trust):
    def __init__(self, client: Client, namespace: str) -> None:
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        super().__init__(client, namespace, _WEBHOOK, lambda issued: issued.load_into(self.tls))

    def why_not_ready(self) -> str:
        """The webhook fails open, so a try is enough."""
        return "" if self.tried else self.why_no_certificate()
