"""An OperatorVersion's request for a kind of its own."""

from kudo_py.api.base import GROUP, VERSION, Model

TYPED_GROUP = f"operators.{GROUP}"
TYPED_API_VERSION = f"{TYPED_GROUP}/{VERSION}"


class Scale(Model):
    """What `kubectl scale` and autoscalers change."""

    parameter: str = ""
    """The name of an integer parameter."""
    selector: dict[str, str] = {}
    """Labels that pick, among the Instance's pods, those that the parameter counts."""


class CustomResource(Model):
    """A kind in the group `operators.kudo.dev`, whose `spec` is the parameters. Only an
    OperatorVersion in a shared namespace gets one."""

    kind: str = ""
    """Its name, such as `Postgres`."""
    plural: str = ""
    """Its name in paths and in roles. By default the kind in lower case, with an English ending."""
    columns: tuple[str, ...] = ()
    """The parameters that `kubectl get` shows."""
    scale: Scale | None = None
