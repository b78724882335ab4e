"""The `customResource` field, with which an OperatorVersion asks for a typed resource."""

from kudo_py.api.base import GROUP, VERSION, Model

TYPED_GROUP = f"operators.{GROUP}"
TYPED_API_VERSION = f"{TYPED_GROUP}/{VERSION}"


class Scale(Model):
    """The parameter that `kubectl scale` and autoscalers change."""

    parameter: str = ""
    """The name of an integer parameter."""
    selector: dict[str, str] = {}
    """The labels that select which of the Instance's pods the parameter counts."""


class CustomResource(Model):
    """A typed resource: a kind in the group `operators.kudo.dev` whose `spec` holds the parameters.
    The OperatorVersion must be in a shared namespace."""

    kind: str = ""
    """The kind's name, such as `Postgres`."""
    plural: str = ""
    """The name used in API paths and roles. It defaults to the lower-case English plural of
    `kind`."""
    columns: tuple[str, ...] = ()
    """The parameters and outputs that `kubectl get` shows. A name that is both means the
    parameter, and `outputs.NAME` the output."""
    scale: Scale | None = None
