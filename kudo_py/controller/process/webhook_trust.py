"""The webhook's certificate, and the secret path by which it knows the API server."""

import hmac
import ssl

from kudo_py.api.base import Json
from kudo_py.kube import Client, Kind
from kudo_py.serving.certificate_manager import CertificateManager, Registration
from kudo_py.serving.certificates import Certificate

_CONFIGURATIONS = Kind(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
    namespaced=False,
)


def _targets(configuration: Json) -> dict[str, Json]:
    webhooks = enumerate(configuration.get("webhooks", ()))
    return {f"/webhooks/{index}/clientConfig": each["clientConfig"] for index, each in webhooks}


def _secret_path(certificate: Certificate) -> str:
    """Derive the path from the private key, so that all replicas agree and both renew together."""
    return f"/validate/{hmac.digest(certificate.key, b'webhook path', 'sha256')[:16].hex()}"


_WEBHOOK = Registration(
    _CONFIGURATIONS, "kudo-validation", "kudo-webhook-certificate", _targets, _secret_path
)


class WebhookTrust(CertificateManager):
    """Keeps the certificate current, in the TLS context and in the webhook's registration."""

    def __init__(self, client: Client, namespace: str) -> None:
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._path = ""
        super().__init__(client, namespace, _WEBHOOK, self._use)

    def is_secret_path(self, path: str) -> bool:
        """Return whether this is the path that was given to the API server."""
        return path.isascii() and hmac.compare_digest(path, self._path)

    def _use(self, certificate: Certificate) -> None:
        certificate.load_into(self.tls)
        self._path = _secret_path(certificate)

    def why_not_ready(self) -> str:
        """Return "" once it has tried to get a certificate. The webhook fails open."""
        return "" if self.tried else self.why_no_certificate()
