"""How each program of the cluster is configured, where it differs from the sandbox's."""

import os
from dataclasses import dataclass
from pathlib import Path

import yaml

from kudo_py.api.base import Json
from kudo_py.sandbox import flags
from kudo_py.sandbox.certificates import Authority, KeyPair
from kudo_py.sandbox.flags import Flags
from kudo_py.sandbox.kubeconfig import kubeconfig_text
from tests.e2e.harness import pulls, stand_ins, tools

CONTROL_PLANE = "10.200.0.1"
LAN = "lan"
POD_BRIDGE = "cni0"
PODS = "10.201.0.0/16"
SERVICES = "10.96.0.0/16"
SERVER = "https://localhost:6443"
CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")


@dataclass(frozen=True)
class Place:
    """A node's name and addresses."""

    name: str
    zone: str
    address: str
    mac_address: str
    pods: str


NODES = tuple(
    Place(f"node{n}", f"zone{n}", f"10.200.0.1{n}", f"02:00:00:00:00:1{n}", f"10.201.{n}.0/24")
    for n in (1, 2, 3)
)

# The kubelet wants these of the whole machine, and would set them. It is shown copies.
KERNEL = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}

# With this flag, runc starts a container even though it cannot make a cgroup for it.
RUNC = '#!/bin/sh\nexec runc --rootless=true "$@"\n'

_API_SERVICE_ADDRESS = "10.96.0.1"


def api_server(authority: Authority, admin: KeyPair, signing_key: Path) -> Flags:
    serving = authority.server(_API_SERVICE_ADDRESS)
    options = {
        **flags.api_server(6443, authority.certificate, serving, signing_key),
        **pulls.API_SERVER_FLAGS,
        "bind-address": "0.0.0.0",  # Of the private network.
        "advertise-address": CONTROL_PLANE,
        "enable-aggregator-routing": "true",  # It has no kube-proxy, so it calls pods directly.
        "endpoint-reconciler-type": "lease",
        "service-cluster-ip-range": SERVICES,
        "kubelet-preferred-address-types": "InternalIP",
        "kubelet-certificate-authority": authority.certificate,
        "kubelet-client-certificate": admin.certificate,
        "kubelet-client-key": admin.key,
    }
    del options["disable-admission-plugins"]
    return options


def controller_manager(kubeconfig: Path, authority: Authority, signing_key: Path) -> Flags:
    usual = flags.controller_manager(kubeconfig, authority.certificate, signing_key)
    return {**usual, "controllers": "*"}  # With the one that notices a lost node.


def nodes_kubeconfig(authority: Authority, admin: KeyPair) -> str:
    text = kubeconfig_text(f"https://{CONTROL_PLANE}:6443", authority.certificate, admin)
    config = yaml.safe_load(text)
    config["clusters"][0]["cluster"]["tls-server-name"] = "localhost"  # As its certificate says.
    return yaml.safe_dump(config)


def pod_network(node: Place) -> Json:
    bridge = {
        "type": "bridge",
        "bridge": POD_BRIDGE,
        "isGateway": True,
        "hairpinMode": True,
        "ipam": {"type": "host-local", "subnet": node.pods, "routes": [{"dst": "0.0.0.0/0"}]},
    }
    return {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]}


def containerd(directory: Path) -> str:
    return f"""
        version = 2
        root = "{directory}/containerd"
        [plugins."io.containerd.internal.v1.opt"]
        path = "{directory}/containerd-opt"
        [plugins."io.containerd.grpc.v1.cri"]
        sandbox_image = "{stand_ins.PAUSE.name}"
        disable_apparmor = true  # Its profile would be loaded for the whole machine.
        disable_cgroup = true
        restrict_oom_score_adj = true
        cni.bin_dir = "{tools.debian()}/usr/lib/cni"
        cni.conf_dir = "{directory}/cni"
        [plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
        runtime_type = "io.containerd.runc.v2"
        options.BinaryName = "{directory}/runc"
    """


def kubelet(node: Place, directory: Path, authority: Authority) -> Json:
    serving = authority.server(node.address)
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": str(authority.certificate)}},
        "tlsCertFile": str(serving.certificate),
        "tlsPrivateKeyFile": str(serving.key),
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "volumePluginDir": str(directory / "volume-plugins"),
        "clusterDNS": [CONTROL_PLANE],
        "clusterDomain": "cluster.local",
        "resolvConf": "",
        "cgroupsPerQOS": False,
        "enforceNodeAllocatable": [],
        "protectKernelDefaults": True,
        "oomScoreAdj": 0,
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        # The disk is shared with the machine, and a collected image could not be pulled again.
        "imageGCHighThresholdPercent": 100,
        "evictionHard": {"nodefs.available": "0%", "imagefs.available": "0%"},
    }


def kube_proxy(kubeconfig: Path) -> Flags:
    return {
        "kubeconfig": kubeconfig,
        "proxy-mode": "nftables",
        "cluster-cidr": PODS,
        "oom-score-adj": 0,
        # Zero leaves the kernel's settings alone.
        "conntrack-max-per-core": 0,
        "conntrack-tcp-timeout-established": 0,
        "conntrack-tcp-timeout-close-wait": 0,
    }


def coredns(kubeconfig: Path) -> str:
    return f"""
        . {{
          bind {CONTROL_PLANE}
          kubernetes cluster.local in-addr.arpa {{
            kubeconfig {kubeconfig}
          }}
        }}
    """


def environment() -> dict[str, str]:
    return {"PATH": os.environ["PATH"], **flags.environment(os.environ)}
