"""The Operator resource."""

from kudo_py.api.base import Model, Resource


class Maintainer(Model):
    """A person who maintains the operator."""

    name: str = ""
    """The maintainer's name."""
    email: str = ""
    """The maintainer's email address."""


class OperatorSpec(Model):
    """The details that all versions of the operator share."""

    description: str = ""
    """A description of the application."""
    kudo_version: str = ""
    """The KUDO version that the operator was written for. It is not enforced."""
    kubernetes_version: str = ""
    """The oldest supported Kubernetes version."""
    url: str = ""
    """The operator's home page."""
    namespace_manifest: str = ""
    """The template of the Namespace that `kudo install --create-namespace` creates."""
    maintainers: tuple[Maintainer, ...] = ()
    """The operator's maintainers."""


class NoStatus(Model):
    """This is always empty."""


class Operator(Resource):
    """An Operator names and describes an application. Its OperatorVersions say how to run it."""

    KIND = "Operator"
    PLURAL = "operators"

    spec: OperatorSpec = OperatorSpec()
    status: NoStatus = NoStatus()
