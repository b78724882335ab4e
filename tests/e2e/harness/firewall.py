"""Enforces the ingress rules of NetworkPolicies with nftables.

A pod can always be reached by itself, by its node and by the control plane.
"""

import asyncio
from collections.abc import Iterator, Sequence

from kudo_py.api.base import Json
from kudo_py.kube import Change, Client, Kind, follow
from kudo_py.kube.watch import key_of
from tests.e2e.harness.node import Node
from tests.e2e.harness.settings import CONTROL_PLANE

_KINDS = (
    Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
    Kind("v1", "Pod", "pods"),
    Kind("v1", "Namespace", "namespaces", namespaced=False),
)


async def enforce(client: Client, nodes: Sequence[Node]) -> None:
    """Runs until it is cancelled."""
    known: dict[Kind, dict[tuple[str, str], Json]] = {kind: {} for kind in _KINDS}
    changed = asyncio.Event()

    async def watch(kind: Kind) -> None:
        async for event in follow(client, kind):
            if not isinstance(event, Change):
                known[kind] = {key: known[kind][key] for key in known[kind] if key in event.objects}
            elif event.deleted:
                known[kind].pop(key_of(event.body), None)
            else:
                known[kind][key_of(event.body)] = event.body
            changed.set()

    async def apply() -> None:
        applied = ""
        while await changed.wait():
            changed.clear()
            if (wanted := _chain(*(list(known[kind].values()) for kind in _KINDS))) != applied:
                for node in nodes:
                    node.set_table("policies", wanted)
                applied = wanted

    await asyncio.gather(apply(), *map(watch, _KINDS))


def _chain(policies: list[Json], pods: list[Json], namespaces: list[Json]) -> str:
    pods = [pod for pod in pods if _has_own_address(pod)]
    lines = [
        "type filter hook forward priority filter",
        "ct state established,related accept",
        f"ip saddr {CONTROL_PLANE} accept",
    ]
    for pod in pods:
        home, address = pod["metadata"]["namespace"], pod["status"]["podIP"]
        selecting = [
            policy["spec"]
            for policy in policies
            if policy["metadata"]["namespace"] == home
            and "Ingress" in policy["spec"]["policyTypes"]
            and _selects(policy["spec"].get("podSelector", {}), pod)
        ]
        for rule in (rule for spec in selecting for rule in spec.get("ingress", ())):
            sources = [
                source
                for peer in rule.get("from", ())
                for source in _sources(peer, home, pods, namespaces)
            ]
            for source in sources if rule.get("from") else [""]:
                ports = _ports(rule["ports"], pod) if rule.get("ports") else [""]
                lines += [f"ip daddr {address} {source} {port} accept" for port in ports]
        if selecting:
            lines.append(f"ip daddr {address} ip saddr != {address} drop")
    return "\n".join(["chain ingress {", *lines, "}"])


def _has_own_address(pod: Json) -> bool:
    is_live = pod["status"]["phase"] in ("Pending", "Running")
    return is_live and "podIP" in pod["status"] and not pod["spec"].get("hostNetwork")


def _sources(peer: Json, home: str, pods: list[Json], namespaces: list[Json]) -> Iterator[str]:
    if block := peer.get("ipBlock"):
        if ":" not in block["cidr"]:  # The cluster has no IPv6.
            exceptions = (f"ip saddr != {each}" for each in block.get("except", ()))
            yield " ".join([f"ip saddr {block['cidr']}", *exceptions])
        return
    allowed = {home}
    if (selector := peer.get("namespaceSelector")) is not None:
        allowed = {each["metadata"]["name"] for each in namespaces if _selects(selector, each)}
    for pod in pods:
        if pod["metadata"]["namespace"] in allowed and _selects(peer.get("podSelector", {}), pod):
            yield f"ip saddr {pod['status']['podIP']}"


def _ports(ports: list[Json], pod: Json) -> Iterator[str]:
    containers = [*pod["spec"]["containers"], *pod["spec"].get("initContainers", ())]
    named = {p.get("name"): p["containerPort"] for c in containers for p in c.get("ports", ())}
    for each in ports:
        protocol, port = each["protocol"].lower(), each.get("port")
        if port is None:
            yield f"ip protocol {protocol}"
        elif "endPort" in each:
            yield f"{protocol} dport >= {port} {protocol} dport <= {each['endPort']}"
        elif isinstance(port, int) or port in named:
            yield f"{protocol} dport {named.get(port, port)}"


def _selects(selector: Json, body: Json) -> bool:
    labels = body["metadata"].get("labels", {})

    def holds(term: Json) -> bool:
        key, operator = term["key"], term["operator"]
        is_found = labels.get(key) in term["values"] if "In" in operator else key in labels
        return is_found == (operator in ("In", "Exists"))

    has_labels = selector.get("matchLabels", {}).items() <= labels.items()
    return has_labels and all(map(holds, selector.get("matchExpressions", ())))
