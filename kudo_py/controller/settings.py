"""How the controller was asked to run."""

from dataclasses import dataclass

from kudo_py.engine.tenancy import Tenancy

Address = tuple[str, int]
"""An empty host is every address."""


@dataclass(frozen=True)
class Settings:
    kubeconfig: str | None
    tenancy: Tenancy
    leader_elect: bool
    http_address: Address | None
    webhook_address: Address | None
