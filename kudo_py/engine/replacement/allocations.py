"""The node ports and cluster IPs that only one Service can have."""

from collections.abc import Collection, Iterable

from kudo_py.api.base import Json
from kudo_py.engine.base.trees import dig, maps_in
from kudo_py.engine.objects.kinds import group_kind

SERVICE = ("", "Service")


def allocations_of(body: Json) -> set[str]:
    """Return those that a live Service holds, or that a rendered one asks for."""
    spec = body.get("spec")
    if group_kind(body) != SERVICE or not isinstance(spec, dict):
        return set()
    ports = [each.get("nodePort") for each in maps_in(spec.get("ports"))]
    addresses = [spec.get("clusterIP"), *(spec.get("clusterIPs") or ())]
    return {
        *(_port(each) for each in (*ports, spec.get("healthCheckNodePort")) if each),
        *(_address(each) for each in addresses if each and each != "None"),
    }


def wants_any_address(service: Json) -> bool:
    is_chosen = dig(service, ("spec", "clusterIP")) or dig(service, ("spec", "clusterIPs"))
    return not is_chosen and dig(service, ("spec", "type")) != "ExternalName"


def without_allocations(body: Json, held: Collection[str]) -> Json:
    """Return the object without these, for a dry run while the old Service still holds them."""
    if not allocations_of(body).intersection(held):
        return body
    spec = dict(body["spec"])
    if _port(spec.get("healthCheckNodePort")) in held:
        del spec["healthCheckNodePort"]
    if any(
        _address(each) in held for each in (spec.get("clusterIP"), *(spec.get("clusterIPs") or ()))
    ):
        spec |= {"clusterIP": None, "clusterIPs": None}
    if ports := maps_in(dig(spec, ("ports",))):
        spec["ports"] = [
            {key: value for key, value in each.items() if key != "nodePort"}
            if _port(each.get("nodePort")) in held
            else each
            for each in ports
        ]
    return body | {"spec": {key: value for key, value in spec.items() if value is not None}}


def probe_for(body: Json, predecessors: Iterable[Json]) -> Json:
    """Return the spec of a Service that only takes the new cluster IPs of this one, if any."""
    new = allocations_of(body).difference(*map(allocations_of, predecessors))
    spec = body["spec"] if new else {}
    asked = dict.fromkeys((spec.get("clusterIP"), *(spec.get("clusterIPs") or ())))
    if not (addresses := [each for each in asked if _address(each) in new]):
        return {}
    policy = "SingleStack" if len(addresses) == 1 else "RequireDualStack"
    taken = {"clusterIP": addresses[0], "clusterIPs": addresses, "ipFamilyPolicy": policy}
    return taken | {"ports": [{"port": 1}]}


def _port(number: object) -> str:
    return f"node port {number}"


def _address(address: object) -> str:
    return f"cluster IP {address}"
