"""What the controller needs of a cluster, checked at the start, where a person is looking."""

from kudo_py.api.base import GROUP, VERSION, Json
from kudo_py.api.crds import schema_of
from kudo_py.api.instance import Instance
from kudo_py.api.operator_version import OperatorVersion
from kudo_py.controller.stores import INSTANCES, OPERATOR_VERSIONS
from kudo_py.errors import KudoError, listing
from kudo_py.kube import ApiError, Client
from kudo_py.kube.discovery import Discovery
from kudo_py.kube.kinds import CRD


async def check_cluster(client: Client, discovery: Discovery, namespace: str) -> None:
    await discovery.require(Instance, OperatorVersion)
    try:
        for kind in (INSTANCES, OPERATOR_VERSIONS):
            await client.get(kind.path(namespace), {"limit": "1"})
    except ApiError as error:
        if not error.forbidden:
            raise
        raise KudoError(f"{error}. Grant that, or confine it with --namespace.") from error
    try:
        _check_schema(await client.get(CRD.path(name=f"{Instance.PLURAL}.{GROUP}")))
    except ApiError as error:
        if not error.forbidden:  # Confined to a namespace, it has to take the CRD on trust.
            raise


def _check_schema(definition: Json) -> None:
    # The server would silently drop these from the status, and plans would run again and again.
    missing = set(schema_of(Instance)["properties"]["status"]["properties"])
    for version in definition["spec"]["versions"]:
        if version["name"] == VERSION:
            fields = version["schema"]["openAPIV3Schema"].get("properties", {})
            missing -= set(fields.get("status", {}).get("properties", {}))
    if missing:
        raise KudoError(
            f"The cluster's CRD for Instance is KUDO's or an older one: its status lacks "
            f"{listing(sorted(missing), most=3)}. Update it with `kubectl apply -f crds/`."
        )
