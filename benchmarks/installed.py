"""deploy/ without its pods, so that a process on loopback can be the controller."""

import re
import socket
from pathlib import Path
from typing import NamedTuple

from kudo_py import kyaml
from kudo_py.api.base import Json
from kudo_py.installation.manifests import (
    CONTROLLER,
    SYSTEM_NAMESPACE,
    ManifestOptions,
    container_of,
    manifests,
)
from kudo_py.kube import Client
from kudo_py.kube.discovery import Discovery
from kudo_py.sandbox import ControlPlane


class Launch(NamedTuple):
    kubeconfig: Path
    flags: list[str]


def by_hand(cluster: ControlPlane) -> Launch:
    """Return a launch as the administrator, with no impersonation, admission or metrics."""
    return Launch(cluster.kubeconfig, ["--leader-elect"])


async def as_deployed(cluster: ControlPlane, client: Client) -> Launch:
    """Apply the rights, the policies and the webhook, and use the Deployment's own flags."""
    objects = manifests(ManifestOptions())
    last = {body["kind"]: body for body in objects}
    addresses = {"--http-address": _free_address(), "--webhook-address": _free_address()}
    [webhook] = last["ValidatingWebhookConfiguration"]["webhooks"]
    webhook["clientConfig"] = {"url": f"https://{addresses['--webhook-address']}/validate"}
    discovery = Discovery(client)
    for body in objects:
        if body["kind"] not in ("Deployment", "CustomResourceDefinition"):
            kind, metadata = (
                await discovery.find(body["apiVersion"], body["kind"]),
                body["metadata"],
            )
            assert kind
            await client.apply(kind.path(metadata.get("namespace", ""), metadata["name"]), body)
    flags = _flags(last["Deployment"], last["ConfigMap"]["data"], addresses)
    return Launch(_kubeconfig(cluster), flags)


def _flags(deployment: Json, settings: Json, replaced: dict[str, str]) -> list[str]:
    flags = []
    for flag in container_of(deployment)["args"][1:]:
        if (name := flag.partition("=")[0]) in replaced:
            flags.append(f"{name}={replaced[name]}")
        else:
            flags.append(re.sub(r"\$\((\w+)\)", lambda found: settings[found[1]], flag))
    return flags


def _kubeconfig(cluster: ControlPlane) -> Path:
    """Write the controller's kubeconfig.

    It has a certificate, as the floor does: a token would cost the API server less.
    """
    account = f"system:serviceaccount:{SYSTEM_NAMESPACE}:{CONTROLLER}"
    path = cluster.kubeconfig_for(account, ["system:serviceaccounts"])
    config = kyaml.load(path.read_text(), source=str(path))
    config["contexts"][0]["context"]["namespace"] = SYSTEM_NAMESPACE
    path.write_text(kyaml.dump(config))
    return path


def _free_address() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"
