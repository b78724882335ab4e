"""How each program of the node is configured, where it differs from the sandbox's."""

from pathlib import Path

from kudo_py.api.base import Json
from kudo_py.sandbox import flags
from kudo_py.sandbox.certificates import Authority, KeyPair
from kudo_py.sandbox.flags import Flags
from tests.e2e.harness import pulls, stand_ins, tools

NODE_NAME = "e2e"
NODE_ADDRESS = "10.200.0.1"
PODS = "10.200.0.0/24"
BRIDGE = "cni0"
SERVICES = "10.96.0.0/16"
SERVER = "https://localhost:6443"
CONTAINERD_SOCKET = Path("/run/containerd/containerd.sock")

# The kubelet wants these of the whole machine, and would set them. It is shown copies.
KERNEL = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}

POD_NETWORK: Json = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "plugins": [
        {
            "type": "bridge",
            "bridge": BRIDGE,
            "isGateway": True,
            "hairpinMode": True,
            "ipam": {"type": "host-local", "subnet": PODS, "routes": [{"dst": "0.0.0.0/0"}]},
        }
    ],
}

# With this flag, runc starts a container even though it cannot make a cgroup for it.
RUNC = '#!/bin/sh\nexec runc --rootless=true "$@"\n'

_API_SERVICE_ADDRESS = "10.96.0.1"


def api_server(authority: Authority, admin: KeyPair, signing_key: Path) -> Flags:
    serving = authority.server(_API_SERVICE_ADDRESS)
    return {
        **flags.api_server(6443, authority.certificate, serving, signing_key),
        **pulls.API_SERVER_FLAGS,
        "bind-address": "0.0.0.0",  # Of the private network.
        "advertise-address": NODE_ADDRESS,
        "endpoint-reconciler-type": "lease",
        "service-cluster-ip-range": SERVICES,
        "kubelet-preferred-address-types": "InternalIP",
        "kubelet-certificate-authority": authority.certificate,
        "kubelet-client-certificate": admin.certificate,
        "kubelet-client-key": admin.key,
    }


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


def kubelet(directory: Path, authority: Authority) -> Json:
    serving = authority.server(NODE_ADDRESS)
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"x509": {"clientCAFile": str(authority.certificate)}},
        "tlsCertFile": str(serving.certificate),
        "tlsPrivateKeyFile": str(serving.key),
        "containerRuntimeEndpoint": f"unix://{CONTAINERD_SOCKET}",
        "volumePluginDir": str(directory / "volume-plugins"),
        "clusterDNS": [NODE_ADDRESS],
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
          bind {NODE_ADDRESS}
          kubernetes cluster.local in-addr.arpa {{
            kubeconfig {kubeconfig}
          }}
        }}
    """
