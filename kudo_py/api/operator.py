"""The Operator resource."""

from kudo_py.api.base import Model, Resource


class Maintainer(Model):
    """Someone who looks after the operator."""

    name: str = ""
    """Their name."""
    email: str = ""
    """Their email address."""


class OperatorSpec(Model):
    """What holds for every version of the operator."""

    description: str = ""
    """What the operator runs."""
    kudo_version: str = ""
    """The KUDO version it was written for. Not enforced."""
    kubernetes_version: str = ""
    """The oldest Kubernetes version that it supports."""
    url: str = ""
    """Its home page."""
    namespace_manifest: str = ""
    """The template of the Namespace that `kudo install --create-namespace` makes."""
    maintainers: tuple[Maintainer, ...] = ()
    """Who looks after it."""


class NoStatus(Model):
    """Always empty."""


class Operator(Resource):
    """An Operator names and describes an application. Its OperatorVersions say how to run it."""

    KIND = "Operator"
    PLURAL = "operators"

    spec: OperatorSpec = OperatorSpec()
    status: NoStatus = NoStatus()
