"""The controller's settings."""

from dataclasses import dataclass

from kudo_py.engine.spec.tenancy import Tenancy
from kudo_py.serving.ports import Address


@dataclass(frozen=True)
class Settings:
    """The options of `kudo controller`."""

    kubeconfig: str | None
    tenancy: Tenancy
    leader_elect: bool
    http_address: Address | None
    webhook_address: Address | None
    shard: str
