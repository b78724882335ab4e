"""The status of the certificates that `Certificate` tasks have issued."""

from kudo_py.api.base import Model


class CertificateStatus(Model):
    """A certificate that the controller renews."""

    secret: str
    """The name of the Secret that holds it."""
    duration: str
    """How long each certificate is valid."""
    renew_before: str = ""
    """How long before it expires it is renewed. The default is a third of `duration`."""
    on_renew: str = ""
    """The plan that runs after it is replaced."""
    names: str = ""
    """A digest of the names that it is valid for."""
    authority: str = ""
    """The SHA-256 fingerprint of the authority that issued it."""
    fingerprint: str = ""
    """The start of its own SHA-256 fingerprint."""
    renewals: int = 0
    """How often it has been replaced."""
    announced: int = 0
    """The `renewals` for which `onRenew` was last requested."""
    mounted: int = 0
    """The `renewals` when `onRenew` last applied a workload that uses it."""
    not_before: str = ""
    """When it became valid."""
    not_after: str = ""
    """When it expires."""
    renew_at: str = ""
    """When it is renewed."""
